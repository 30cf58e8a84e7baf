package uplink

import (
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// A cut is meant to drain the queue in this time, and goes to between these shares of what the line has carried.
	drainTime              = time.Second
	deepestCut, mildestCut = 0.5, 0.85
	// The node then resumes at this share.
	resumeShare = 0.92
	// A cut has cured a loss that it has brought down to this share, over so many packets.
	curedShare, curePackets = 0.7, 30
	// A line that carries only this share of what it did at the cut before has given way to someone. So many such cuts make a rival.
	yieldedShare, yieldedCuts = 0.88, 3
	// A further cut from so few bytes a second would stop the game.
	crowdedOut = 2 * LeastRate
)

// A cut is a trial of whether the node has caused what it sees.
type cut struct {
	// The rate and the loss before it, and whether that loss came with no queue.
	rate, loss float64
	forLoss    bool
	// The first estimate may have been too high, so the rate has been cut again.
	repeated bool
	// The first packet since. Zero: it has yet to be heard of.
	first measurement
	// The range of the delays since.
	least, most time.Duration
}

// tested reports whether enough packets have gone since a cut for loss. They come slowly at a low rate, so fewer will do
// if their loss is two standard deviations below what it was.
func (k *cut) tested(since tally) bool {
	uncured := k.loss * since.settled
	return since.settled >= curePackets || since.lost < uncured-2*math.Sqrt(uncured)
}

func (c *Controller[Link]) beginDraining(now seam.Time, f summary, carried float64) {
	c.cut = cut{rate: c.rate, forLoss: f.queue <= longQueue && f.meanQueue < someQueue, least: f.delay, most: f.delay}
	c.enter(now, Draining)
	c.lower(now, f, carried)
}

// lower cuts the rate to less than the line has carried.
func (c *Controller[Link]) lower(now seam.Time, f summary, carried float64) {
	// Heavy loss hides how much got through, so an estimate that falls then is only getting better.
	if c.heavy(f) || carried > yieldedShare*c.wholeLine || now.Sub(c.yieldedAt) > pauseEvery {
		c.wholeLine, c.wholeRate, c.yielded, c.yieldedAt = carried, c.cut.rate, 0, now
	} else if carried < yieldedShare*c.line {
		c.yielded, c.yieldedAt = c.yielded+1, now
	}
	share := min(max(1-f.delay.Seconds()/drainTime.Seconds(), deepestCut), mildestCut)
	if c.cut.forLoss {
		share = deepestCut // Only a loss that outlasts so deep a cut is surely not the node's doing.
	}
	c.line, c.rate, c.reached = carried, min(c.rate, share*carried), 0
	c.cut.loss, c.cut.first = f.recent.share(), measurement{}
	c.sampler.restart(now)
	if c.sampler.horizon = now; c.yielded >= yieldedCuts {
		c.challenge(now, f)
	}
}

func (c *Controller[Link]) drain(now seam.Time, f summary) {
	k := &c.cut
	if k.first.sentAt == 0 {
		k.first = f.measurement
	}
	k.least, k.most, k.forLoss = min(k.least, f.delay), max(k.most, f.delay), k.forLoss && f.meanQueue < someQueue
	elapsed, rise, loss := f.sentAt.Sub(k.first.sentAt), f.delay-k.first.delay, f.recent.share()
	overdue := elapsed > drainTime+time.Duration(float64(k.first.delay)/(1-min(c.rate/c.line, mildestCut))) && f.queue > c.lastQueue-emptyQueue
	switch {
	case k.forLoss && !k.tested(f.recent) && now.Sub(c.enteredAt) < pauseEvery:
	case k.forLoss && f.sureLoss > k.loss:
		// Losses are learned of late, so the cut was made on too few.
		c.lower(now, f, c.rate*(1-loss))
	case k.forLoss && loss > curedShare*k.loss:
		c.plain = f.recent
		c.retract(now)
	case f.queue < emptyQueue || f.queue < longQueue && overdue:
		c.capacity.filled(now, c.line)
		c.rate = resumeShare * c.line
		if c.enter(now, Following); k.forLoss && c.line < c.Capacity()/2 {
			c.beyondSince = now.Add(-mostHaste * hasteEvery) // A spell of loss that has ended looks like a cure too.
		}
	case overdue && k.most-k.least < longQueue && !c.losing(f):
		// A delay that no cut moves is a longer route.
		c.sampler.excuse(k.most)
		c.retract(now)
	case overdue || elapsed >= shortestRound && (rise > longQueue || rise > -longQueue && c.losing(f)):
		c.cutAgain(now, f, elapsed, max(rise, 0))
	}
}

// cutAgain goes by what has been sent since the cut, since what went before may have been lost. That would cure a queue of the
// node's own, so one that outlasts it is a rival's.
func (c *Controller[Link]) cutAgain(now seam.Time, f summary, elapsed, rise time.Duration) {
	carried := c.history.rate(f.sentAt, min(elapsed, longestSpan)) * (1 - f.recent.share()) * elapsed.Seconds() / (elapsed + rise).Seconds()
	if !c.heavy(f) && (c.cut.repeated || carried < crowdedOut) {
		c.challenge(now, f)
		return
	}
	c.cut.repeated = !c.heavy(f)
	c.lower(now, f, max(carried, LeastRate))
}

// retract takes back a cut that has cured nothing.
func (c *Controller[Link]) retract(now seam.Time) {
	c.rate, c.line, c.yielded = c.cut.rate, 0, 0
	c.sampler.restart(now)
	c.enter(now, Searching)
}
