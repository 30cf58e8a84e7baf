package virtual

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// gateTime is the network's, which is cheaper to read than the host's.
func (h *Host) gateTime() seam.Time { return seam.Time(h.network.now) }

// offer takes a packet to the gate before the host's sockets.
func (h *Host) offer(p *packet) {
	switch now := h.gateTime(); {
	case h.gate.Pass(now, p.size):
		h.leave(p)
	case h.gate.HasRoom(p.size):
		if p.kind == initialPacket || p.kind == replyPacket || p.segment != nil && p.segment.finishes {
			h.gate.Hurry(now, p, p.size)
			h.gateTimer.setAfter(h.gate.NextIn(now))
		} else if h.gate.Hold(now, p, p.size); !h.gateTimer.running() {
			h.gateTimer.setAfter(h.gate.NextIn(now))
		}
	default:
		h.dropped.Add(uint64(p.size))
		h.network.recycle(p)
	}
}

func (h *Host) releaseGate() {
	now := h.gateTime()
	for p, late, ok := h.gate.Release(now); ok; p, late, ok = h.gate.Release(now) {
		if late {
			h.delayed.Add(uint64(p.size))
		}
		h.leave(p)
	}
	if h.gate.Waiting() > 0 {
		h.gateTimer.setAfter(h.gate.NextIn(now))
	}
}

// leave counts a packet that has passed the gate, and sends it from the host's socket or a tunnel's port.
func (h *Host) leave(p *packet) {
	rest := p.size
	if p.charged > 0 {
		for class, size := range p.apart {
			if rest -= int(size); size > 0 {
				h.sent[class].Add(uint64(size))
			}
		}
	}
	h.sent[payer(p.class, p.carried)].Add(uint64(rest))
	if s := p.source; s.port != nil || s.host == h && (s.wayOut == nil || s.wayOut.letOut(p)) {
		h.putOnWire(p)
	} else {
		h.network.recycle(p)
	}
}

// backlog is how long a packet would wait now, at the gate or at the uplink.
func (h *Host) backlog() time.Duration {
	return max(h.upFree.sub(h.network.now), h.gate.EmptyIn(h.gateTime()))
}

// tellSpent must be followed by the core's turn, as it reuses the list of paths.
func (h *Host) tellSpent() {
	traffic := h.Traffic()
	h.tell(seam.Spent{
		Total: traffic.Sent, Lent: traffic.SentByClass[seam.Forwarding], Dropped: traffic.Dropped, Received: traffic.Received,
		Waiting: h.gate.Waiting(), LongestWait: h.gate.TakeLongestWait(), Paths: h.paths,
	})
	h.paths = h.paths[:0]
}

// reportPath follows an acknowledgement.
func (c *conn) reportPath(now seam.Time) {
	if h := c.host; now >= c.reportAt && c.owner == nil && c.state == open && h.spentAt != 0 {
		h.paths = append(h.paths, seam.Path{
			Conn: c.id, Latest: c.roundTrip.latest, Smoothed: c.roundTrip.smoothed,
			Sent: int(c.lastNumber - c.reportedNumber), Lost: int(c.losses),
		})
		c.reportAt, c.reportedNumber, c.losses = now.Add(seam.PathEvery(int(h.connections.Load()))), c.lastNumber, 0
	}
}
