package virtual

import (
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

const (
	// A home connection: 1 Mbit/s up and 10 Mbit/s down, in bytes a second.
	homeUpstream   = 125_000
	homeDownstream = 1_250_000
	// maxQueueDelay is the depth of a home router's queue. A packet that finds it fuller is dropped.
	maxQueueDelay = 250 * time.Millisecond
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
	NAT                  NAT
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
	case l.NAT >= NATs:
		return fmt.Errorf("%w: NAT is %d, and must be one of the named kinds", failure.ErrInvalid, l.NAT)
	}
	return l.Path.check()
}

// timeOnWire is never zero, so that even a network with no delay cannot loop within one instant.
func timeOnWire(size, rate int) time.Duration {
	return max(time.Duration(size)*time.Second/time.Duration(rate), 1)
}

// payer is the class that bytes count under.
func payer(class seam.Class, carried bool) seam.Class {
	if carried {
		return seam.Forwarding
	}
	return class
}

// chargeApart adds bytes to a packet that belong to another class than the rest of it.
func (h *Host) chargeApart(p *packet, class seam.Class, carried bool, size int) {
	p.size += size
	p.charged += size
	p.apart[payer(class, carried)] += uint16(size)
	if carried {
		h.carrier.spend(size)
	}
}

// transmit offers a packet to the host's uplink or to a tunnel, and gives it up.
func (h *Host) transmit(p *packet) {
	p.sentAt = h.network.now
	source, port := p.source, p.destination.port
	switch {
	case source.host == h && source.client != nil:
		source.client.leg.wrap(p)
	case source.host == h && port != nil && port.server() == h:
		p.source = port.called
		port.toClient(p)
	default:
		if p.carried {
			h.carrier.spend(p.size - p.charged)
		}
		h.offer(p)
	}
}

// putOnWire takes a packet that has been counted.
func (h *Host) putOnWire(p *packet) {
	n := h.network
	if h.upFree.sub(n.now) > maxQueueDelay {
		n.recycle(p)
		return
	}
	h.upFree = max(h.upFree, n.now).add(timeOnWire(p.size, h.link.Upstream))
	to := p.destination.listener()
	if to == nil || h.sides.cutFrom(to.sides) || n.inBurst(h) {
		n.recycle(p)
		return
	}
	if n.happens(n.mischief.Duplicate) {
		twin := n.newPacket()
		*twin = *p
		n.carry(twin, h, to)
	}
	n.carry(p, h, to)
}

// carry takes a packet from the end of one host's uplink to the start of another's downlink.
func (n *Network) carry(p *packet, from, to *Host) {
	var delay time.Duration
	for _, path := range [...]*Path{&from.link.Path, &n.path, &to.link.Path} {
		if n.happens(path.Loss) {
			n.recycle(p)
			return
		}
		delay += path.Delay + within(n.pathRandom, path.Jitter)
	}
	if n.happens(n.mischief.Reorder) {
		delay += within(n.pathRandom, n.mischief.ReorderBy).Abs()
	}
	n.queue.push(from.upFree.add(max(delay, 0)+timeOnWire(p.size, to.link.Downstream)), p)
}

func (n *Network) happens(chance float64) bool {
	return chance > 0 && n.pathRandom.Float64() < chance
}

// fire is the packet's arrival. Its own time on the downlink is already paid for, so it needs a
// second event only if it has to wait behind others.
func (p *packet) fire() {
	n, h := p.network, p.destination.listener()
	if h == nil || h.frozen() || p.destination.wayIn != nil && !p.destination.wayIn.letIn(p) {
		n.recycle(p)
		return
	}
	if !p.waited {
		through := max(h.downFree.add(timeOnWire(p.size, h.link.Downstream)), n.now)
		if h.downFree.sub(n.now) > maxQueueDelay {
			n.recycle(p)
			return
		}
		h.downFree = through
		if through > n.now {
			p.waited = true
			n.queue.push(through, p)
			return
		}
	}
	h.received.Add(uint64(p.size))
	if port := p.destination.port; port != nil {
		p.charged = 0
		port.toClient(p)
	} else {
		h.receive(p)
		n.recycle(p)
	}
	h.settle()
}
