package virtual

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// QUIC acknowledges every second packet, and a lone one after this long.
	maxAckDelay   = 25 * time.Millisecond
	packetsPerAck = 2
	// ackWindow is how many packets before the largest an ACK speaks of. One that comes later than
	// that counts as a duplicate, and its sender has long since given it up.
	ackWindow = 64
)

// An acknowledgement is an ACK frame.
type acknowledgement struct {
	largest uint64 // Zero if the packet has no ACK frame.
	seen    uint64 // Bit i stands for packet largest-i.
	delay   time.Duration
}

func (a acknowledgement) covers(number uint64) bool {
	return number <= a.largest && a.seen>>(a.largest-number)&1 == 1
}

// An acknowledger remembers which packets came, and decides when to say so.
type acknowledger struct {
	largest, seen uint64 // As in an acknowledgement.
	largestAt     seam.Time
	owed          int
	class         seam.Class // Of the last packet, which pays for the ACK.
	carried       bool       // That packet was one to pass on, so the ACK is sent for others.
	delay         timer
}

// note reports false for a duplicate. An ACK that is due at once still waits for the core's turn,
// so that it can ride on an answer.
func (a *acknowledger) note(p *packet, now seam.Time) bool {
	inOrder := p.number == a.largest+1
	switch {
	case p.number > a.largest:
		a.seen = a.seen<<(p.number-a.largest) | 1
		a.largest, a.largestAt = p.number, now
	case a.largest-p.number >= ackWindow || a.seen>>(a.largest-p.number)&1 == 1:
		return false
	default:
		a.seen |= 1 << (a.largest - p.number)
	}
	a.owed++
	a.class, a.carried = p.class, p.segment != nil && p.segment.lane == circuitLane
	if a.owed >= packetsPerAck || !inOrder {
		a.delay.set(now)
	} else {
		a.delay.set(now.Add(maxAckDelay))
	}
	return true
}

// take returns the ACK that is owed.
func (a *acknowledger) take(now seam.Time) acknowledgement {
	a.owed = 0
	a.delay.stop()
	return acknowledgement{largest: a.largest, seen: a.seen, delay: now.Sub(a.largestAt)}
}

func (c *conn) sendAck() {
	p := c.newPacket(ackPacket, c.acks.class, c.framing.ack)
	p.carried = p.carried || c.acks.carried
	p.ack = c.acks.take(c.host.Now())
	c.host.transmit(p)
}

// attachAck lets an ACK ride on a packet. quic-go sends one early beside stream data, but beside a
// datagram only if it is due anyway.
func (c *conn) attachAck(p *packet, now seam.Time) {
	if c.acks.owed > 0 && (p.kind != datagramPacket || c.acks.delay.due <= now) {
		p.ack = c.acks.take(now)
		c.host.chargeApart(p, c.acks.class, c.acks.carried, c.framing.ack)
	}
}
