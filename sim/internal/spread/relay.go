package spread

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/measure"
)

// A loader that has fallen this many steps behind holds its workers up, and they count the steps that they skip.
const stepsInFlight = 400

// A relay is a worker's play.Recorder, which passes everything on to the loader.
type relay struct {
	next    report
	reports chan report
	sent    chan struct{}
}

func newRelay(l *line[order, report], fail func(error)) *relay {
	r := &relay{reports: make(chan report, stepsInFlight), sent: make(chan struct{})}
	go func() {
		defer close(r.sent)
		var err error
		for next := range r.reports {
			if err != nil {
				continue
			}
			if err = l.send(&next, loaderTimeout); err != nil {
				fail(fmt.Errorf("the loader has gone: %s", describeError(err)))
			}
		}
	}()
	return r
}

func (r *relay) flush() {
	r.reports <- r.next
	r.next.Entries = nil
}

func (r *relay) close() {
	close(r.reports)
	<-r.sent
}

func (r *relay) add(e entry) { r.next.Entries = append(r.next.Entries, e) }

func (r *relay) Join(peer int, now time.Duration)  { r.add(entry{Kind: joined, Peer: peer, At: now}) }
func (r *relay) Spawn(peer int, now time.Duration) { r.add(entry{Kind: spawned, Peer: peer, At: now}) }
func (r *relay) Leave(peer int)                    { r.add(entry{Kind: left, Peer: peer}) }
func (r *relay) Appeared(peer, entity int)         { r.add(entry{Kind: appeared, Peer: peer, Entity: entity}) }
func (r *relay) Vanished(peer, entity int)         { r.add(entry{Kind: vanished, Peer: peer, Entity: entity}) }

func (r *relay) Despawn(peer int, now time.Duration) {
	r.add(entry{Kind: despawned, Peer: peer, At: now})
}

func (r *relay) Crash(peers []int, now time.Duration) {
	for _, peer := range peers {
		r.add(entry{Kind: crashed, Peer: peer, At: now})
	}
}

// A loader takes no script with a partition.
func (*relay) Cut([]int)          {}
func (*relay) Heal(time.Duration) {}

func (r *relay) Note(note measure.Note) { r.add(entry{Kind: noted, Peer: note.Peer, Note: &note}) }

func (r *relay) Read(peer int, reading measure.Reading) {
	r.add(entry{Kind: read, Peer: peer, Reading: &reading})
}

func (r *relay) Sample(at time.Duration, views iter.Seq[measure.View]) {
	sample := entry{Kind: sampled, At: at}
	for view := range views {
		view.Replicas = slices.Clone(view.Replicas)
		sample.Views = append(sample.Views, view)
	}
	r.add(sample)
}

func (r *relay) Check(now time.Duration) {
	r.next.Until = now
	r.flush()
}

// Only the loader knows, and it ends the run.
func (*relay) Waiting() bool { return true }
