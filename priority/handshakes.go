package priority

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// Handshakes are not held back by congestion control, and cost most when they are slow: a queue of 100 ms has each
// flight sent three times. A node whose uplink overflows loses its links and is dialled by all its neighbours at
// once, and would never recover unless handshakes gave way in both directions.
const (
	// One dial may go whatever the budget says in the time that this many bytes take, which is 0.4 s at home, or in
	// the longest pause if that is less.
	trickleBytes     = 15.5 * DialCost
	longestDialPause = 1500 * time.Millisecond
	mostDials        = 24
	// A refusal holds all dials back for as long as this many bytes take, since others are probably as busy.
	refusalPenalty = 2 * DialCost

	// Answers to others' dials may take the first share of the upstream, or the second while anything waits at the
	// uplink, so that the links under way are finished first. So many seconds' worth may come together.
	answerShare        = 0.5
	crowdedAnswerShare = 0.3
	answerBurstSeconds = 0.3

	// Anything is taken to wait once the queue is about one full packet of a home connection.
	crowdedQueue = 12 * time.Millisecond
	// A router drops what is beyond this.
	longestQueue = 300 * time.Millisecond
)

// noteQueue estimates what waits at the uplink, from all that the driver has been offered.
func (b *Budget) noteQueue(offered float64, elapsed time.Duration) {
	b.queue = min(max(b.queue+b.timeFor(offered*usableShare)-elapsed, 0), longestQueue)
}

func (b *Budget) crowded() bool { return b.queue > crowdedQueue }

// Dial reports whether one more may start beside some that are under way, and if so charges it.
func (b *Budget) Dial(now seam.Time, underWay int) bool {
	if underWay >= mostDials || now.Sub(b.dialledAt) < b.dialPause() && (b.Spare(now) <= 0 || b.crowded() || now < b.heldUntil) {
		return false
	}
	b.dialledAt = now
	b.charge(now, DialCost)
	return true
}

func (b *Budget) dialPause() time.Duration { return min(b.timeFor(trickleBytes), longestDialPause) }

func (b *Budget) refused(now seam.Time) {
	b.heldUntil = min(max(b.heldUntil, now).Add(b.timeFor(refusalPenalty)), now.Add(b.dialPause()))
}

// Answers is the pace at which the driver may take others' dials.
func (b *Budget) Answers() seam.Accept {
	perSecond := answerShare * b.rate / answerCost
	if b.crowded() {
		perSecond = crowdedAnswerShare * b.rate / answerCost
	}
	return seam.Accept{PerSecond: perSecond, Burst: max(int(perSecond*answerBurstSeconds), 1)}
}
