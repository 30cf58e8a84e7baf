package virtual

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
)

// Loss detection follows RFC 9002, with quic-go's constants.
const (
	// A packet is lost once this many later ones have been sent and the last is acknowledged.
	reorderThreshold = 3
	probesPerTimeout = 2
	timerGranularity = time.Millisecond
	// maxBackoff doubles the shortest probe time-out to beyond the idle time-out.
	maxBackoff = 11
)

// lossHintWindow is how long after a datagram the real driver passes on QUIC's losses.
const lossHintWindow = 2 * time.Second

// A roundTrip is QUIC's estimate of the round-trip time.
type roundTrip struct {
	latest, smoothed, variation time.Duration
}

func (r *roundTrip) start(sample time.Duration) {
	*r = roundTrip{latest: sample, smoothed: sample, variation: sample / 2}
}

func (r *roundTrip) update(sample time.Duration) {
	r.latest = sample
	r.variation = (3*r.variation + (r.smoothed - sample).Abs()) / 4
	r.smoothed = (7*r.smoothed + sample) / 8
}

func (r *roundTrip) probeTimeout() time.Duration {
	return r.smoothed + max(4*r.variation, timerGranularity) + maxAckDelay
}

// lossDelay is how long a packet may stay unacknowledged after it has been overtaken.
func (r *roundTrip) lossDelay() time.Duration {
	return max(max(r.latest, r.smoothed)*9/8, timerGranularity)
}

type sentPacket struct {
	number  uint64
	at      seam.Time
	segment *segment
	class   seam.Class
}

// recovery is what one end knows of the packets that it has sent.
type recovery struct {
	lastNumber     uint64
	largestAcked   uint64
	inFlight       []sentPacket // By number.
	roundTrip      roundTrip
	backoff        uint8
	losses         uint32 // Since the last seam.Path.
	reportedNumber uint64
	reportAt       seam.Time
	lastDatagram   seam.Time
	lossTimer      timer
}

// transmit sends a packet that asks for an acknowledgement.
func (c *conn) transmit(p *packet) {
	now := c.host.Now()
	c.attachAck(p, now)
	c.lastNumber++
	p.number = c.lastNumber
	c.inFlight = append(c.inFlight, sentPacket{number: p.number, at: now, segment: p.segment, class: p.class})
	if p.kind == datagramPacket {
		c.lastDatagram = now
	}
	c.armLossTimer()
	c.host.transmit(p)
}

func (c *conn) armLossTimer() {
	switch {
	case len(c.inFlight) == 0:
		c.lossTimer.stop()
	case c.overtaken():
		c.lossTimer.set(c.inFlight[0].at.Add(c.roundTrip.lossDelay()))
	default:
		c.lossTimer.set(c.inFlight[len(c.inFlight)-1].at.Add(c.roundTrip.probeTimeout() << c.backoff))
	}
}

func (c *conn) overtaken() bool { return c.inFlight[0].number < c.largestAcked }

func (c *conn) acknowledged(ack acknowledgement) {
	now := c.host.Now()
	waiting := c.inFlight[:0]
	for _, sent := range c.inFlight {
		if !ack.covers(sent.number) {
			waiting = append(waiting, sent)
			continue
		}
		if sent.number == ack.largest {
			c.roundTrip.update(max(now.Sub(sent.at)-ack.delay, 0))
		}
		if sent.segment != nil {
			c.segmentArrived(sent.segment)
		}
	}
	// An ACK of packets already given up must not end the back-off: on a path that has suddenly
	// slowed, the probes would then fill the queue that delays their own ACKs.
	if len(waiting) == len(c.inFlight) {
		return
	}
	c.largestAcked, c.backoff = max(c.largestAcked, ack.largest), 0
	clear(c.inFlight[len(waiting):])
	c.inFlight = waiting
	c.detectLosses(now)
	c.reportPath(now)
}

func (c *conn) detectLosses(now seam.Time) {
	before := len(c.inFlight)
	for len(c.inFlight) > 0 && c.overtaken() {
		oldest := c.inFlight[0]
		if c.largestAcked-oldest.number < reorderThreshold && now.Sub(oldest.at) < c.roundTrip.lossDelay() {
			break
		}
		c.giveUpOldest()
		if c.losses++; oldest.segment != nil {
			c.segmentLost(oldest.segment)
		}
	}
	if len(c.inFlight) < before {
		c.hintLoss()
	}
	c.armLossTimer()
}

func (c *conn) hintLoss() {
	if c.state == open && c.lastDatagram != 0 && c.host.Now().Sub(c.lastDatagram) <= lossHintWindow {
		c.host.tell(seam.Lost{Conn: c.id})
	}
}

func (c *conn) giveUpOldest() {
	c.inFlight = slices.Delete(c.inFlight, 0, 1)
}

func (c *conn) onLossTimer() {
	if c.overtaken() {
		c.detectLosses(c.host.Now())
		return
	}
	c.hintLoss()
	c.losses++
	c.backoff = min(c.backoff+1, maxBackoff)
	for range probesPerTimeout {
		c.sendProbe()
	}
}

// sendProbe repeats the oldest segment in flight, or pings if there is none. Like quic-go, it
// forgets the packets before that segment.
func (c *conn) sendProbe() {
	class := seam.Links
	for len(c.inFlight) > 0 {
		oldest := c.inFlight[0]
		c.giveUpOldest()
		if oldest.segment != nil {
			c.sendSegment(oldest.segment)
			return
		}
		class = oldest.class
	}
	c.transmit(c.newPacket(pingPacket, class, pingFrame))
}
