// Package faultrun plays a random small world through random faults, and checks from outside
// what package facade promises to a game.
//
// The run knows the truth: where every entity is, what was set and sent, and which faults are in
// force. It asks the players' nodes only what a game could ask, and excuses only what it has itself done to them.
// Each feature of the engine has a file that plays it and checks it, and a line in features; each kind of fault has a line in faults.
//
// It imports facade, operator and packages virtual, hosting and promised. It asks the engine one thing, through
// internal/harness: whether an operator serves yet.
package faultrun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/virtual"
	"github.com/throng/throng/sim/internal/virtual/hosting"
)

const (
	frame = 50 * time.Millisecond
	// faultFreePlay is how long the games play with every promise in force, before the faults and after.
	faultFreePlay = 8 * time.Second
	// finalRest outlasts every promised delay, so that whatever is still owed at its end is lost.
	finalRest = 20 * time.Second
)

// A feature is one part of the API: how games use it, and what they may expect. Any hook may be nil.
type feature struct {
	// frame starts each frame, before any game polls.
	frame func()
	// play makes one frame's calls, unless the world is at rest.
	play func(*player)
	// observe sees each event, with the listing that it is about, if any.
	observe func(*player, *listing, facade.Event)
	// check follows each Poll.
	check func(*player)
	// finish ends the run, after the final rest.
	finish func()
}

var features = []func(*run) feature{
	handOvers, flicker, movement, lifecycle, badInput, clocks, awareness, vanishing, properties, deliveries, events, messages,
	whispers, speech, presence, group, room, persistence, requests, guards, action, fingerprint,
}

type run struct {
	dice
	log     io.Writer
	seed    uint64
	world   world
	network *virtual.Network
	fleet   *hosting.Fleet
	// wrap lets a test come between a game and its node.
	wrap func(*player, view) view

	now      time.Duration
	timers   []timer
	features []feature
	players  []*player // Those that have stopped too.
	entities map[facade.EntityID]*entity
	payloads map[string]*payload
	spawned  []*entity // The same entities, in order.
	// The games rest at the end, and in its last second have rested for longer than anything may take.
	resting, rested bool
	studio          studio
	// Nil unless the world has one.
	arena     *arena
	awareness coverage
	excuses
	verdict
	// founderLeft says that the address which a proxy lets its users reach has been given up.
	founderLeft bool
	// ownErr is the run's own error, as with its temporary files, and ends it.
	ownErr error
}

type timer struct {
	at time.Duration
	do func()
}

// Run plays the world of one seed, and tells its story to log, which may be nil. The error names
// the first promise that was broken, and counts the failures of each kind.
func Run(ctx context.Context, seed uint64, log io.Writer) error {
	r, err := newRun(seed, randomWorld(seed), log)
	if err == nil {
		err = r.play(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nreplay it with: throng sim faults --seed %d", err, seed)
	}
	return err
}

func newRun(seed uint64, w world, log io.Writer) (*run, error) {
	r := &run{
		log:      log,
		seed:     seed,
		dice:     newDice(seed, mainDice),
		world:    w,
		wrap:     func(_ *player, node view) view { return node },
		excuses:  excuses{inTouchFrom: map[pair]time.Duration{}},
		verdict:  verdict{failures: map[promise][]string{}, seen: map[string]bool{}},
		entities: map[facade.EntityID]*entity{},
		payloads: map[string]*payload{},
	}
	if w.hasOperator {
		r.studio.key = r.randomKey()
	}
	var err error
	if r.network, err = virtual.New(seed, r.world.path); err != nil {
		return nil, err
	}
	r.fleet = hosting.New(r.network, seed, harness.Tuning{Neighbours: r.world.crowdedAbove})
	for _, makeFeature := range features {
		r.features = append(r.features, makeFeature(r))
	}
	r.tell("seed %d: %v", seed, r.world)
	return r, nil
}

func (r *run) play(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic at %v: %v\n%s", r.now, cause, debug.Stack())
		}
		// The run's own error must not pass for a verdict.
		if ownErr := r.studio.close(); ownErr != nil {
			err = fmt.Errorf("%w (the verdict was: %s)", ownErr, fmt.Sprint(err))
		}
	}()
	r.planArrivals()
	lastFault := r.planFaults(arrivalPeriod + faultFreePlay)
	r.playWhile(ctx, func() bool { return r.now <= lastFault || !r.faultFreeSince(r.now-faultFreePlay) })

	r.tell("everything comes to rest")
	r.resting = true
	end := r.now + finalRest
	r.playWhile(ctx, func() bool { return r.now < end-time.Second })
	r.rested = true
	r.playWhile(ctx, func() bool { return r.now < end })
	if err := cmp.Or(ctx.Err(), r.ownErr); err != nil {
		return err
	}
	for _, f := range r.features {
		if f.finish != nil {
			f.finish()
		}
	}
	return r.err()
}

func (r *run) playWhile(ctx context.Context, more func() bool) {
	for more() && r.ownErr == nil && ctx.Err() == nil {
		r.runTimers()
		for _, f := range r.features {
			if f.frame != nil {
				f.frame()
			}
		}
		for _, p := range r.players {
			if r.awake(p) {
				r.playFrame(p)
			}
		}
		r.network.Advance(frame)
		r.now += frame
	}
}

func (r *run) playFrame(p *player) {
	if r.now >= p.pollsFrom {
		r.poll(p)
	}
	for _, f := range r.features {
		if f.play != nil && !r.resting && p.operator == nil {
			f.play(p)
		}
	}
}

func (r *run) after(d time.Duration, do func()) {
	r.timers = append(r.timers, timer{r.now + d, do})
}

func (r *run) runTimers() {
	timers := r.timers
	r.timers = nil
	for _, a := range timers {
		if a.at <= r.now {
			a.do()
		} else {
			r.timers = append(r.timers, a)
		}
	}
}

// tell adds a line to the story. A log that cannot be written does not change the verdict.
func (r *run) tell(format string, args ...any) {
	if r.log != nil {
		_, _ = fmt.Fprintf(r.log, "%7.2fs  %s\n", r.now.Seconds(), fmt.Sprintf(format, args...))
	}
}
