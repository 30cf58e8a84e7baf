package virtual

import (
	"math/bits"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// maxSegment leaves room for an ACK.
	maxSegment = maxPacket - packetOverhead - ackFrame
	// segmentWindow is quic-go's first congestion window. Here it neither grows nor shrinks.
	segmentWindow = 32
	// maxStreamBacklog is how much of the uplink's queue streams may fill before they wait. It
	// stands for congestion control, and leaves the rest of the queue to datagrams.
	maxStreamBacklog = 20 * time.Millisecond
	// streamPreamble is the negotiation of the two streams of frames, one each way.
	streamPreamble = 2 * 34
)

// A framing is the sizes, in bytes, of the protocol that a conn speaks or stands for.
type framing struct {
	packet, ack, header, segment int
	tcp                          bool
	carried                      bool // All that it sends is for others.
}

var quicFraming = &framing{packet: packetOverhead, ack: ackFrame, header: streamHeader, segment: maxSegment}

// Requests and circuits have streams of their own, so their losses do not hold up the core's frames.
const (
	frameLane   = iota
	requestLane // The DHT and reservations.
	circuitLane // To a relay.
	relayedLane // From one.
	// laneCount is how many of these every connection has.
	laneCount = circuitLane
)

// A message is what one driver says to another.
type message interface{ arrive(at *conn) }

// A frame is the core's data, or a message.
type frame struct {
	data    []byte
	message message
	size    int // With its length.
	class   seam.Class
	last    bool // It is the end of the stream, and holds nothing.
}

func framedSize(length int) int { return (bits.Len(uint(length|1))+6)/7 + length }

// A segment is one packet's worth of a stream. It holds the frames that end in it.
type segment struct {
	lane     uint8
	class    seam.Class // Pays for the packet, but for the later frames.
	finishes bool       // It is the handshake's last flight.
	repeated bool
	size     int
	index    uint64
	frames   []frame
}

// A lane is one stream, both ways.
type lane struct {
	id       uint8
	begun    bool
	unsent   []frame
	cut      int // How much of the first unsent frame is in segments already.
	lost     []*segment
	numbered uint64
	unacked  int

	delivered uint64
	early     []*segment // Those that wait for an earlier one.
}

func (l *lane) number(s *segment) *segment {
	s.lane, s.index = l.id, l.numbered
	l.numbered++
	l.unacked++
	return s
}

// next returns the segment to send now, or nil.
func (l *lane) next(framing *framing) *segment {
	if len(l.lost) > 0 {
		s := l.lost[0]
		l.lost = slices.Delete(l.lost, 0, 1)
		return s
	}
	if !l.sendable() {
		return nil
	}
	s := &segment{class: l.unsent[0].class, size: framing.header}
	ended := 0
	for ended < len(l.unsent) && s.size < framing.segment {
		part := min(l.unsent[ended].size-l.cut, framing.segment-s.size)
		s.size += part
		if l.cut += part; l.cut == l.unsent[ended].size {
			ended, l.cut = ended+1, 0
		}
	}
	s.frames, l.unsent = l.unsent[:ended:ended], l.unsent[ended:]
	if len(l.unsent) == 0 {
		l.unsent = nil
	}
	return l.number(s)
}

func (l *lane) sendable() bool {
	return len(l.lost) > 0 || len(l.unsent) > 0 && l.unacked < segmentWindow
}

func (c *conn) lane(id uint8) *lane {
	switch id {
	case circuitLane:
		return &c.circuitry().own
	case relayedLane:
		return &c.circuitry().relayed
	}
	return &c.lanes[id]
}

// queueFrame leaves the sending to settle, so that the frames of one round share packets.
func (c *conn) queueFrame(lane uint8, f frame) {
	l := c.lane(lane)
	if lane == frameLane && !l.begun {
		l.begun = true
		f.size += streamPreamble
	}
	l.unsent = append(l.unsent, f)
	c.askForTurn()
}

// ownLanes counts the lanes that the host sends on for itself.
func (c *conn) ownLanes() uint8 {
	if c.circuits != nil {
		return laneCount + 1
	}
	return laneCount
}

// mayUse holds a closing connection's last frames back until those of its circuits are with the
// relay, which would hang up on reading them.
func (c *conn) mayUse(lane uint8) bool {
	return c.lane(lane).sendable() && (lane != frameLane || c.state != flushing || !c.flushesCircuits())
}

func (c *conn) askForTurn() {
	for lane := range c.ownLanes() {
		if !c.inReady && c.mayUse(lane) {
			c.inReady = true
			c.host.ready = append(c.host.ready, c)
		}
	}
	if c.circuits != nil {
		c.host.carrier.askForTurn(c)
	}
}

// resumeStreams gives the connections a packet each in turn, for as long as the uplink has room.
// What the host carries for others gets every other turn.
func (h *Host) resumeStreams() {
	turns := 0
	for turns < len(h.ready) || h.carrier.mayTakeTurn() {
		if backlog := h.backlog(); backlog > maxStreamBacklog {
			h.uplinkTimer.setAfter(backlog - maxStreamBacklog)
			break
		}
		if h.carrier.mayTakeTurn() {
			h.carrier.takeTurn()
		}
		if turns < len(h.ready) {
			h.ready[turns].takeTurn()
			turns++
		}
	}
	if turns > 0 {
		h.ready = slices.Delete(h.ready, 0, turns)
	}
}

func (c *conn) takeTurn() {
	c.inReady = false
	// The lanes take turns too, by the packet's number.
	lanes := uint64(c.ownLanes())
	for i := range lanes {
		if lane := uint8((c.lastNumber + i) % lanes); c.mayUse(lane) {
			c.sendSegment(c.lane(lane).next(c.framing))
			break
		}
	}
	c.askForTurn()
}

func (c *conn) sendSegment(s *segment) {
	p := c.newPacket(segmentPacket, s.class, s.size)
	p.segment = s
	switch {
	case s.lane == relayedLane:
		p.carried = true
	case !c.framing.carried:
		for i, f := range s.frames {
			if i > 0 && f.class != s.class {
				p.size -= f.size
				c.host.chargeApart(p, f.class, false, f.size)
			}
		}
	case !s.repeated:
		// A leg's parcels were paid for as they were queued.
		p.charged, s.repeated = s.size-c.framing.header, true
	}
	c.transmit(p)
}

func (c *conn) segmentArrived(s *segment) {
	c.lane(s.lane).unacked--
	c.askForTurn()
}

func (c *conn) segmentLost(s *segment) {
	l := c.lane(s.lane)
	l.lost = append(l.lost, s)
	c.askForTurn()
}

func (c *conn) reassemble(s *segment) {
	l := c.lane(s.lane)
	if s.index != l.delivered {
		if s.index > l.delivered && !slices.Contains(l.early, s) {
			l.early = append(l.early, s)
		}
		return
	}
	for {
		l.delivered++
		c.deliver(s)
		i := slices.IndexFunc(l.early, func(s *segment) bool { return s.index == l.delivered })
		if i < 0 {
			return
		}
		s = l.early[i]
		l.early = slices.Delete(l.early, i, i+1)
	}
}

func (c *conn) deliver(s *segment) {
	if s.finishes {
		c.finish()
	}
	for _, f := range s.frames {
		switch {
		case f.message != nil:
			f.message.arrive(c)
		case f.last && c.state != closed:
			c.close()
		case c.state != open:
		case len(f.data) > seam.MaxFrame:
			c.host.tell(seam.Oversized{Conn: c.id})
			c.close()
		default:
			c.host.tell(seam.Received{Conn: c.id, Data: f.data})
		}
	}
}
