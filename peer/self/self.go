// Package self holds what all the parts of one node's core share.
//
// It is an engine part, not public API. It imports only contact, ticket and internal.
package self

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"net/netip"

	"github.com/flynn/noise"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/ticket"
)

// Settings is who a node is and what it was told.
type Settings struct {
	WorldName   string
	GameVersion string
	// Compatible says which other versions the node plays with. Nil: none.
	Compatible func(version string) bool
	Key        ed25519.PrivateKey
	// CellSize is zero until it is learnt from the world.
	CellSize float64
	Public   scope.Ranges
	Web      contact.Web
	Entropy  [32]byte
	Verify   contact.Verify
	Log      *slog.Logger
	// Ciphers is nil outside the simulator.
	Ciphers func(static *ecdh.PrivateKey) noise.CipherSuite
	// Access is nil in an open world.
	Access *ticket.AccessControl
}

// A Node is the local peer.
type Node struct {
	Settings
	World       ident.WorldID
	Peer        ident.PeerID
	Incarnation ident.Incarnation
	// Contact and Serving are what the node tells others about itself.
	Contact *contact.Contact
	Serving bool
	// Local is the addresses of the node's socket. While it is Tunnelled, its packets leave from elsewhere.
	Local     []netip.AddrPort
	Tunnelled bool

	Contacts *contact.Checker
	Random   *rand.Rand
	Out      seam.Outbox
	Counters inspect.Counters
	// Offences counts the calls of Reject, and Offender is whom the last one blamed.
	Offences uint64
	Offender ident.PeerID
}

// New starts an incarnation, with no address yet.
func New(settings Settings) *Node {
	n := &Node{
		Settings: settings,
		World:    ident.WorldOf(settings.WorldName, nil),
		Peer:     ident.PeerOf(settings.Key),
		Random:   rand.New(rand.NewChaCha8(settings.Entropy)),
	}
	// Sessions' keys come from it, and the generator forgets its past.
	n.Entropy = [32]byte{}
	if n.Access != nil {
		n.World = n.Access.World()
	}
	n.Incarnation = ident.Incarnation(n.Random.Uint64())
	n.Contacts = contact.NewChecker(n.World, n.Verify)
	n.Contact = contact.Sign(n.World, n.Key, n.Incarnation, 0, contact.Addressing{})
	return n
}

// Seed draws the start of another generator.
func (n *Node) Seed() (seed [32]byte) {
	for i := 0; i < len(seed); i += 8 {
		binary.LittleEndian.PutUint64(seed[i:], n.Random.Uint64())
	}
	return seed
}

// Advertise replaces the node's contact.
func (n *Node) Advertise(where contact.Addressing) {
	n.Contact = contact.Sign(n.World, n.Key, n.Incarnation, n.Contact.Sequence+1, where)
}

// Reject counts a message that was dropped for a fault of its sender's.
func (n *Node) Reject(from ident.PeerID, why string) {
	n.Offences, n.Offender = n.Offences+1, from
	n.Decline(from, why)
}

// Decline counts a message that was dropped for want of room, which others may have filled.
func (n *Node) Decline(from ident.PeerID, why string) {
	n.Counters.Rejected++
	n.Log.Debug("message rejected", "peer", from, "why", why)
}
