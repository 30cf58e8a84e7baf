package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

// Samples wait until every worker has taken them. One that is this many behind has stopped taking them.
const mostOpenSamples = 1000

// A merge plays the workers' reports into one record, in the order of their times.
type merge struct {
	*Loader
	seed    *facade.Node
	start   time.Time
	streams []*stream
	// All workers draw the same instants.
	samples map[time.Duration][]measure.View
	joined  map[int]bool
	// Notes about replicas wait until their owners' workers have reported as far.
	held []measure.Note
}

func (m *merge) run(ctx context.Context) error {
	m.samples, m.joined = map[time.Duration][]measure.View{}, map[int]bool{}
	first, end := m.Script.Start(), m.Script.Duration
	m.Record.Join(0, first)
	progress := play.NewProgressReporter(m.Script, m.OnProgress)
	// Each step is judged just before the next, by when a worker that keeps up has reported it.
	for now := first + play.StepEvery - 1; ; now += play.StepEvery {
		for _, s := range m.streams {
			if err := m.follow(ctx, s, now); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(m.streams, func(s *stream) bool { return s.Lost == "" }) {
			return errors.New("all workers have been lost")
		}
		m.seed.Poll()
		m.Record.Read(0, play.ReadingOf(m.seed, first+time.Since(m.start)))
		m.judgeNotes()
		m.judgeSamples()
		m.Record.Check(now)
		// The workers end by themselves a little later than this.
		if progress.Tell(now); now >= end && (!m.Record.Waiting() || now >= end+scenario.Overtime-time.Second) {
			return nil
		}
	}
}

// follow takes a worker's reports up to a time, and so waits for the first after it.
func (m *merge) follow(ctx context.Context, s *stream, now time.Duration) error {
	for s.Lost == "" {
		if s.ahead == nil {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case s.ahead = <-s.reports:
			}
		}
		if s.ahead.Failure == "" && s.ahead.Until > now {
			break
		}
		if why := m.take(s, s.ahead); why != "" {
			m.lose(s, why, now)
		}
		s.ahead = nil
	}
	return nil
}

// take returns why the worker is lost, if it is.
func (m *merge) take(s *stream, r *report) string {
	if r.Failure != "" {
		return fmt.Sprintf("%.300s", r.Failure)
	}
	if r.Until <= s.until {
		return "its reports run backwards"
	}
	s.until, s.Effort = r.Until, r.Effort
	for i := range r.Entries {
		if !m.apply(s, &r.Entries[i]) {
			return "it reports what cannot be"
		}
	}
	return ""
}

func (m *merge) apply(s *stream, e *entry) bool {
	actors := len(m.Script.Actors)
	own := func(peer int) bool { return s.part.Has(peer) && peer <= actors+len(m.Script.Volunteers) }
	entity := func(number int) bool { return number == measure.Unknown || number > 0 && number <= actors }
	switch {
	case e.Kind == sampled:
		for _, view := range e.Views {
			if !own(view.Peer) || slices.ContainsFunc(view.Replicas, func(r measure.Replica) bool { return !entity(r.Entity) }) {
				return false
			}
		}
		if s.sampled >= e.At && s.sampled != 0 || len(m.samples) >= mostOpenSamples {
			return false
		}
		s.sampled, m.samples[e.At] = e.At, append(m.samples[e.At], e.Views...)
	case !own(e.Peer):
		return false
	case e.Kind == joined:
		m.joined[e.Peer] = true
		m.Record.Join(e.Peer, e.At)
	case e.Kind == spawned && e.Peer <= actors:
		m.Record.Spawn(e.Peer, e.At)
	case e.Kind == despawned:
		m.Record.Despawn(e.Peer, e.At)
	case e.Kind == left:
		m.Record.Leave(e.Peer)
	case e.Kind == crashed:
		m.Record.Crash([]int{e.Peer}, e.At)
	case e.Kind == appeared && entity(e.Entity):
		m.Record.Appeared(e.Peer, e.Entity)
	case e.Kind == vanished && entity(e.Entity):
		m.Record.Vanished(e.Peer, e.Entity)
	case e.Kind == read && e.Reading != nil && m.joined[e.Peer]:
		m.Record.Read(e.Peer, *e.Reading)
	case e.Kind == noted && e.Note != nil && e.Note.Peer == e.Peer && (entity(e.Note.Entity) || !e.Note.Kind.AboutReplica()):
		return m.note(s, *e.Note)
	default:
		return false
	}
	return true
}

func (m *merge) note(s *stream, n measure.Note) bool {
	switch {
	case n.Kind >= measure.NoteKinds || n.At > s.until:
		return false
	case n.Kind.AboutReplica():
		m.held = append(m.held, n)
	default:
		m.Record.Note(n)
	}
	return true
}

// judgeNotes allows a step for the error in the workers' clocks.
func (m *merge) judgeNotes() {
	m.held = slices.DeleteFunc(m.held, func(n measure.Note) bool {
		due := !slices.ContainsFunc(m.streams, func(s *stream) bool { return s.Lost == "" && s.until < n.At+play.StepEvery })
		if due {
			m.Record.Note(n)
		}
		return due
	})
}

// lose gives a worker's peers as long to vanish as if they had crashed, though one that still runs has them say goodbye.
func (m *merge) lose(s *stream, why string, now time.Duration) {
	s.Lost, s.LostAt = why, now.Round(play.StepEvery)
	m.Log.Warn("a worker is lost; the run goes on without its peers", "name", s.Name, "why", why, "at", s.LostAt)
	_ = s.line.conn.Close()
	var victims []int
	for peer := range m.joined {
		if s.part.Has(peer) {
			victims = append(victims, peer)
		}
	}
	m.Record.Lose(victims, now)
}

func (m *merge) judgeSamples() {
	for _, at := range slices.Sorted(maps.Keys(m.samples)) {
		if slices.ContainsFunc(m.streams, func(s *stream) bool { return s.Lost == "" && s.sampled < at }) {
			return
		}
		views := m.samples[at]
		slices.SortFunc(views, func(a, b measure.View) int { return cmp.Compare(a.At, b.At) })
		m.Record.Sample(at, slices.Values(views))
		delete(m.samples, at)
	}
}
