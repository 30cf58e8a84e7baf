package contact

import (
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
)

// A Reach says what comes of dialling a peer's addresses unasked.
type Reach uint8

// The reaches, as they are numbered on the wire.
const (
	Open      Reach = iota // It gets through, as far as the peer knows.
	Filtered               // It does once the peer has sent a packet to the dialler.
	Symmetric              // Only from the peer's LAN: its router gives it another port for each destination.
)

// Web says what a peer has to do with web pages.
type Web uint8

// They are numbered as on the wire.
const (
	NoPages    Web = iota
	TakesPages     // It takes their data channels on its UDP port.
	Page           // It is one, so it can dial only those who take pages, and nobody can dial it.
)

// Addressing is the part of a contact that says how to get to its peer.
type Addressing struct {
	// Addrs starts with the address that the peer is seen at from outside, if that is not its own.
	Addrs  []netip.AddrPort
	Reach  Reach
	Relays []Relay
	Web    Web
}

// A Relay is a peer through which another can be reached.
type Relay struct {
	Peer  ident.PeerID
	Addrs []netip.AddrPort
}

// At is the addressing of a peer that can simply be dialled.
func At(addrs ...netip.AddrPort) Addressing { return Addressing{Addrs: addrs} }

// MayDial reports whether a peer's packets mean anything to another, once they get there.
func (w Web) MayDial(other Web) bool { return other != Page && (w != Page || other == TakesPages) }

// SameAddrs reports whether the two differ at most in their relays.
func (w Addressing) SameAddrs(other Addressing) bool {
	return w.Reach == other.Reach && w.Web == other.Web && slices.Equal(w.Addrs, other.Addrs)
}

// Equal reports whether the two say the same.
func (w Addressing) Equal(other Addressing) bool {
	return w.SameAddrs(other) && slices.EqualFunc(w.Relays, other.Relays, func(a, b Relay) bool {
		return a.Peer == b.Peer && slices.Equal(a.Addrs, b.Addrs)
	})
}

// Outdates reports whether there is a way to the peer now, and one who knows only where it was would not find it.
func (w Addressing) Outdates(old Addressing) bool {
	for _, relay := range w.Relays {
		if slices.ContainsFunc(old.Relays, func(r Relay) bool { return r.Peer == relay.Peer }) {
			return false
		}
	}
	if w.Reach != Open || len(w.Addrs) == 0 {
		return len(w.Relays) > 0
	}
	return old.Reach != Open && len(old.Relays) > 0 || !slices.Contains(old.Addrs, w.Addrs[0])
}

func (w Addressing) encode(into *proto.Contact) {
	into.Addrs, into.Reach = encodeAddrs(w.Addrs), proto.Reach(w.Reach)
	into.Web = proto.Web(w.Web)
	for _, relay := range w.Relays {
		into.Relays = append(into.Relays, &proto.Relay{Key: relay.Peer[:], Addrs: encodeAddrs(relay.Addrs)})
	}
}

// decodeAddressing leaves out what a later version may list and this one cannot use.
func decodeAddressing(message *proto.Contact) (Addressing, bool) {
	w := Addressing{Addrs: DecodeAddrs(message.GetAddrs()), Reach: reachOf(message)}
	if web := message.GetWeb(); web == proto.Web_WEB_HOST || web == proto.Web_WEB_PAGE {
		w.Web = Web(web)
	}
	for _, relay := range message.GetRelays() {
		peer, ok := ident.PeerFromBytes(relay.GetKey())
		if !ok || len(relay.GetAddrs()) > limits.RelayAddrs {
			return w, false
		}
		w.Relays = append(w.Relays, Relay{Peer: peer, Addrs: DecodeAddrs(relay.GetAddrs())})
	}
	return w, len(message.GetAddrs()) <= limits.Addrs && len(w.Relays) <= limits.Relays
}

// reachOf takes one that is not known to promise nothing.
func reachOf(message *proto.Contact) Reach {
	return Reach(min(uint32(message.GetReach()), uint32(Symmetric)))
}

func encodeAddrs(addrs []netip.AddrPort) (encoded [][]byte) {
	for _, addr := range addrs {
		encoded = append(encoded, EncodeAddr(addr))
	}
	return encoded
}

// DecodeAddrs leaves out those that are no good.
func DecodeAddrs(encoded [][]byte) (addrs []netip.AddrPort) {
	for _, b := range encoded {
		if addr, ok := DecodeAddr(b); ok {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}
