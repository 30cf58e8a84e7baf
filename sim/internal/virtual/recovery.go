package virtual

import "time"

// maxReorderWindow holds the wait for a late ACK to one round trip.
const maxReorderWindow = 3

// recovery is what the sender of a TCP stream keeps to find its losses, as RACK does (RFC 8985): a segment is lost once a
// later one has been acknowledged and its own ACK is overdue.
type recovery struct {
	window         cubic
	inFlight, lost int // Segments.
	sendings, seen uint64
	// newestAcked is the order of the last sending that has been acknowledged. The window takes no notice of those up
	// to reducedAt, so that it shrinks once for the losses of one round trip.
	newestAcked, reducedAt       uint64
	latest, roundTrip, variation time.Duration
	timer                        timer
	suspicious                   bool // The timer waits for an overdue ACK, and is no time-out.
	timeouts                     int
	// reorderWindow is the quarters of a round trip, beyond the first, by which an ACK may be late. It grows with each loss that
	// turns out to be reordering.
	reorderWindow int
}

func (c *tcpConn) sent(s *segment) {
	if s.state == acked || c.dead {
		return
	}
	c.sendings++
	c.inFlight++
	s.state, s.sentAt, s.order = inFlight, c.host.now(), c.sendings
	if !c.timer.running() {
		c.timer.setAfter(c.timeout())
	}
}

func (r *recovery) timeout() time.Duration {
	if r.roundTrip == 0 {
		return synTimeout << r.timeouts
	}
	return (r.roundTrip + max(4*r.variation, minTCPTimeout)) << r.timeouts
}

func (r *recovery) measure(sample time.Duration) {
	if r.latest = sample; r.roundTrip == 0 {
		r.roundTrip, r.variation = sample, sample/2
	}
	r.variation += ((r.roundTrip - sample).Abs() - r.variation) / 4
	r.roundTrip += (sample - r.roundTrip) / 8
}

func (c *tcpConn) acknowledge(seen uint64) {
	if seen <= c.seen {
		return
	}
	c.seen, c.timeouts = seen, 0
	now := c.host.now()
	windowUsed := 2*c.inFlight >= int(c.window.size)
	var newest *segment
	for s := c.oldest; s != c.unsent; s = s.next.Load() {
		if s.state == acked || s.arrival.Load() == 0 || s.arrival.Load() > seen {
			continue
		}
		switch s.state {
		case inFlight:
			c.inFlight--
		case lost:
			c.lost--
		default:
		}
		// An ACK that comes too soon after a repeat is for the first sending.
		if s.state != inFlight || s.repeated && now.sub(s.sentAt) < c.roundTrip/2 {
			c.reorderWindow = min(c.reorderWindow+1, maxReorderWindow)
		} else if s.order > c.newestAcked {
			newest, c.newestAcked = s, s.order
		}
		s.state = acked
		if windowUsed && s.order > c.reducedAt {
			c.window.grow(now, c.roundTrip)
		}
	}
	if newest != nil && !newest.repeated {
		c.measure(now.sub(newest.sentAt))
	}
	for c.oldest != c.unsent && c.oldest.state == acked {
		c.oldest = c.oldest.next.Load()
	}
	c.findLosses()
}

// findLosses also sets the timer.
func (c *tcpConn) findLosses() {
	now, wait := c.host.now(), c.timeout()
	c.suspicious = false
	for s := c.oldest; s != c.unsent; s = s.next.Load() {
		if s.state != inFlight || s.order > c.newestAcked {
			continue
		}
		if left := s.sentAt.add(c.latest + time.Duration(1+c.reorderWindow)*c.roundTrip/4).sub(now); left > 0 {
			c.suspicious, wait = true, min(wait, left)
		} else {
			c.lose(s)
		}
	}
	if c.inFlight > 0 {
		c.timer.setAfter(wait)
	} else {
		c.timer.stop()
	}
}

func (c *tcpConn) lose(s *segment) {
	s.state = lost
	c.inFlight--
	c.lost++
	if s.order > c.reducedAt && !s.syn {
		c.reducedAt = c.sendings
		c.window.shrink()
	}
}

func (c *tcpConn) takeLost() *segment {
	if c.lost == 0 {
		return nil
	}
	s := c.oldest
	for s.state != lost {
		s = s.next.Load()
	}
	c.lost--
	s.state, s.repeated = unsent, true
	return s
}

func (c *tcpConn) expire() {
	if c.suspicious {
		c.findLosses()
	} else if c.timeouts++; c.timeouts > maxTCPTimeouts {
		c.abort()
	} else {
		for s := c.oldest; s != c.unsent; s = s.next.Load() {
			if s.state == inFlight {
				c.lose(s)
			}
		}
		c.window.size = 1
	}
	c.resume()
}
