// Package play acts out a script on either network, as a game would, and has it judged.
//
// It imports facade and packages scenario, measure, course and virtual. The networks implement its Stage.
package play

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/cputime"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
	"github.com/throng/throng/sim/internal/virtual"
)

const (
	// StepEvery is how often each entity is moved, and each node polled and read.
	StepEvery = 50 * time.Millisecond
	// Samples come this far apart on average, and further above manyPeers, where each costs more.
	sampleEvery       = 250 * time.Millisecond
	sampleEveryOfMany = time.Second
	manyPeers         = 500
	staleSample       = time.Second
)

// A Link is a node's true connection, whatever its game has been told. Only the virtual network has any but the zero value's.
type Link struct {
	// In bytes a second. Zero: the default.
	Upstream, Downstream int
	NAT                  virtual.NAT
	// WebPort has it listen where a proxy lets others through.
	WebPort bool
}

// A Stage is a network and its clock, which starts at zero.
type Stage interface {
	Now() time.Duration
	// Wait returns once Now has reached until, or ctx is done.
	Wait(ctx context.Context, until time.Duration)
	// Join returns at once. It calls done from any goroutine, perhaps before it returns. The first
	// node founds the world.
	Join(ctx context.Context, number int, config facade.Config, link Link, done func(Node, error))
	// Leave closes a node and does not wait for that.
	Leave(node Node)
	Crash(node Node)
	Cut(side []Node)
	Heal()
	// SetLoss replaces the share of packets that are lost.
	SetLoss(loss float64)
	// Each calls job with every number below count. Jobs may run at once, so each is for one node alone.
	Each(count int, job func(i int))
	// Close ends all nodes and joins, and waits for that.
	Close()
}

// Config says what to play, and how.
type Config struct {
	Script      *scenario.Script
	Seed        uint64
	MeasureFrom time.Duration
	// Loss is the stage's own, to which it returns after a spell of loss.
	Loss float64
	// Nil: the whole run.
	Part     *Part
	Recorder Recorder
	// Effort is kept up to date as the run goes.
	Effort *Effort
	// OnProgress may be nil.
	OnProgress func(Progress)
}

// A run keeps the script's time throughout, which is the stage's shifted by the lead-in.
type run struct {
	Config
	stage   Stage
	start   time.Duration
	span    measure.Span
	peers   []*peer // The seed, then the script's actors, then its volunteers.
	running []*peer // Those whose nodes are read, in the order they came.
	owners  *owners
	joined  chan arrival
	cues    []cue

	instants, victims, contents *rand.Rand
	replicas                    []measure.Replica
	// How many replicas all nodes list, and how many samples there have been.
	listed, samples int
	// The processor time that had been used when the span began.
	usedBefore time.Duration
}

// Run plays a script to its end, and closes the stage.
func Run(ctx context.Context, stage Stage, config Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer stage.Close()
	defer cancel()
	r := newRun(stage, config)
	if err := r.found(ctx); err != nil {
		return err
	}
	if err := r.play(ctx); err != nil {
		return fmt.Errorf("at %.1f s of the run: %w", r.now().Seconds(), err)
	}
	return nil
}

func newRun(stage Stage, config Config) *run {
	peers := make([]*peer, 1+len(config.Script.Actors)+len(config.Script.Volunteers))
	for i := range peers {
		peers[i] = &peer{number: i, Actor: actorOf(config.Script, i), headless: i == 0 || i > len(config.Script.Actors)}
	}
	span := measure.Span{From: config.MeasureFrom, Until: config.Script.Duration}
	r := &run{
		Config: config, stage: stage, start: config.Script.Start(), span: span, peers: peers,
		owners:   newOwners(len(peers)),
		joined:   make(chan arrival, len(peers)),
		instants: scenario.Random(config.Seed, "samples", 0),
		victims:  scenario.Random(config.Seed, "victims", 0),
		contents: scenario.Random(config.Seed, "properties", 0),
	}
	r.cues = r.layOutCues()
	return r
}

