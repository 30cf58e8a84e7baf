package transport

import (
	"math"
	"net/netip"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/endpoint"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

const (
	// PacketOverhead is about what the wire adds to a datagram: the headers of IP and UDP, the seal and the acknowledgement.
	PacketOverhead = ipv4Headers + session.DataOverhead + 8

	ipv4Headers, ipv6Headers = 28, 48
)

// A Kind is what a Pacer tells traffic apart by. An earlier one is more pressing.
type Kind uint8

// The kinds.
const (
	Poses      Kind = iota
	Messages        // The node's own spawns, properties, events, messages and chat.
	Service         // Dials, interest management and the overlay.
	Relaying        // The packets of others' links. They are dropped, and never wait.
	Forwarding      // The updates that it passes on for others.
	// Upkeep is acknowledgements, pings and the answers to dials. It never waits, so its number is that of the kinds that do.
	Upkeep
)

var (
	lanesOf = [Upkeep]reliable.LaneSet{
		Messages: reliable.State.Set() | reliable.Messages.Set(), Service: reliable.Control.Set(), Forwarding: reliable.Bulk.Set(),
	}
	laneKinds = [...]Kind{Messages, Service, Forwarding}
)

// A Pacer decides when links dial and send.
type Pacer interface {
	// Free returns the bytes of a kind that may go at once. There are none while links wait in line with that kind.
	Free(now seam.Time, kind Kind) int
	// Offer says that a link has something of a kind to send. The pacer calls TakeTurn, at once and then for as
	// long as that asks for another.
	Offer(now seam.Time, link *Link, kind Kind)
	// Sent charges wire bytes.
	Sent(now seam.Time, kind Kind, class seam.Class, bytes int)
	// MostWaiting is the bytes that may wait on one link, for the last of them to leave in time.
	MostWaiting() int
	// Measured tells what an acknowledgement has shown of the way out.
	Measured(now seam.Time, link *Link, sample reliable.Sample)
}

// Pace has all that is dialled or sent wait for its turn.
func (ls *Links) Pace(pacer Pacer) { ls.pacer = pacer }

func (ls *Links) free(now seam.Time, kind Kind) bool {
	return ls.pacer == nil || ls.pacer.Free(now, kind) > 0
}

func kindOf(class seam.Class) Kind {
	switch class {
	case seam.Updates, seam.Chat:
		return Messages
	case seam.Forwarding:
		return Forwarding
	}
	return Service
}

func wireSize(addr netip.AddrPort, data []byte) int {
	if addr.Addr().Is6() {
		return len(data) + ipv6Headers
	}
	return len(data) + ipv4Headers
}

// write lets all the kinds that have room share a packet with the poses, and offers the rest.
func (ls *Links) write(now seam.Time, link *Link) {
	link.releaseHeld()
	link.wire.Relax(ls.Clean())
	link.datagrams.dropStale(now)
	var shared reliable.LaneSet
	for _, kind := range laneKinds {
		if link.waits(kind) && link.inLine&(1<<kind) == 0 && ls.free(now, kind) && link.Allowed(now, kind) > 0 {
			if shared |= lanesOf[kind]; link.posts(kind) {
				link.writePosted(now, MaxPayload/2)
			}
		}
	}
	if link.writePoses(now); shared != 0 {
		link.send(now, shared, 1)
	}
	for _, kind := range laneKinds {
		switch {
		case !link.waits(kind):
		case ls.pacer == nil:
			link.TakeTurn(now, kind, math.MaxInt)
		case link.inLine&(1<<kind) == 0:
			ls.pacer.Offer(now, link, kind)
		}
	}
}

func (l *Link) posts(kind Kind) bool {
	return len(l.datagrams.posted) > 0 && kindOf(l.datagrams.posted[0].class) == kind
}

func (l *Link) waits(kind Kind) bool {
	return l.Open() && (l.posts(kind) || l.wire.Ready()&lanesOf[kind] != 0)
}

// TakeTurn sends about so many bytes, as far as the peer's allowance goes, and reports whether more of that kind waits.
// With any room at all it sends a packet's worth.
func (l *Link) TakeTurn(now seam.Time, kind Kind, room int) (again bool) {
	l.datagrams.dropStale(now)
	if room = min(room, l.Allowed(now, kind)); room > 0 && l.waits(kind) {
		if l.posts(kind) && l.wire.Ready()&lanesOf[kind] != 0 {
			l.writePosted(now, room/2+1)
		} else if l.posts(kind) {
			l.writePosted(now, room)
		}
		l.send(now, lanesOf[kind], room)
	}
	again = l.waits(kind)
	if l.inLine &^= 1 << kind; again {
		l.inLine |= 1 << kind
	} else if len(l.datagrams.posted) > 0 {
		l.markBusy() // The next is of another kind.
	}
	return again
}

func (l *Link) send(now seam.Time, lanes reliable.LaneSet, room int) {
	l.wire.Hold(reliable.AllLanes &^ lanes)
	for room > 0 {
		packet, ok := l.wire.Next(now)
		if !ok {
			break
		}
		room -= l.owner.emit(now, packet)
	}
	l.wire.Hold(reliable.AllLanes)
}

// Way says whether the link's packets pass a third peer or the peer's own tunnel, and whether they leave through the node's.
func (l *Link) Way() (detour, tunnel bool) {
	to := l.wire.Path()
	return to.Hops() > 0 || to.Carrier > seam.OwnTunnel, to.Carrier == seam.OwnTunnel
}

// HoldsUpdate reports whether updates of the node's own wait for their turn.
func (l *Link) HoldsUpdate() bool { return l.wire.Ready()&reliable.State.Set() != 0 }

// emit hands a packet to the driver, and returns what it costs.
func (ls *Links) emit(now seam.Time, packet endpoint.Packet) int {
	kind, class := Upkeep, seam.Links
	var link *Link
	if packet.Link != nil {
		link = linkOf(packet.Link)
	}
	switch {
	case link == nil:
	case packet.Content == reliable.Datagrams:
		kind, class = link.datagrams.kind, link.classes[packet.Content]
	case packet.Content != reliable.Nothing:
		kind, class = kindOf(link.classes[packet.Content]), link.classes[packet.Content]
	case !link.greeted:
		kind = Service
	}
	size := ls.transmit(now, kind, class, packet.To, packet.To.Wrap(packet.Data))
	if link != nil {
		link.allowance.spend(kind, size)
	}
	return size
}

func (ls *Links) transmit(now seam.Time, kind Kind, class seam.Class, to path.Path, data []byte) int {
	size := wireSize(to.Addr, data)
	if to.Carrier == seam.Socket && ls.node.Tunnelled {
		return size
	}
	if ls.node.Out.Push(seam.Send{Carrier: to.Carrier, To: to.Addr, Data: data, Class: class}); ls.pacer != nil {
		ls.pacer.Sent(now, kind, class, size)
	}
	return size
}
