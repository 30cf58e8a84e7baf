package virtual

import "time"

// An instant is nanoseconds of true time since the network began. No core can read it.
type instant int64

func (t instant) add(d time.Duration) instant { return t + instant(d) }

func (t instant) sub(earlier instant) time.Duration { return time.Duration(t - earlier) }

// An action is a pointer to something that already exists, so scheduling allocates nothing.
type action interface{ fire(at *Host) }

type event struct {
	at instant
	// Events of one instant fire in the order of the hosts that have caused them, and then of their causes.
	order  uint64
	action action
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// An eventHeap is one host's future. It is a binary heap, written out because container/heap would box every event.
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
