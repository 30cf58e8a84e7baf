package play

import (
	"cmp"
	"iter"
	"math"
	"time"

	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
	"github.com/throng/throng/sim/internal/virtual"
)

// A Recorder hears all that a run does and sees, in the script's time. The seed is peer 0, and the actors and then the
// volunteers follow.
type Recorder interface {
	Join(peer int, now time.Duration)
	Spawn(peer int, now time.Duration)
	Despawn(peer int, now time.Duration)
	// Leave follows a peer's last reading as one that is present.
	Leave(peer int)
	Crash(peers []int, now time.Duration)
	Cut(side []int)
	Heal(now time.Duration)
	Appeared(peer, entity int)
	Vanished(peer, entity int)
	Note(note measure.Note)
	Read(peer int, reading measure.Reading)
	Sample(at time.Duration, views iter.Seq[measure.View])
	// Check ends a step. Waiting reports whether the run should go on past its end.
	Check(now time.Duration)
	Waiting() bool
}

// A Record is the Recorder that measures.
type Record struct {
	*measure.Judge
	*measure.Meter
	script *scenario.Script
	span   measure.Span
	replay *measure.Replay
	// The time of the last Check.
	now time.Duration
}

// An Outcome is all that a Record has found.
type Outcome struct {
	// Reached is the script's duration, unless the run was cut short.
	Reached  time.Duration
	Measures []measure.Measure
	Series   []measure.Column
	Frames   []measure.Frame
}

// NewRecord measures a script from a time on. With replay, it keeps frames too.
func NewRecord(script *scenario.Script, from time.Duration, replay bool) *Record {
	peers, span := 1+len(script.Actors)+len(script.Volunteers), measure.Span{From: from, Until: script.Duration}
	r := &Record{Judge: measure.NewJudge(peers, span), Meter: measure.NewMeter(peers, span), script: script, span: span, now: script.Start()}
	if replay {
		r.replay = measure.NewReplay(peers, span)
	}
	return r
}

// Join implements Recorder.
func (r *Record) Join(peer int, now time.Duration) {
	actor := actorOf(r.script, peer)
	if actor.Undeclared {
		actor.Upstream = 0 // A node is held to the budget that it knows of.
	}
	r.Meter.Join(peer, now, measure.Connection{Upstream: cmp.Or(actor.Upstream, defaultUpstream), Slow: actor.Slow, Player: actor.Path != nil})
}

// Spawn implements Recorder.
func (r *Record) Spawn(peer int, now time.Duration) {
	actor, kind := actorOf(r.script, peer), r.script.Entity
	r.Judge.Spawn(peer, now, measure.Entity{
		Path: actor.Path, Radius: kind.Radius, Interest: kind.Interest, Grace: actor.Grace, Slow: actor.Slow, Router: routers[actor.NAT],
	})
}

var routers = [virtual.NATs]measure.Router{
	virtual.Public: measure.NoRouter, virtual.FullCone: measure.Cone, virtual.PortRestricted: measure.Cone,
	virtual.Symmetric: measure.Closed, virtual.NoUDP: measure.Closed, virtual.ProxyOnly: measure.Closed,
}

// Sample implements Recorder.
func (r *Record) Sample(at time.Duration, views iter.Seq[measure.View]) {
	r.Judge.Sample(at, views)
	r.replay.Capture(at, r.Judge, r.Meter)
}

// Check implements Recorder.
func (r *Record) Check(now time.Duration) {
	r.now = now
	r.Judge.Check(now)
}

// Outcome ends the record. Of a run that has not finished, it gives what there is.
func (r *Record) Outcome(finished bool) Outcome {
	o := Outcome{Reached: r.span.Until}
	if !finished {
		o.Reached = min(max(r.now, 0), r.span.Until)
		measure.StopAt(r.Judge, r.Meter, r.now, scenario.Overtime)
	}
	if o.Measures, o.Series = measure.Report(r.Judge, r.Meter), measure.Series(r.Judge, r.Meter); r.replay != nil {
		o.Frames = r.replay.Frames
	}
	return o
}

// An Effort is what a run has cost its process, within the span.
type Effort struct {
	StepsSkipped, SamplesSkipped int
	// Processor time, and the time in which it was used.
	Used, Over time.Duration
}

// Cores is NaN before the span has begun.
func (e Effort) Cores() float64 {
	if e.Over == 0 {
		return math.NaN()
	}
	return e.Used.Seconds() / e.Over.Seconds()
}

// actorOf also stands in for the seed and the volunteers.
func actorOf(script *scenario.Script, peer int) scenario.Actor {
	headless := scenario.Actor{Spawn: scenario.Never, Despawn: scenario.Never}
	switch volunteer := peer - 1 - len(script.Actors); {
	case volunteer >= 0:
		headless.Join, headless.Upstream, headless.Downstream = script.Volunteers[volunteer], scenario.VolunteerRate, scenario.VolunteerRate
	case peer > 0:
		return script.Actors[peer-1]
	case script.SeedUpstream > 0:
		// A seed that relays must take in all that it sends on.
		headless.Upstream, headless.Downstream = script.SeedUpstream, max(script.SeedUpstream, defaultDownstream)
	}
	return headless
}
