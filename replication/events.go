package replication

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// An event waits this long for earlier ones. A route that is slower than that is as good as lost.
	holdTime = 6 * time.Second
	// What a held event costs beside its bytes.
	heldOverhead = 128
)

// events gives a game each of an entity's events once, and the reliable ones in order, whichever routes bring them.
type events struct {
	// The number of the last reliable one that has been dealt with, and the sequence of the last unreliable one.
	shown, loose uint64
	// Those that came by a quick route while a slow one has yet to bring earlier ones, in order.
	held []heldEvent
}

type heldEvent struct {
	*proto.Event
	at, cameAt seam.Time
}

func (e heldEvent) size() int { return len(e.GetData()) + heldOverhead }

func (r *Replicator) applyEvent(now seam.Time, t *replica, via *route, sequence uint64, event *proto.Event, at seam.Time) error {
	if len(event.GetName()) > limits.Name || len(event.GetData()) > limits.Reliable {
		return errOutOfRange
	}
	e, number := &t.events, event.GetNumber()
	if number == 0 {
		if via == &t.direct || !t.fedDirectly() && sequence > e.loose {
			e.loose = max(e.loose, sequence)
			r.showEvent(now, t, event, at)
		}
		return nil
	}
	via.events = number
	i, held := slices.BinarySearchFunc(e.held, number, func(h heldEvent, n uint64) int { return cmp.Compare(h.GetNumber(), n) })
	switch {
	case number <= e.shown || held:
	case i == 0 && !t.awaits(number):
		e.shown = number
		r.showEvent(now, t, event, at)
	default:
		if len(e.held) == 0 {
			r.holding = append(r.holding, t)
		}
		e.held = slices.Insert(e.held, i, heldEvent{event, at, now})
		r.heldBytes += e.held[i].size()
	}
	r.releaseEvents(now, t)
	return nil
}

// passEvents takes a snapshot's word of how many events came before it.
func (r *Replicator) passEvents(now seam.Time, t *replica, via *route, count uint64) {
	if via.events = count; !t.awaits(count+1) && len(t.events.held) == 0 {
		t.events.shown = max(t.events.shown, count)
	}
	r.releaseEvents(now, t)
}

// awaits reports whether some route may yet bring an event before this one that the game has not had.
func (t *replica) awaits(number uint64) bool {
	if number <= t.events.shown+1 {
		return false
	}
	for s := t.seats; s != nil; s = s.next {
		if s.events+1 < number {
			return true
		}
	}
	return t.fedDirectly() && t.direct.events+1 < number
}

// releaseEvents shows the held events that have nothing more to wait for.
func (r *Replicator) releaseEvents(now seam.Time, t *replica) {
	for e := &t.events; len(e.held) > 0; {
		if next := e.held[0]; t.awaits(next.GetNumber()) && now.Sub(next.cameAt) < holdTime && r.heldBytes <= limits.HeldEventBytes {
			return
		}
		r.showHeld(now, t)
	}
}

func (r *Replicator) flushEvents(now seam.Time, t *replica) {
	for len(t.events.held) > 0 {
		r.showHeld(now, t)
	}
}

func (r *Replicator) showHeld(now seam.Time, t *replica) {
	e := &t.events
	next := e.held[0]
	e.held, e.shown, r.heldBytes = slices.Delete(e.held, 0, 1), next.GetNumber(), r.heldBytes-next.size()
	r.showEvent(now, t, next.Event, next.at)
}

func (r *Replicator) showEvent(now seam.Time, t *replica, event *proto.Event, at seam.Time) {
	if r.listAsOf(now, t, at); t.listing != nil {
		r.view.tell(Notice{Kind: Emitted, listing: t.listing, Name: event.GetName(), Data: event.GetData(), At: at})
	}
}

func (r *Replicator) tendHeldEvents(now seam.Time) {
	r.holding = slices.DeleteFunc(r.holding, func(t *replica) bool {
		r.releaseEvents(now, t)
		return len(t.events.held) == 0
	})
}
