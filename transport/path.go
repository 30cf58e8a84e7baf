package transport

import (
	"cmp"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// The round trip of an empty path is taken over one or two of these, so that a longer route is not taken for
	// a queue for long.
	emptyPathWindow = 10 * time.Second
	// Loss is averaged over about this many packets.
	lossMemory = 200
)

// A path is what the driver has measured of a connection.
type path struct {
	// The lowest of its averaged round trips, which unlike the lowest single one does not fall with jitter.
	least, leastBefore time.Duration
	windowStart        seam.Time
	sent, lost         float32
}

// Measured takes the driver's report, and returns by how much queues have lengthened the round trip. It reports
// false if the connection has gone.
func (ls *Links) Measured(now seam.Time, in seam.Path) (queueing time.Duration, ok bool) {
	c := ls.conns.Get(in.Conn)
	if c == nil {
		return 0, false
	}
	p := &c.path
	if p.windowStart == 0 || now.Sub(p.windowStart) >= emptyPathWindow {
		p.least, p.leastBefore, p.windowStart = in.Smoothed, cmp.Or(p.least, c.roundTrip, in.Smoothed), now
	}
	p.least = min(p.least, in.Smoothed)
	fade := lossMemory / (lossMemory + float32(in.Sent))
	p.sent, p.lost = p.sent*fade+float32(in.Sent), p.lost*fade+float32(in.Lost)
	return max(in.Latest-min(p.least, p.leastBefore), 0), true
}

func (p *path) loss() float64 { return float64(min(p.lost/max(p.sent, 1), 1)) }
