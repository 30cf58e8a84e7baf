package reliable

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// An acknowledgement that goes alone costs as much as the pose that it confirms, so it waits for a ride: briefly, for
	// the game's answer, if a loss would be seen, and otherwise long.
	soonDelay = 10 * time.Millisecond
	lateDelay = time.Second
	// The longest wait ends just before the peer would ask whether this end is alive.
	lastDelay = 1750 * time.Millisecond
	// An acknowledgement tells of this many packets before its largest. One goes for each quarter of that, so that a few can be lost.
	ackSpan  = 32
	ackEvery = ackSpan / 4
)

func (r ackRequest) delay() time.Duration {
	return [...]time.Duration{ackLate: lateDelay, ackSoon: soonDelay, ackLast: lastDelay}[r]
}

// ackState is what an end owes its peer.
type ackState struct {
	// One more than the largest number that has come.
	next      uint64
	largestAt seam.Time
	missing   uint32
	// The packets that await an acknowledgement, and when the first of them must have it.
	owed  int
	dueAt seam.Time
}

func (a *ackState) note(now seam.Time, number uint64, wants ackRequest) {
	outOfOrder := number != a.next
	switch {
	case number >= a.next:
		skipped := number - a.next
		a.missing = a.missing<<(skipped+1) | (1<<skipped - 1)
		a.next, a.largestAt = number+1, now
	case a.next-number >= 2:
		a.missing &^= 1 << (a.next - number - 2)
	}
	if wants == ackNever {
		return
	}
	dueAt := now.Add(wants.delay())
	if a.owed++; outOfOrder || a.owed >= ackEvery {
		dueAt = now
	}
	if a.owed == 1 || dueAt < a.dueAt {
		a.dueAt = dueAt
	}
}

func (a *ackState) deadline() seam.Time {
	if a.owed == 0 {
		return seam.Never
	}
	return a.dueAt
}

// take is for every packet that goes, so that a lost acknowledgement is made up for by the next.
func (a *ackState) take(now seam.Time) ack {
	a.owed = 0
	return ack{present: a.next > 0, largest: uint16(a.next - 1), delay: now.Sub(a.largestAt), missing: a.missing}
}

// arrived takes how far a packet is before the largest. One that is too far back to be told of counts as lost.
func (a ack) arrived(back uint64) bool {
	return back == 0 || back <= ackSpan && a.missing>>(back-1)&1 == 0
}
