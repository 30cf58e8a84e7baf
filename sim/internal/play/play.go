// Package play acts out a script on either network, as a game would, and has it judged.
package play

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
)

const (
	// stepEvery is how often each entity is moved, and each node polled and read.
	stepEvery = 50 * time.Millisecond
	// Samples come this far apart on average, and further above manyPeers, where each costs more.
	sampleEvery       = 250 * time.Millisecond
	sampleEveryOfMany = time.Second
	manyPeers         = 500
	// progressEvery is in wall time, so that a short run says nothing.
	progressEvery = 5 * time.Second
)

// A Stage is a network and its clock, which starts at zero.
type Stage interface {
	Now() time.Duration
	// Wait returns once Now has reached until, or ctx is done.
	Wait(ctx context.Context, until time.Duration)
	// Join returns at once. It calls done from any goroutine, perhaps before it returns. The first
	// node founds the world. A public node is behind no router, whatever the others are.
	Join(ctx context.Context, config facade.Config, public bool, done func(*facade.Node, error))
	// TimeAt returns what the node's clock read when the stage's read t, a moment ago at most.
	TimeAt(node *facade.Node, t time.Duration) time.Time
	// Leave closes a node and does not wait for that.
	Leave(node *facade.Node)
	Crash(node *facade.Node)
	Cut(side []*facade.Node)
	Heal()
	// Close ends all nodes and joins, and waits for that.
	Close()
}

// Config says what to play, and how.
type Config struct {
	Script      *scenario.Script
	Seed        uint64
	MeasureFrom time.Duration
	Progress    io.Writer // Nil: silent.
}

// A run keeps the script's time throughout, which is the stage's shifted by the lead-in.
type run struct {
	Config
	stage   Stage
	start   time.Duration
	span    measure.Span
	judge   *measure.Judge
	meter   *measure.Meter
	peers   []*peer // The seed, then the script's actors, then its volunteers.
	running []*peer // Those whose nodes are read, in the order they came.
	owners  *owners
	joined  chan arrival
	cues    []cue

	instants, victims, contents *rand.Rand
	replicas                    []measure.Replica
	lateSteps                   int
}

// Run plays a script to its end, and closes the stage.
func Run(ctx context.Context, stage Stage, config Config) ([]measure.Measure, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer stage.Close()
	defer cancel()
	r := newRun(stage, config)
	if err := r.found(ctx); err != nil {
		return nil, err
	}
	if err := r.play(ctx); err != nil {
		return nil, fmt.Errorf("at %.1f s of the run: %w", r.now().Seconds(), err)
	}
	late := measure.Measure{Key: "steps_skipped", Value: float64(r.lateSteps), Unit: "steps"}
	return append(measure.Report(r.judge, r.meter), late), nil
}

func newRun(stage Stage, config Config) *run {
	peers := []*peer{{headless: true}}
	for _, actor := range config.Script.Actors {
		peers = append(peers, &peer{number: len(peers), Actor: actor})
	}
	for _, at := range config.Script.Volunteers {
		volunteer := scenario.Actor{Join: at, Spawn: scenario.Never, Despawn: scenario.Never, Upstream: scenario.VolunteerRate}
		peers = append(peers, &peer{number: len(peers), Actor: volunteer, headless: true})
	}
	span := measure.Span{From: config.MeasureFrom, Until: config.Script.Duration}
	r := &run{
		Config: config, stage: stage, start: config.Script.Start(), span: span, peers: peers,
		judge:    measure.NewJudge(len(peers), span),
		meter:    measure.NewMeter(len(peers), span),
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
	reported := time.Now()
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
			late := (now - nextStep) / stepEvery
			step := nextStep + late*stepEvery
			if r.span.Contains(step) {
				r.lateSteps += int(late)
			}
			if err := r.step(step); err != nil {
				return err
			}
			if step >= r.span.Until && (!r.judge.Waiting() || step >= r.span.Until+scenario.Overtime) {
				return nil
			}
			nextStep = step + stepEvery
		}
		if now >= nextSample {
			r.judge.Sample(nextSample, r.views)
			nextSample = r.sampleAfter(nextSample)
		}
		if r.Progress != nil && time.Since(reported) >= progressEvery {
			reported = time.Now()
			r.reportProgress(now)
		}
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
	for _, p := range r.running {
		// The lead-in of a large world is far longer than its run, and a game that waits in it has nothing to do.
		if p.entity == nil && at < -scenario.LeadInRest {
			continue
		}
		if p.entity != nil {
			if err := r.move(p, at); err != nil {
				return fmt.Errorf("peer %d cannot move its entity: %w", p.number, err)
			}
		}
		if !p.gone {
			r.poll(p)
		}
		r.read(p)
	}
	r.running = slices.DeleteFunc(r.running, func(p *peer) bool { return p.gone && at >= p.silentAt })
	r.judge.Check(r.now())
	return nil
}

func (r *run) reportProgress(now time.Duration) {
	where := fmt.Sprintf("%.0f of %.0f s", now.Seconds(), r.span.Until.Seconds())
	if now < 0 {
		where = fmt.Sprintf("%.0f s to the start", -now.Seconds())
	}
	// A run is not given up because nobody reads its progress.
	_, _ = fmt.Fprintf(r.Progress, "%s, %d peers\n", where, len(r.present()))
}
