package virtual

import (
	"cmp"
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
)

const (
	// A home connection: 1 Mbit/s up and 10 Mbit/s down, in bytes a second.
	homeUpstream   = 125_000
	homeDownstream = 1_250_000
	// homeQueue is the depth of a home router's queue. A packet that finds it fuller is dropped.
	homeQueue = 250 * time.Millisecond
	// maxDelay is far beyond any time-out, and keeps sums of delays from overflowing.
	maxDelay = time.Hour
)

// A Path is what a stretch of the network does to each packet, one way.
type Path struct {
	Delay, Jitter time.Duration // A packet takes Delay ± Jitter, uniformly, but never less than no time.
	Loss          float64
}

func (p Path) check() error {
	switch {
	case p.Delay < 0 || p.Delay > maxDelay:
		return fmt.Errorf("%w: Delay is %v, and must be from 0 to %v", failure.ErrInvalid, p.Delay, maxDelay)
	case p.Jitter < 0 || p.Jitter > maxDelay:
		return fmt.Errorf("%w: Jitter is %v, and must be from 0 to %v", failure.ErrInvalid, p.Jitter, maxDelay)
	case !(p.Loss >= 0 && p.Loss <= 1):
		return fmt.Errorf("%w: Loss is %v, and must be from 0 to 1", failure.ErrInvalid, p.Loss)
	}
	return nil
}

// A Link joins one host to the network. Its Path adds to the network's, in both directions.
type Link struct {
	Path
	Upstream, Downstream int // Bytes a second.
	// Queue is the longest that a packet waits for the uplink, beyond which it is dropped. Zero is a home router's 250 ms.
	Queue time.Duration
	NAT   NAT
}

// HomeLink returns the link of a node with these budgets: a home connection, or as much more as
// the node means to use.
func HomeLink(upstream, downstream int) Link {
	return Link{Upstream: max(upstream, homeUpstream), Downstream: max(downstream, homeDownstream)}
}

func (l Link) check() error {
	switch {
	case l.Upstream <= 0:
		return fmt.Errorf("%w: Upstream is %d, and must be a positive number of bytes a second", failure.ErrInvalid, l.Upstream)
	case l.Downstream <= 0:
		return fmt.Errorf("%w: Downstream is %d, and must be a positive number of bytes a second", failure.ErrInvalid, l.Downstream)
	case l.Queue < 0 || l.Queue > maxDelay:
		return fmt.Errorf("%w: Queue is %v, and must be from 0 to %v", failure.ErrInvalid, l.Queue, maxDelay)
	case l.NAT >= NATs:
		return fmt.Errorf("%w: NAT is %d, and must be one of the named kinds", failure.ErrInvalid, l.NAT)
	}
	return l.Path.check()
}

// timeOnWire is never zero, so that even a network with no delay cannot loop within one instant.
func timeOnWire(size, rate int) time.Duration {
	return max(time.Duration(size)*time.Second/time.Duration(rate), 1)
}

// QueueDelay is what packets have met in the queue of a host's uplink. It leaves out the gate, and their own time on the wire.
type QueueDelay struct {
	Mean, Longest time.Duration
	// Packets counts those that got in, and Dropped those that found the queue full.
	Packets, Dropped int
}

// TakeQueueDelay covers the packets since the last call, an Upload's included.
func (h *Host) TakeQueueDelay() QueueDelay {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	met := h.queueDelay
	h.queueDelay = QueueDelay{}
	met.Mean /= time.Duration(max(met.Packets, 1))
	return met
}

// putOnWire takes a packet that has been counted.
func (h *Host) putOnWire(p *packet) {
	now := h.now()
	wait, met := max(h.upFree.sub(now), 0), &h.queueDelay
	if wait > cmp.Or(h.link.Queue, homeQueue) {
		met.Dropped++
		p.recycle()
		return
	}
	met.Mean, met.Longest, met.Packets = met.Mean+wait, max(met.Longest, wait), met.Packets+1
	h.upFree = max(h.upFree, now).add(timeOnWire(p.size, h.link.Upstream))
	to := p.destination.listener()
	if to == nil || h.sides.cutFrom(to.sides) || h.inBurst() {
		p.recycle()
		return
	}
	if h.happens(h.network.mischief.Duplicate) {
		twin := newPacket()
		*twin = *p
		h.carry(twin, to)
	}
	h.carry(p, to)
}

// carry takes a packet from the end of the host's uplink to the start of another's downlink.
func (h *Host) carry(p *packet, to *Host) {
	var delay time.Duration
	for _, path := range [...]*Path{&h.link.Path, &h.network.path, &to.link.Path} {
		if h.happens(path.Loss) {
			p.recycle()
			return
		}
		delay += path.Delay + within(&h.random, path.Jitter)
	}
	if m := &h.network.mischief; h.happens(m.Reorder) {
		delay += within(&h.random, m.ReorderBy).Abs()
	}
	h.cause(h.upFree.add(max(delay, 0)+timeOnWire(p.size, to.link.Downstream)), to, p)
}

func (h *Host) happens(chance float64) bool { return chance > 0 && h.random.Float64() < chance }

// fire is the packet's arrival. Its own time on the downlink is already paid for, so it needs a
// second event only if it has to wait behind others.
func (p *packet) fire(h *Host) {
	if h.state == gone || p.destination.listener() != h || h.frozen() || p.destination.wayIn != nil && !p.destination.wayIn.letIn(p) {
		p.recycle()
		return
	}
	if now := h.now(); !p.waited {
		through := max(h.downFree.add(timeOnWire(p.size, h.link.Downstream)), now)
		if h.downFree.sub(now) > homeQueue {
			p.recycle()
			return
		}
		h.downFree = through
		if through > now {
			p.waited = true
			h.cause(through, h, p)
			return
		}
	}
	if p.counted() {
		h.received.Add(uint64(p.size))
	}
	h.receive(p)
	p.recycle()
	h.settle()
}
