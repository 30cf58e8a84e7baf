package virtual

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes on a tunnel's WebSocket.
const (
	// parcelHeader is a packet's length, and the address at the far end.
	parcelHeader = 9
	// A client masks what it writes.
	clientWriteHeader, serverWriteHeader = 6, 4
)

var (
	clientLegFraming = &framing{packet: tcpOverhead, header: clientWriteHeader, segment: tcpSegment, tcp: true}
	serverLegFraming = &framing{packet: tcpOverhead, header: serverWriteHeader, segment: tcpSegment, tcp: true, carried: true}
)

// A legOwner is one end of a tunnel. Its leg is a conn that stands for the TCP connection between
// the two, and that no core hears of.
type legOwner interface {
	// unwrap takes a packet that has come over the leg, or nil for a heartbeat.
	unwrap(p *packet)
	legEnded()
}

// A parcel is a whole UDP packet on a leg, or a heartbeat.
type parcel struct {
	packet   *packet
	queuedAt instant
}

func (h *Host) newLeg(owner legOwner, framing *framing, remote *socket) *conn {
	c := h.newConn(h.peer, h.socket, remote)
	c.owner, c.framing, c.gathering = owner, framing, &gathering{pause: h.newTimer(c.writeGathered)}
	c.lanes[frameLane].begun = true
	return c
}

func (c *conn) openLeg(roundTrip time.Duration) {
	c.state = open
	c.roundTrip.start(roundTrip)
	c.idle.setAfter(seam.ConnIdleTimeout)
}

// wrap takes over a packet. A server's carrier is paid for it here, and segments add the rest.
func (c *conn) wrap(p *packet) {
	size := p.size - udpOverhead + parcelHeader
	if c.framing.carried {
		c.host.carrier.spend(size - p.charged)
	}
	if c.legIsFull() {
		c.host.network.recycle(p)
		return
	}
	p.charged, p.apart, p.carried, p.waited = 0, [seam.Classes]uint16{}, false, false
	g := c.gathering
	g.parcels = append(g.parcels, frame{message: &parcel{p, c.host.network.now}, size: size, class: p.class})
	if !g.pause.running() {
		g.pause.setAfter(0) // Those of this instant still go together.
	}
}

// A gathering is the parcels that wait for a leg's next write.
type gathering struct {
	parcels []frame
	pause   timer
}

func (c *conn) writeGathered() {
	g := c.gathering
	if len(g.parcels) == 0 || c.state != open {
		return
	}
	for _, f := range g.parcels {
		c.queueFrame(frameLane, f)
	}
	g.parcels = nil
	g.pause.setAfter(seam.TunnelGather)
}

func (c *conn) legIsFull() bool {
	unsent := c.lanes[frameLane].unsent
	return len(unsent) >= maxQueuedPackets ||
		len(unsent) > 0 && c.host.network.now.sub(unsent[0].message.(*parcel).queuedAt) > maxPacketAge
}

func (m *parcel) arrive(c *conn) {
	if c.state == open {
		c.owner.unwrap(m.packet)
	}
}
