package main

import (
	"cmp"
	"context"
	"time"

	"github.com/throng/throng/internal/cputime"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

// sampleEvery is the simulator's mean time between samples.
const sampleEvery = 250 * time.Millisecond

// A rival carries payloads among peers. As in the simulator, the script's actors are peers 1 and up.
type rival interface {
	// place reports whether the entity's pose must be sent even if it has not changed.
	place(peer int, now time.Duration, state course.State) (resend bool, err error)
	send(peer int, payload []byte) error
	// remove follows the last payload of the peer's entity.
	remove(peer int)
	// sent counts the bytes that have left a peer's socket, with their UDP and IP headers.
	sent(peer int) uint64
	close()
}

// A starter has all the rival's peers running when it returns. They call deliver from any goroutine.
type starter func(ctx context.Context, script *scenario.Script, deliver func(peer int, payload []byte)) (rival, error)

// A match plays a script on a rival, with the steps and the judge that the simulator gives Throng.
type match struct {
	script  *scenario.Script
	record  *tally
	rival   rival
	started time.Time
	senders []sender
	viewers []viewer
	present []bool
}

func (start starter) play(ctx context.Context, script *scenario.Script, record *tally) (effort play.Effort, err error) {
	peers := 1 + len(script.Actors)
	m := &match{script: script, record: record, senders: make([]sender, peers), viewers: make([]viewer, peers), present: make([]bool, peers)}
	for peer := range peers {
		m.senders[peer].number, m.senders[peer].tolerance = peer, cmp.Or(script.Entity.Tolerance, defaultTolerance)
		m.viewers[peer] = viewer{number: peer, senders: m.senders, replicas: make([]replica, peers)}
	}
	if m.rival, err = start(ctx, script, func(peer int, payload []byte) { m.viewers[peer].receive(time.Since(m.started), payload) }); err != nil {
		return effort, err
	}
	defer m.rival.close()
	m.started = time.Now()
	for peer := 1; peer < peers; peer++ {
		record.Join(peer, m.now())
	}
	return m.run(ctx)
}

// now is the script's time. Joining is done, so the lead-in has only its rest.
func (m *match) now() time.Duration { return time.Since(m.started) - scenario.LeadInRest }

func (m *match) run(ctx context.Context) (effort play.Effort, err error) {
	instants := scenario.Random(seed, "samples", 0)
	gap := func() time.Duration { return time.Duration(instants.ExpFloat64() * float64(sampleEvery)) }
	var usedBefore time.Duration
	for nextStep, nextSample := -scenario.LeadInRest, gap(); ; {
		select {
		case <-time.After(min(nextStep, nextSample) - m.now()):
		case <-ctx.Done():
			return effort, context.Cause(ctx)
		}
		if now := m.now(); now >= nextStep {
			late := (now - nextStep) / play.StepEvery
			step := nextStep + late*play.StepEvery
			if step <= 0 {
				usedBefore = cputime.Used()
			} else {
				effort.StepsSkipped += int(late)
			}
			if err := m.step(step); err != nil {
				return effort, err
			}
			if step >= m.script.Duration {
				effort.Used, effort.Over = cputime.Used()-usedBefore, step
				return effort, nil
			}
			nextStep = step + play.StepEvery
		}
		for ; m.now() >= nextSample; nextSample += gap() {
			m.record.Sample(nextSample, m.views)
		}
	}
}

func (m *match) step(at time.Duration) error {
	for i, actor := range m.script.Actors {
		peer := i + 1
		if err := m.act(peer, actor, at); err != nil {
			return err
		}
		m.record.Read(peer, measure.Reading{
			At: m.now(), Traffic: seam.Traffic{Sent: m.rival.sent(peer)}, Counters: inspect.Counters{Poses: m.viewers[peer].delivered()},
		})
	}
	return nil
}

func (m *match) act(peer int, actor scenario.Actor, at time.Duration) error {
	wanted := at >= actor.Spawn && at < actor.Despawn
	switch was := m.present[peer]; {
	case !wanted && !was:
		return nil
	case !wanted:
		m.present[peer] = false
		m.record.Despawn(peer, m.now())
		defer m.rival.remove(peer)
		return m.rival.send(peer, m.senders[peer].goodbye())
	case !was:
		m.present[peer] = true
		m.record.Spawn(peer, m.now())
	}
	state := actor.Path.At(at)
	resend, err := m.rival.place(peer, at, state)
	if err != nil {
		return err
	}
	if payload := m.senders[peer].move(at+scenario.LeadInRest, state, resend); payload != nil {
		return m.rival.send(peer, payload)
	}
	return nil
}

func (m *match) views(yield func(measure.View) bool) {
	for i, actor := range m.script.Actors {
		peer, now := i+1, m.now().Round(time.Millisecond)
		view := measure.View{Peer: peer, At: now}
		if m.present[peer] {
			view.Replicas = m.viewers[peer].look(now+scenario.LeadInRest, actor.Path.At(now).Position, m.script.Entity.Interest)
		}
		if !yield(view) {
			return
		}
	}
}