func (r *run) now() time.Duration { return r.start + r.stage.Now() }

func (r *run) play(ctx context.Context) error {
	nextStep, nextSample := r.start, r.sampleAfter(r.span.From)
	progress := NewProgressReporter(r.Script, r.OnProgress)
	for {
		next := min(nextStep, nextSample)
		if len(r.cues) > 0 {
			next = min(next, r.cues[0].at)
		}
		r.stage.Wait(ctx, next-r.start)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		now := r.now()
		if err := r.followCues(ctx, now); err != nil {
			return err
		}
		if now >= nextStep {
			// A game that has fallen behind drops frames too.
			late := (now - nextStep) / StepEvery
			step := nextStep + late*StepEvery
			if r.span.Contains(step) {
				r.Effort.StepsSkipped += int(late)
			}
			r.noteEffort(step)
			if err := r.step(step); err != nil {
				return err
			}
			if step >= r.span.Until && (!r.Recorder.Waiting() || step >= r.span.Until+scenario.Overtime) {
				return nil
			}
			nextStep = step + StepEvery
		}
		// A run that cannot keep up takes only the latest, so that no view is filed under a time long past.
		for now >= nextSample {
			at, views := nextSample, iter.Seq[measure.View](r.views)
			if nextSample = r.sampleAfter(at); now-at > staleSample && now >= nextSample {
				views = func(func(measure.View) bool) {}
				if r.span.Contains(at) {
					r.Effort.SamplesSkipped++
				}
			}
			r.Recorder.Sample(at, views)
		}
		progress.Tell(now)
	}
}

// sampleAfter draws gaps that have no memory, so that samples favour no phase of any rhythm.
func (r *run) sampleAfter(t time.Duration) time.Duration {
	mean := sampleEvery
	if r.Script.Peers > manyPeers {
		mean = sampleEveryOfMany
	}
	return t + time.Duration(r.instants.ExpFloat64()*float64(mean))
}

// step is one frame of every peer's game.
func (r *run) step(at time.Duration) error {
	// The lead-in of a large world is long, and a game that waits in it has nothing to do.
	waits := func(p *peer) bool { return !p.spawned && at < -scenario.LeadInRest }
	r.stage.Each(len(r.running), func(i int) {
		if p := r.running[i]; !waits(p) {
			p.frame = r.playFrame(p, at)
		}
	})
	for _, p := range r.running {
		if waits(p) {
			continue
		}
		if p.frame.err != nil {
			return fmt.Errorf("peer %d cannot move its entity: %w", p.number, p.frame.err)
		}
		r.tell(p, p.frame.notices)
		r.Recorder.Read(p.number, p.frame.reading)
		if p.spawned {
			if err := r.act(p, at); err != nil {
				return fmt.Errorf("peer %d cannot set a value or emit an event: %w", p.number, err)
			}
		}
		p.frame = frame{}
	}
	r.running = slices.DeleteFunc(r.running, func(p *peer) bool { return p.gone && at >= p.silentAt })
	r.Recorder.Check(r.now())
	return nil
}

// A frame is the part of a step that concerns one node alone.
type frame struct {
	err     error
	turned  bool
	notices []measure.Note
	reading measure.Reading
}

func (r *run) playFrame(p *peer, at time.Duration) (f frame) {
	if !p.gone {
		f.turned, f.err = r.move(p, at)
		f.notices = p.node.Poll(nil)
	}
	f.reading = r.readingOf(p)
	return f
}

func (r *run) noteEffort(step time.Duration) {
	switch used := cputime.Used(); {
	case step <= r.span.From || r.usedBefore == 0:
		r.usedBefore = used
	case step <= r.span.Until:
		r.Effort.Used, r.Effort.Over = used-r.usedBefore, step-r.span.From
	}
}
