// Package path says which way a link's packets go, and wraps those that pass through relays. It is an engine part, not public
// API. It imports only from internal.
//
// A relay knows each of its peers by a random handle, and nothing of who talks to whom. A packet names the handles of its sender
// and its receiver, so the way back follows from the packet alone.
package path

import (
	"encoding/binary"
	"net/netip"

	"github.com/throng/throng/internal/seam"
)

// The first bytes of relayed packets follow those of a session's.
const (
	toRelay = 9 + iota
	fromRelay
	// LastKind is the highest first byte of any link's packet.
	LastKind = fromRelay
)

const (
	handleSize = 3
	// HeaderSize is what each relay adds to a packet.
	HeaderSize = 1 + 2*handleSize
	// MaxHops lets a peer in a tunnel use another's relay through its own.
	MaxHops = 2
	// MaxHandle is the highest.
	MaxHandle = 1<<(8*handleSize) - 1
)

// A Handle names a peer at one relay. It is never zero.
type Handle uint32

// A Hop is the way through one relay, with the handles of the end that has the path and of the other.
type Hop struct{ Own, Peer Handle }

// A Path can be compared. Its carrier and address lead to its first relay, or else to the peer.
type Path struct {
	Carrier seam.Carrier
	Addr    netip.AddrPort
	hops    [MaxHops]Hop
}

// To is the direct path from the node's socket.
func To(addr netip.AddrPort) Path { return Path{Addr: addr} }

// Hops counts the relays.
func (p Path) Hops() (count int) {
	for count < MaxHops && p.hops[count] != (Hop{}) {
		count++
	}
	return count
}

// Direct reports whether the peer itself sends from the path's address.
func (p Path) Direct() bool { return p.Carrier == seam.Socket && p.hops[0] == Hop{} }

// Through extends the path to a relay. It reports false if that would be too long, or the hop is no good.
func (p Path) Through(hop Hop) (Path, bool) {
	count := p.Hops()
	if count == MaxHops || min(hop.Own, hop.Peer) == 0 || max(hop.Own, hop.Peer) > MaxHandle {
		return p, false
	}
	p.hops[count] = hop
	return p, true
}

// Relay undoes Through.
func (p Path) Relay() Path {
	p.hops[max(p.Hops()-1, 0)] = Hop{}
	return p
}

// Name returns bytes that no other path has.
func (p Path) Name() []byte {
	name, _ := p.Addr.AppendBinary(binary.BigEndian.AppendUint32(nil, uint32(p.Carrier))) // It cannot fail.
	for _, hop := range p.hops {
		name = appendHeader(name, toRelay, hop)
	}
	return name
}

// Wrap returns a copy of a packet as it leaves along the path.
func (p Path) Wrap(packet []byte) []byte { return append(p.headers(len(packet)), packet...) }

// Pass is Wrap for a relay, which passes a packet on to the peer at the end of the path. The hop is the sender's.
func (p Path) Pass(hop Hop, packet []byte) []byte {
	return append(appendHeader(p.headers(HeaderSize+len(packet)), fromRelay, Hop{hop.Peer, hop.Own}), packet...)
}

func (p Path) headers(room int) []byte {
	hops := p.hops[:p.Hops()]
	out := make([]byte, 0, len(hops)*HeaderSize+room)
	for _, hop := range hops {
		out = appendHeader(out, toRelay, hop)
	}
	return out
}

// Unwrap returns the path by which a packet has come, and what it has brought. That is empty if the wrapping is no good.
func Unwrap(in seam.Received) (Path, []byte) {
	from, packet := Path{Carrier: in.Carrier, Addr: in.From}, in.Data
	for len(packet) > 0 && packet[0] == fromRelay {
		var hop Hop
		var ok bool
		hop, packet = cutHeader(packet)
		if from, ok = from.Through(hop); !ok {
			return from, nil
		}
	}
	return from, packet
}

// Passing reports whether a packet is to be relayed. If so it returns the sender's hop, and what is to be passed on.
func Passing(packet []byte) (hop Hop, inner []byte, ok bool) {
	if len(packet) <= HeaderSize || packet[0] != toRelay {
		return hop, nil, false
	}
	hop, inner = cutHeader(packet)
	return hop, inner, true
}

func appendHeader(out []byte, kind byte, hop Hop) []byte {
	return append(out, kind, byte(hop.Own>>16), byte(hop.Own>>8), byte(hop.Own), byte(hop.Peer>>16), byte(hop.Peer>>8), byte(hop.Peer))
}

func cutHeader(packet []byte) (Hop, []byte) {
	if len(packet) < HeaderSize {
		return Hop{}, nil
	}
	return Hop{Handle(binary.BigEndian.Uint32(packet) & MaxHandle), Handle(binary.BigEndian.Uint32(packet[handleSize:]) & MaxHandle)}, packet[HeaderSize:]
}
