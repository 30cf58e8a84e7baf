package priority

import (
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/priority/uplink"
	"github.com/throng/throng/transport"
	"github.com/throng/throng/transport/reliable"
)

// NoCeiling is the ceiling of a node that may send whatever its line carries.
const NoCeiling = math.MaxInt32

const (
	// A node with no ceiling starts as one at home, with 1 Mbit/s.
	firstUpstream = 125_000
	// The gate stays this far above the rate, so that it holds back only what the budget has not seen. It moves in steps of the second factor.
	gateMargin, gateStep = 1.25, 1.05

	// Under 150 kbit/s a node has all it can do to play. It is slow until it has had this many times as much for a while.
	slowUpstream = 18_750
	slowMargin   = 1.5
	// That while doubles with each relapse, since taking up work and shedding it both cost others.
	shortestRecovery, longestRecovery = 10 * time.Second, 30 * time.Minute
)

// A connection is the node's uplink, as far as it has been found.
type connection struct {
	*uplink.Controller[*transport.Link]
	// Bytes a second: the ceiling, what is usable of it, and what the gate is set for.
	ceiling, usable, gated int

	slow     bool
	slowAt   seam.Time
	recovery time.Duration
	// The links that have been pinged, so that they take turns.
	pinged int
}

func usableOf(upstream int) float64 { return usableShare * float64(gateFor(upstream).Rate) }

func newConnection(ceiling int) connection {
	ceiling = min(ceiling, NoCeiling)
	first := ceiling
	if ceiling == NoCeiling {
		first = firstUpstream
	}
	return connection{
		Controller: uplink.New[*transport.Link](usableOf(first), usableOf(ceiling)),
		ceiling:    ceiling, usable: int(usableOf(ceiling)), gated: first, slow: ceiling < slowUpstream, recovery: shortestRecovery,
	}
}

// Pace is the bytes a second that may be sent at present.
func (b *Budget) Pace() int { return int(b.rate) }

// Rate is the bytes a second to plan with. Unlike Pace, it does not dip while a queue drains.
func (b *Budget) Rate() int { return int(b.connection.Capacity()) }

// Upstream is the line's bytes a second, in the terms of the ceiling.
func (b *Budget) Upstream() int {
	if b.Rate() >= b.connection.usable {
		return b.connection.ceiling
	}
	return b.Rate()
}

// Slow reports whether the ceiling or the line is too narrow to do anything for others.
func (b *Budget) Slow() bool { return b.connection.slow }

// Gate is what holds the node to its ceiling and its line, whatever the budget has overlooked.
func (b *Budget) Gate() seam.Gate { return gateFor(b.connection.gated) }

// Measured implements transport.Pacer.
func (b *Budget) Measured(now seam.Time, link *transport.Link, sample reliable.Sample) {
	b.connection.Measured(now, link, routeOf(link), sample)
}

func routeOf(link *transport.Link) uplink.Route {
	switch detour, tunnel := link.Way(); {
	case detour:
		return uplink.Detour
	case tunnel:
		return uplink.Tunnel
	}
	return uplink.Direct
}

// Review brings the rate in line with what the links have shown, and reports whether the Gate has moved.
func (b *Budget) Review(now seam.Time, links *transport.Links) (moved bool) {
	c := &b.connection
	_, plain := links.Count()
	if pings := c.Review(now, plain); pings > 0 {
		c.ping(links, pings)
	}
	b.advance(now)
	b.rate = c.Rate()
	b.ahead = min(b.ahead, b.bytesIn(longestLead)+seam.LargestPacket)
	c.reviewSlow(now, b.Upstream())

	gated := min(gateMargin*max(b.rate, c.Capacity()), float64(c.ceiling))
	if was := float64(c.gated); gated == was || gated < float64(c.ceiling) && max(gated, was) < gateStep*min(gated, was) {
		return false
	}
	c.gated = int(gated)
	return true
}

func (c *connection) ping(links *transport.Links, count int) {
	var silent []*transport.Link
	for _, link := range links.All() {
		if link.Open() && routeOf(link) != uplink.Detour && !c.Sampled(link) {
			silent = append(silent, link)
		}
	}
	for range min(count, len(silent)) {
		c.pinged++
		silent[c.pinged%len(silent)].Check()
	}
}

func (c *connection) reviewSlow(now seam.Time, upstream int) {
	switch {
	case upstream < slowUpstream:
		c.slow, c.slowAt = true, now
	case !c.slow:
	case upstream < min(slowMargin*slowUpstream, c.ceiling):
		c.slowAt = now
	case now.Sub(c.slowAt) >= c.recovery:
		c.slow, c.recovery = false, min(2*c.recovery, longestRecovery)
	}
}
