package virtual

import "time"

// An instant is nanoseconds of true time since the network began. No core can read it.
type instant int64

func (t instant) add(d time.Duration) instant { return t + instant(d) }

func (t instant) sub(earlier instant) time.Duration { return time.Duration(t - earlier) }

// An action is a pointer to something that already exists, so scheduling allocates nothing.
type action interface{ fire() }

type event struct {
	at     instant
	order  uint64 // Events of one instant fire in the order in which they were scheduled.
	action action
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

const (
	// A slot of 2^17 ns holds a few hundred events in the largest crowd, which sort within the cache.
	slotShift = 17
	// The wheel spans half a second, which takes in every packet and nearly every probe time-out.
	wheelSlots = 1 << 12
)

// A queue is a timing wheel. Only the present slot and the far future pay for being sorted.
type queue struct {
	slot       int64
	present    eventHeap // Events of slot, and of any before it.
	wheel      [wheelSlots][]event
	onWheel    int
	far        eventHeap
	scheduled  uint64
	prefetched int64
}

func slotOf(t instant) int64 { return int64(t) >> slotShift }

func (q *queue) push(at instant, a action) {
	q.scheduled++
	e := event{at: at, order: q.scheduled, action: a}
	switch slot := slotOf(at); {
	case slot <= q.slot:
		q.present.push(e)
	case slot-q.slot < wheelSlots:
		q.wheel[slot%wheelSlots] = append(q.wheel[slot%wheelSlots], e)
		q.onWheel++
	default:
		q.far.push(e)
	}
}

// pop takes the first event, unless it comes after limit.
func (q *queue) pop(limit instant) (event, bool) {
	for last := slotOf(limit); len(q.present) == 0 && q.slot < last; {
		q.turn(last)
	}
	if len(q.present) == 0 || q.present[0].at > limit {
		return event{}, false
	}
	return q.present.pop(), true
}

// turn moves to the next slot that may hold an event, but not beyond last.
func (q *queue) turn(last int64) {
	switch {
	case q.onWheel > 0:
		q.slot++
	case len(q.far) > 0:
		q.slot = min(last, slotOf(q.far[0].at))
	default:
		q.slot = last
	}
	if due := &q.wheel[q.slot%wheelSlots]; len(*due) > 0 {
		q.prefetched += prefetch(*due)
		for _, e := range *due {
			q.present.push(e)
		}
		q.onWheel -= len(*due)
		clear(*due)
		*due = (*due)[:0]
	}
	for len(q.far) > 0 && slotOf(q.far[0].at) <= q.slot {
		q.present.push(q.far.pop())
	}
}

// An eventHeap is a binary heap, written out because container/heap would box every event.
type eventHeap []event

func (h *eventHeap) push(e event) {
	*h = append(*h, e)
	events := *h
	hole := len(events) - 1
	for hole > 0 {
		parent := (hole - 1) / 2
		if !e.before(&events[parent]) {
			break
		}
		events[hole], hole = events[parent], parent
	}
	events[hole] = e
}

func (h *eventHeap) pop() event {
	events := *h
	size := len(events) - 1
	first, last := events[0], events[size]
	hole := 0
	for child := 1; child < size; child = 2*hole + 1 {
		if child+1 < size && events[child+1].before(&events[child]) {
			child++
		}
		if !events[child].before(&last) {
			break
		}
		events[hole], hole = events[child], child
	}
	events[hole] = last
	events[size] = event{}
	*h = events[:size]
	return first
}
