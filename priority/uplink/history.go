package uplink

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	slotTime = 25 * time.Millisecond
	// The slots reach back beyond the deepest queue and the latest acknowledgement together.
	slots = 200
	// Over less time the error in a delay would decide the estimate, and over more the line may have changed.
	shortestSpan, longestSpan = 100 * time.Millisecond, 2 * time.Second
	// No packet waits longer at the gate.
	gateSpan = 400 * time.Millisecond
)

// A history is what the node has sent in each recent slot of time.
type history struct {
	ring [slots]slot
	last int64
}

type slot struct{ bytes, gateMillis int32 }

func slotOf(t seam.Time) int64 { return int64(t) / int64(slotTime) }

func (h *history) current(now seam.Time) *slot {
	for h.last = max(h.last, slotOf(now)-slots); h.last < slotOf(now); {
		h.last++
		*h.cell(h.last) = slot{}
	}
	return h.cell(h.last)
}

func (h *history) cell(number int64) *slot { return &h.ring[(number%slots+slots)%slots] }

func (h *history) at(number int64) slot {
	if number > h.last || number <= h.last-slots {
		return slot{}
	}
	return *h.cell(number)
}

// rate is the bytes a second that were sent in a span before some time.
func (h *history) rate(until seam.Time, span time.Duration) (rate float64) {
	for back := range int64(span / slotTime) {
		rate += float64(h.at(slotOf(until)-1-back).bytes) / span.Seconds()
	}
	return rate
}

// carried is the least that a line must carry, in bytes a second, for a packet to have met no longer a queue: all that was
// sent in any span before it has left within that span and the queue's time. If the queue is the node's own, that is the line's rate.
func (h *history) carried(sentAt seam.Time, size int, queue time.Duration) (rate float64) {
	// The rest of the packet's own slot counts, since a burst that it was part of may be all the queue.
	bytes, last := -float64(size), slotOf(sentAt)+1
	for back := range int64(longestSpan / slotTime) {
		bytes += float64(h.at(last - 1 - back).bytes)
		if span := time.Duration(back+1) * slotTime; span >= shortestSpan {
			rate = max(rate, bytes/(span+queue).Seconds())
		}
	}
	return rate
}

// gateWait is the longest that a packet of that time can have waited at the node's own gate.
func (h *history) gateWait(sentAt seam.Time) time.Duration {
	var longest int32
	for ahead := range int64(gateSpan / slotTime) {
		longest = max(longest, h.at(slotOf(sentAt)+ahead).gateMillis)
	}
	return time.Duration(longest) * time.Millisecond
}
