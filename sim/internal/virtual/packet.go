package virtual

import (
	"net/netip"
	"sync"

	"github.com/throng/throng/internal/seam"
)

// udpOverhead is the headers of IPv4 and UDP.
const udpOverhead = 20 + 8

// A packet is a core's, the DHT's or TCP's. It belongs to the network from when it is offered until it is recycled.
type packet struct {
	source, destination *socket
	size                int // At the IP level.
	class               seam.Class
	waited              bool // In the queue of the downlink.
	fresh               bool // It is a probe from a socket of its own, on the machine that source is on.

	data []byte // A core's.

	// arrive is what a packet of the DHT does at the host that it reaches. It is nil in one that only costs bytes.
	arrive func(at *Host, from *socket)

	tcp     *tcpConn // The end that sent it.
	segment *segment // Nil in a bare ACK.
	seen    uint64   // How many segments that end had received.
	urgent  bool     // Its segment is a repeat or the only one under way, so the sender is waiting to hear.
	reset   bool     // It goes back to tcp, from a host that does not know the connection.
}

var sparePackets = sync.Pool{New: func() any { return new(packet) }}

func newPacket() *packet { return sparePackets.Get().(*packet) }

func (p *packet) recycle() {
	*p = packet{}
	sparePackets.Put(p)
}

func (h *Host) packetTo(destination *socket, class seam.Class, size int) *packet {
	p := newPacket()
	p.source, p.destination, p.class, p.size = h.socket, destination, class, size
	return p
}

// counted is false for the packets of another program on the machine, which neither meet the gate nor count as traffic.
func (p *packet) counted() bool { return p.tcp == nil || !p.tcp.foreign }

func (h *Host) send(out seam.Send) {
	if out.Carrier == seam.Socket {
		h.sendUDP(out.To, out.Data, out.Class, false)
	} else if t := h.tunnels[out.Carrier]; t != nil {
		t.push(out.Data, out.Class)
	}
}

func (h *Host) sendUDP(to netip.AddrPort, data []byte, class seam.Class, fresh bool) {
	p := h.packetTo(h.network.socketAt(to), class, udpOverhead+len(data))
	p.data, p.fresh = data, fresh
	h.offer(p)
}

func (h *Host) receive(p *packet) {
	switch {
	case p.tcp != nil:
		h.receiveTCP(p)
	case p.arrive != nil:
		p.arrive(h, p.source)
	case len(p.data) > 0 && len(p.data) <= seam.MaxPacket && p.data[0] < seam.FirstQUICByte:
		from := p.source.addr
		if p.fresh {
			from = netip.AddrPortFrom(from.Addr(), probePort)
		}
		h.tell(seam.Received{From: from, Data: p.data})
	}
}
