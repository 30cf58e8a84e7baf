package virtual

import (
	"net/netip"

	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes, as quic-go writes them over IPv4.
const (
	udpOverhead = 20 + 8
	// quicOverhead is a short header (flags, connection id, packet number) and the AEAD tag.
	quicOverhead   = 1 + 4 + 2 + 16
	packetOverhead = udpOverhead + quicOverhead
	// maxPacket never grows, as the real driver sends no MTU probes.
	maxPacket = udpOverhead + 1200
	// ackFrame has one range and the ECN counts.
	ackFrame = 11
	// streamHeader is a STREAM frame's type, stream id and offset.
	streamHeader = 5
	pingFrame    = 1
	closeFrame   = 4
	// resetSize is also the size that a packet must pass to be answered with a reset.
	resetSize = udpOverhead + 42
)

// probePort stands for the fresh socket that a probe leaves from.
const probePort = 50000

type packetKind uint8

const (
	datagramPacket packetKind = iota
	segmentPacket
	pingPacket
	ackPacket
	closePacket // A close or a stateless reset, which have the same effect.
	initialPacket
	replyPacket
	probePacket
	httpPacket
)

// A packet belongs to the network from transmit until it is recycled.
type packet struct {
	network             *Network
	kind                packetKind
	class               seam.Class
	refusal             bool // Of a dial.
	waited              bool // In the queue of the downlink.
	tcp                 bool
	fresh               bool                 // It is a probe from a socket of its own, on the machine that source is on.
	carried             bool                 // Its sender sends it for others, whatever its class.
	size                int                  // At the IP level.
	charged             int                  // The part of size that the carrier has been paid for, or is not to be.
	apart               [seam.Classes]uint16 // The parts of size that count under other classes.
	source, destination *socket
	from, to            *conn
	sentAt              instant

	number   uint64 // Zero if it asks for no acknowledgement.
	ack      acknowledgement
	data     []byte
	segment  *segment
	dial     *dial
	exchange *exchange
	label    tcpLabel
}

func (n *Network) newPacket() *packet {
	last := len(n.sparePackets) - 1
	if last < 0 {
		return &packet{network: n}
	}
	p := n.sparePackets[last]
	n.sparePackets = n.sparePackets[:last]
	return p
}

func (n *Network) recycle(p *packet) {
	*p = packet{network: n}
	n.sparePackets = append(n.sparePackets, p)
}

// packetTo starts a packet that belongs to no connection.
func (h *Host) packetTo(destination *socket, kind packetKind, size int) *packet {
	p := h.network.newPacket()
	p.kind, p.class, p.size = kind, seam.Links, size
	p.source, p.destination = h.socket, destination
	return p
}

func (h *Host) probe(out seam.Probe) {
	p := h.packetTo(h.network.socketAt(out.To), probePacket, udpOverhead+len(out.Data))
	p.data, p.fresh = out.Data, out.From == seam.FreshSocket
	h.transmit(p)
}

func (h *Host) receive(p *packet) {
	switch p.kind {
	case initialPacket:
		h.answerDial(p)
	case replyPacket:
		p.dial.replied(h, p)
	case probePacket:
		from := p.source.addr
		if p.fresh {
			from = netip.AddrPortFrom(from.Addr(), probePort)
		}
		h.tell(seam.Probed{From: from, Data: p.data})
	case httpPacket:
		p.exchange.receive(h, p)
	default:
		// Connections do not migrate, so one whose path has changed at a router hears nothing.
		if c := p.to; c.host != h || c.state == closed {
			h.refuse(p)
		} else if p.source == c.remote && p.destination == c.local {
			c.receive(p)
		}
	}
}

// refuse answers a packet for a connection that the host does not have.
func (h *Host) refuse(p *packet) {
	justClosed := p.to.host == h && h.Now() < p.to.closedAt.Add(closeRepeatPeriod)
	if p.number == 0 || p.size <= resetSize && !justClosed && !p.tcp {
		return
	}
	reset := h.packetTo(p.source, closePacket, resetSize)
	reset.source, reset.to, reset.tcp = p.destination, p.from, p.tcp
	h.transmit(reset)
}
