package virtual

import (
	"github.com/throng/throng/internal/seam"
)

// gateTime is the network's, which is cheaper to read than the host's.
func (h *Host) gateTime() seam.Time { return seam.Time(h.now()) }

// offer takes a packet to the gate before the host's sockets, and reports whether it passed at once. TCP's are never
// dropped there, as a write waits.
func (h *Host) offer(p *packet) bool {
	switch now := h.gateTime(); {
	case !p.counted() || h.gate.Pass(now, p.size):
		h.leave(p)
		return true
	case p.tcp != nil || h.gate.HasRoom(p.size):
		if h.gate.Hold(now, p, p.size); !h.gateTimer.running() {
			h.awaitGate()
		}
	default:
		h.dropped.Add(uint64(p.size))
		p.recycle()
	}
	return false
}

func (h *Host) awaitGate() {
	if h.gate.Waiting() > 0 {
		h.gateTimer.setAfter(h.gate.NextIn(h.gateTime()))
	}
}

func (h *Host) releaseGate() {
	now := h.gateTime()
	for p, late, ok := h.gate.Release(now); ok; p, late, ok = h.gate.Release(now) {
		if late {
			h.delayed.Add(uint64(p.size))
		}
		conn, segment := p.tcp, p.segment
		if h.leave(p); segment != nil {
			conn.passedGate(segment)
		}
	}
	h.awaitGate()
}

// leave counts a packet that has passed the gate, and sends it through the host's router.
func (h *Host) leave(p *packet) {
	if p.counted() {
		rest := p.size
		if p.segment != nil {
			for class, size := range p.segment.byClass {
				rest -= int(size)
				h.sent[class].Add(uint64(size))
			}
		}
		h.sent[p.class].Add(uint64(rest))
	}
	if s := p.source; s.host == h && (s.wayOut == nil || s.wayOut.letOut(p)) {
		h.putOnWire(p)
	} else {
		p.recycle()
	}
}

func (h *Host) tellSpent() {
	traffic := h.Traffic()
	h.tell(seam.Spent{
		Total: traffic.Sent, Lent: traffic.SentByClass[seam.Forwarding], Received: traffic.Received,
		Waiting: h.gate.Waiting(), LongestWait: h.gate.TakeLongestWait(),
	})
}
