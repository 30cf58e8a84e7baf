package virtual

import (
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes, and times, of Linux's TCP.
const (
	tcpOverhead = 20 + 32 // With the timestamp option.
	synOptions  = 8
	tcpSegment  = 1448

	synTimeout    = time.Second
	minTCPTimeout = 200 * time.Millisecond
	// maxTCPTimeouts in a row end a connection.
	maxTCPTimeouts = 10
)

type segmentState uint8

const (
	unsent segmentState = iota // Or at the gate.
	inFlight
	lost
	acked
)

// A segment is shared by both ends, which may run at once. The receiver numbers segments as they arrive, and an ACK says how many have, so the
// sender learns from it just what selective acknowledgements would tell.
type segment struct {
	next    atomic.Pointer[segment] // In the stream.
	size    int
	byClass [seam.Classes]uint16 // The parts of size that are a core's packets.
	syn     bool
	last    bool   // Of a write.
	deliver func() // Runs at the receiver, once this segment and all before it have come.

	state    segmentState
	repeated bool
	sentAt   instant
	order    uint64        // Of its last sending.
	arrival  atomic.Uint64 // Zero until it has come.
}

// A tcpConn is one end of a TCP connection. It carries sizes, and no bytes.
type tcpConn struct {
	host    *Host
	remote  *socket
	other   *tcpConn // Nil until the server has had the SYN.
	foreign bool     // It is another program's.
	// closed says that it takes no more writes and delivers nothing, and dead that it sends nothing either.
	closed, dead bool
	// drained is called when all that was written has been sent, and ended unless it was this end that closed.
	drained, ended func()

	// The stream from the oldest segment that has no ACK. Either of the first two is nil if there is no such segment.
	oldest, unsent, newest *segment
	atGate                 bool // A write blocks there, so only one segment waits at a time.
	recovery

	delivered        *segment // The last in order. Nil until the other end's SYN has come.
	arrivals, ackFor uint64
}

func (h *Host) newTCP(remote *socket, foreign bool) *tcpConn {
	c := &tcpConn{host: h, remote: remote, foreign: foreign, drained: func() {}, ended: func() {}}
	c.window, c.timer = newCubic(), h.newTimer(c.expire)
	c.extend(&segment{size: synOptions, syn: true, last: true})
	return c
}

func (c *tcpConn) extend(s *segment) {
	if c.newest != nil {
		c.newest.next.Store(s)
	}
	if c.newest = s; c.unsent == nil {
		c.unsent = s
	}
	if c.oldest == nil {
		c.oldest = s
	}
}

// add puts bytes into the write that is being made.
func (c *tcpConn) add(size int, class seam.Class) {
	for size > 0 {
		if c.newest.last || c.newest.size == tcpSegment {
			c.extend(new(segment))
		}
		part := min(size, tcpSegment-c.newest.size)
		c.newest.size += part
		c.newest.byClass[class] += uint16(part)
		size -= part
	}
}

// write adds size bytes, which must be some, and ends the write.
func (c *tcpConn) write(size int, deliver func()) {
	c.add(size, seam.Links)
	c.newest.last, c.newest.deliver = true, deliver
	c.send()
}

// idle reports whether a write would not have to wait behind another.
func (c *tcpConn) idle() bool { return c.unsent == nil && !c.atGate && !c.closed }

// send goes on while the window and the gate allow. Repeats go first.
func (c *tcpConn) send() {
	for !c.dead && !c.atGate && c.inFlight < int(c.window.size) {
		s := c.takeLost()
		if s == nil {
			if s = c.unsent; s == nil || !s.syn && c.delivered == nil {
				return
			}
			c.unsent = s.next.Load()
		}
		p := c.newPacket(s.size)
		p.segment, p.urgent = s, s.repeated || c.inFlight == 0 && c.unsent == nil
		if c.atGate = !c.host.offer(p); !c.atGate {
			c.sent(s)
		}
	}
}

// resume follows whatever may have made room.
func (c *tcpConn) resume() {
	if c.send(); c.idle() {
		c.drained()
	}
}

func (c *tcpConn) passedGate(s *segment) {
	c.atGate = false
	c.sent(s)
	c.resume()
}

func (c *tcpConn) newPacket(payload int) *packet {
	p := c.host.packetTo(c.remote, seam.Links, tcpOverhead+payload)
	p.tcp, p.seen, c.ackFor = c, c.arrivals, c.arrivals
	return p
}

func (h *Host) receiveTCP(p *packet) {
	sender := p.tcp
	if p.reset {
		if sender.host == h {
			sender.abort()
		}
		return
	}
	if sender.other == nil && h.state == running {
		sender.other = h.newTCP(p.source, sender.foreign)
		sender.other.other = sender
	}
	switch c := sender.other; {
	case c == nil || c.host != h:
		reset := h.packetTo(p.source, seam.Links, tcpOverhead)
		reset.tcp, reset.reset = sender, true
		h.offer(reset)
	case !c.dead && p.source == c.remote: // A connection does not survive a change of address.
		c.acknowledge(p.seen)
		if p.segment != nil {
			c.accept(p.segment, p.urgent)
		}
		c.resume()
	}
}

// accept acknowledges every second segment and the end of each write, which is what the real driver counts. It
// acknowledges at once where the sender is waiting to hear.
func (c *tcpConn) accept(s *segment, urgent bool) {
	inOrder := s.arrival.Load() == 0 && (s.syn || c.delivered.next.Load() == s)
	if s.arrival.Load() == 0 {
		c.arrivals++
		s.arrival.Store(c.arrivals)
	}
	if s.syn && inOrder {
		c.delivered = s
		if c.unsent != nil && c.unsent.syn {
			return // This end's own SYN is the ACK.
		}
	}
	if !inOrder || s.last || urgent || c.arrivals-c.ackFor >= 2 {
		c.host.offer(c.newPacket(0))
	}
	for c.delivered.next.Load() != nil && c.delivered.next.Load().arrival.Load() != 0 {
		if c.delivered = c.delivered.next.Load(); c.delivered.deliver != nil && !c.closed {
			c.delivered.deliver()
		}
	}
}

// close lets what has been written arrive.
func (c *tcpConn) close() {
	if c.closed {
		return
	}
	if c.closed = true; c.delivered == nil {
		c.abort()
		return
	}
	c.extend(&segment{last: true, deliver: func() {
		c.other.close()
		c.other.ended()
	}})
	c.send()
}

func (c *tcpConn) abort() {
	wasOpen := !c.closed
	c.closed, c.dead = true, true
	if c.timer.stop(); wasOpen {
		c.ended()
	}
}

// flushed reports whether there is nothing left to get through.
func (c *tcpConn) flushed() bool { return c.dead || c.oldest == nil }
