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

// The DHT has streams of its own, so its losses do not hold up the core's frames.
const (
	frameLane = iota
	dhtLane
	laneCount
)

// A frame is the core's data, or a DHT message.
type frame struct {
	data    []byte
	message *dhtMessage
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
func (l *lane) next() *segment {
	if len(l.lost) > 0 {
		s := l.lost[0]
		l.lost = slices.Delete(l.lost, 0, 1)
		return s
	}
	if !l.sendable() {
		return nil
	}
	s := &segment{class: l.unsent[0].class, size: streamHeader}
	ended := 0
	for ended < len(l.unsent) && s.size < maxSegment {
		part := min(l.unsent[ended].size-l.cut, maxSegment-s.size)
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

// queueFrame leaves the sending to settle, so that the frames of one round share packets.
func (c *conn) queueFrame(lane int, f frame) {
	l := &c.lanes[lane]
	if lane == frameLane && !l.begun {
		l.begun = true
		f.size += streamPreamble
	}
	l.unsent = append(l.unsent, f)
	c.askForTurn()
}

func (c *conn) askForTurn() {
	if !c.inReady && (c.lanes[frameLane].sendable() || c.lanes[dhtLane].sendable()) {
		c.inReady = true
		c.host.ready = append(c.host.ready, c)
	}
}

// resumeStreams gives the connections a packet each in turn, for as long as the uplink has room.
func (h *Host) resumeStreams() {
	turns := 0
	for ; turns < len(h.ready); turns++ {
		if backlog := h.upFree.sub(h.network.now); backlog > maxStreamBacklog {
			h.uplinkTimer.setAfter(backlog - maxStreamBacklog)
			break
		}
		c := h.ready[turns]
		c.inReady = false
		// The lanes take turns too, by the packet's number.
		for i := range uint64(laneCount) {
			if s := c.lanes[(c.lastNumber+i)%laneCount].next(); s != nil {
				c.sendSegment(s)
				break
			}
		}
		c.askForTurn()
	}
	if turns > 0 {
		h.ready = slices.Delete(h.ready, 0, turns)
	}
}

func (c *conn) sendSegment(s *segment) {
	p := c.newPacket(segmentPacket, s.class, s.size)
	p.segment = s
	for i, f := range s.frames {
		if i > 0 && f.class != s.class {
			p.size -= f.size
			c.host.chargeApart(p, f.class, f.size)
		}
	}
	c.transmit(p)
}

func (c *conn) segmentArrived(s *segment) {
	c.lanes[s.lane].unacked--
	c.askForTurn()
}

func (c *conn) segmentLost(s *segment) {
	c.lanes[s.lane].lost = append(c.lanes[s.lane].lost, s)
	c.askForTurn()
}

func (c *conn) reassemble(s *segment) {
	l := &c.lanes[s.lane]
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
			c.receiveDHT(f.message)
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
