package uplink

import (
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/reliable"
)

const (
	// A competing node pauses this often, at this share of what it was sending.
	pauseEvery = 8 * time.Second
	pauseShare = 0.5
	// One that is far from using its rate is unlikely to be the queue's cause.
	quietPauseEvery = 3 * pauseEvery
	// A pause goes on while the delay falls by this much of the time that passes, give or take the second.
	pauseDrain = (1 - pauseShare) / 2
	pauseSlack = 2 * longQueue
	// The node is alone once the queue has stayed empty this long, and so many round trips. A rival refills it sooner.
	aloneAfter = 1500 * time.Millisecond
	aloneTrips = 5
	// A round trip that falls is averaged over so many of itself. A rate that rose at once would swing, as it learns of the result late.
	tripMemory = 3
)

// A contest is the window that one TCP connection would have with the losses of all the node's links.
type contest struct {
	window    reliable.Cubic
	roundTrip time.Duration
	lostBytes int
	lastAt    seam.Time
	// The first packet of the pause. Zero: it has yet to be heard of.
	paused measurement
}

func (t *contest) rate() float64 { return t.window.Window() / t.roundTrip.Seconds() }

// challenge takes up half of what the node had before it gave way, or the window that it has lately left.
func (c *Controller[Link]) challenge(now seam.Time, f summary) {
	t := &c.contest
	window := max(c.rate, min(c.wholeRate/2, 2*c.wholeLine)) * f.roundTrip.Seconds()
	if now.Sub(t.lastAt) < 2*pauseEvery {
		window = max(window, t.window.Window())
	}
	*t = contest{window: reliable.NewCubic(window), roundTrip: f.roundTrip, lastAt: now}
	c.rate, c.yielded = t.rate(), 0
	c.sampler.restart(now)
	c.enter(now, Competing)
}

func (c *Controller[Link]) compete(now seam.Time, f summary, elapsed time.Duration) {
	t, used := &c.contest, c.used(now, usedShare)
	sending := c.history.rate(now, longestSpan) * (1 - f.recent.share())
	t.roundTrip += time.Duration(float64(f.roundTrip-t.roundTrip) * min(elapsed.Seconds()/(tripMemory*t.roundTrip).Seconds(), 1))
	t.lastAt, t.lostBytes = now, t.lostBytes+f.round.lostBytes
	switch {
	// Poses are far smaller than TCP's segments, so it takes a packet's worth of them to make one loss (RFC 4828).
	case t.lostBytes >= reliable.MaxPacket:
		if c.heavy(f) {
			// TCP never sends much more than is acknowledged, which a rate does not ensure.
			t.window = reliable.NewCubic(min(t.window.Window(), sending*t.roundTrip.Seconds()))
		}
		t.window.Cut(LeastRate * t.roundTrip.Seconds())
		t.lostBytes, c.sampler.cutAt = 0, now
	case used || c.rate < c.Capacity()/2 && !c.used(now, searchedShare):
		t.window.Grow(elapsed, t.roundTrip)
	}
	if c.rate = t.window.Window() / max(t.roundTrip, f.roundTrip).Seconds(); used {
		c.capacity.shared(now, sending, c.Capacity(), elapsed)
	}
	switch age := now.Sub(c.enteredAt); {
	case c.emptyFor(now) >= 2*max(aloneAfter, aloneTrips*f.roundTrip):
		c.rejoin(now)
	case age >= pauseEvery && c.used(now, pauseShare), age >= quietPauseEvery && pauseShare*sending > LeastRate:
		c.rate, t.paused, c.emptySince, c.sampler.horizon = pauseShare*sending, measurement{}, 0, now
		c.enter(now, Pausing)
	}
}

func (c *Controller[Link]) pause(now seam.Time, f summary) {
	first := &c.contest.paused
	if first.sentAt == 0 {
		*first = f.measurement
	}
	switch drained := time.Duration(pauseDrain * float64(f.sentAt.Sub(first.sentAt))); {
	case c.emptyFor(now) >= max(aloneAfter, aloneTrips*f.roundTrip):
		c.rate *= mildestCut / pauseShare
		c.rejoin(now)
	case c.emptySince == 0 && f.delay > first.delay-drained+pauseSlack:
		c.rate = c.contest.rate()
		c.enter(now, Competing)
	}
}

func (c *Controller[Link]) emptyFor(now seam.Time) time.Duration {
	if c.emptySince == 0 {
		return 0
	}
	return now.Sub(c.emptySince)
}

// rejoin looks for the line's rate from the present one up.
func (c *Controller[Link]) rejoin(now seam.Time) {
	c.line, c.wholeLine, c.wholeRate, c.yieldedAt = c.rate*resumeShare, c.rate, c.rate, now
	c.enter(now, Following)
}
