// Package contact signs and checks the records that say where a peer can be dialled.
//
// It is an engine part, not public API. It imports only proto and internal.
package contact

import (
	"crypto/ed25519"
	"net/netip"
	"slices"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
)

// A Contact has a good signature, and never changes.
type Contact struct {
	Peer        ident.PeerID
	Incarnation ident.Incarnation
	Sequence    uint64
	Addressing
	// Signed is the contact as it travels.
	Signed []byte
}

// Sign makes a node's own contact.
func Sign(world ident.WorldID, key ed25519.PrivateKey, incarnation ident.Incarnation, sequence uint64, where Addressing) *Contact {
	where.Addrs = where.Addrs[:min(len(where.Addrs), limits.Addrs)]
	c := &Contact{Peer: ident.PeerOf(key), Incarnation: incarnation, Sequence: sequence, Addressing: where}
	message := &proto.Contact{Key: c.Peer[:], Incarnation: uint64(incarnation), Sequence: sequence}
	where.encode(message)
	body := proto.Encode(message)
	c.Signed = append(ed25519.Sign(key, proto.ContactTranscript(world, body)), body...)
	return c
}

// Signed is a contact as it travels, unchecked. Equal ones share their memory. The zero value is empty.
type Signed struct{ bytes unique.Handle[string] }

// Share returns the Signed with some bytes.
func Share(signed []byte) Signed { return Signed{unique.Make(string(signed))} }

// Bytes returns a copy.
func (s Signed) Bytes() []byte {
	if s == (Signed{}) {
		return nil
	}
	return []byte(s.bytes.Value())
}

// Supersedes reports whether c is a later contact of old's incarnation. Incarnations themselves have no order.
func (c *Contact) Supersedes(old *Contact) bool {
	return c.Incarnation == old.Incarnation && c.Sequence > old.Sequence
}

// Replaces reports whether c is the better one to call: a later contact, or that of another incarnation, which may be a restart.
func (c *Contact) Replaces(old *Contact) bool {
	return c.Incarnation != old.Incarnation || c.Supersedes(old)
}

// Among reports whether a peer is one of some contacts.
func Among(contacts []*Contact, peer ident.PeerID) bool {
	return slices.ContainsFunc(contacts, func(c *Contact) bool { return c.Peer == peer })
}

// MaxAddr is the size of the longest wire form of an address.
const MaxAddr = 16 + 2

// EncodeAddr is the wire form of an address.
func EncodeAddr(addr netip.AddrPort) []byte {
	b, _ := netip.AddrPortFrom(addr.Addr().Unmap().WithZone(""), addr.Port()).MarshalBinary()
	return b
}

// DecodeAddr reports false unless b names one port of one host.
func DecodeAddr(b []byte) (netip.AddrPort, bool) {
	var addr netip.AddrPort
	if len(b) != 4+2 && len(b) != MaxAddr || addr.UnmarshalBinary(b) != nil {
		return addr, false
	}
	ip := addr.Addr()
	return addr, addr.Port() != 0 && !ip.Is4In6() && (ip.IsGlobalUnicast() || ip.IsLoopback() || ip.IsLinkLocalUnicast())
}

// Unverified is what a signed contact says, if its signature is good.
type Unverified struct {
	Peer        ident.PeerID
	Incarnation ident.Incarnation
	Reach       Reach
}

// Peek reads a signed contact without checking it or keeping anything.
func Peek(signed []byte) (Unverified, bool) {
	var message proto.Contact
	if len(signed) <= ed25519.SignatureSize || len(signed) > limits.Contact || !proto.Decode(signed[ed25519.SignatureSize:], &message) {
		return Unverified{}, false
	}
	peer, ok := ident.PeerFromBytes(message.GetKey())
	return Unverified{peer, ident.Incarnation(message.GetIncarnation()), reachOf(&message)}, ok && peer != ident.PeerID{}
}

// Claimed is a quicker Peek, for a contact that has its key first, as all that Sign makes do.
func Claimed(signed []byte) (ident.PeerID, bool) {
	const keyAt = ed25519.SignatureSize + 2
	if len(signed) < keyAt+len(ident.PeerID{}) {
		return ident.PeerID{}, false
	}
	return ident.PeerID(signed[keyAt:]), true
}
