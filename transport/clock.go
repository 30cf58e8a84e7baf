package transport

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// The lowest leg is taken over one or two of these: long enough to see through jitter, and
	// short enough to follow drift and a change of path.
	legWindow = 5 * time.Second
	// Legs that stay this much too long, for this long, mean that a clock has stood still.
	stallMillis = 300
	stallTime   = 200 * time.Millisecond
	// A leg that is this much too short means that this node's clock has stood still, or that the peer's has leapt.
	// It is believed no more often than the second time, lest a peer keep the node in doubt.
	sleptMillis = 2000
	sleepsApart = 10 * time.Second
	// No path is slower, so a greater sum of legs spans a jump of a clock.
	longestRoundTripMillis = 10_000
)

// Clock is a time as it travels: milliseconds, which wrap round every 49 days. Only differences
// are ever taken.
func Clock(t seam.Time) uint32 { return uint32(t / seam.Time(time.Millisecond)) }

// OnClock rounds a time down to one that Clock keeps exactly.
func OnClock(t seam.Time) seam.Time { return t - t%seam.Time(time.Millisecond) }

// A clock reads the peer's times. A leg is a packet's arrival on this node's clock minus its
// departure on the peer's: the offset plus the trip. The two ends' lowest legs add up to the lowest
// round trip, in which the offset cancels.
type clock struct {
	current, previous uint32
	windowStart       seam.Time
	lateSince         seam.Time
	// The peer's lowest leg, once it has told it, and the last of this end's that it was told.
	theirs, told uint32
	calibrated   bool
	oneWay       time.Duration
}

// LocalTime converts a time on the peer's clock. It is never after now.
func (l *Link) LocalTime(now seam.Time, theirs uint32) seam.Time {
	age := time.Duration(int32(Clock(now)-theirs-l.clock.leg()))*time.Millisecond + l.clock.oneWay
	return min(OnClock(now).Add(-age), now)
}

// WokeAt is when the node may last have come out of a sleep, or zero. What it had heard by then may be of any age.
func (ls *Links) WokeAt() seam.Time { return ls.wokeAt }

// noticeSleep takes the time at which a packet left the peer, before the clock does.
func (l *Link) noticeSleep(now seam.Time, theirs uint32) {
	c, ls := &l.clock, l.owner
	if c.windowStart != 0 && int32(Clock(now)-theirs-c.leg()) < -sleptMillis && (ls.wokeAt == 0 || now.Sub(ls.wokeAt) >= sleepsApart) {
		ls.wokeAt = now
	}
}

func (c *clock) leg() uint32 { return lower(c.current, c.previous) }

func (c *clock) sample(now seam.Time, theirs uint32) {
	leg := Clock(now) - theirs
	switch {
	case int32(leg-c.leg()) < stallMillis:
		c.lateSince = 0
	case c.lateSince == 0:
		c.lateSince = now
	}
	stalled := c.lateSince != 0 && now.Sub(c.lateSince) >= stallTime
	switch age := now.Sub(c.windowStart); {
	case c.windowStart == 0 || stalled || age >= 2*legWindow:
		c.current, c.previous, c.windowStart, c.lateSince = leg, leg, now, 0
	case age >= legWindow:
		c.current, c.previous, c.windowStart = leg, c.current, now
	default:
		c.current = lower(c.current, leg)
	}
	if c.calibrated {
		c.calibrate(c.theirs)
	}
}

// calibrate takes the peer's lowest leg.
func (c *clock) calibrate(theirs uint32) {
	c.theirs, c.calibrated = theirs, true
	if roundTrip := c.leg() + theirs; roundTrip <= longestRoundTripMillis {
		c.oneWay = time.Duration(roundTrip) * time.Millisecond / 2
	}
}

func lower(a, b uint32) uint32 {
	if int32(a-b) < 0 {
		return a
	}
	return b
}
