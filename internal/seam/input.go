package seam

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/ident"
)

// An Input tells a core what has happened. The core may keep the slices in it, and never writes
// to them.
type Input interface{ input() }

// Listening gives the addresses of the node's socket, best first. It is the first input, and
// comes again whenever they change.
type Listening struct{ Addrs []netip.AddrPort }

// Connected reports an authenticated connection, whoever opened it and why: a Dial, a Circuit, a
// lookup or the other peer. Two peers may have several.
type Connected struct {
	Conn      ConnID
	Peer      ident.PeerID
	Remote    netip.AddrPort
	Dialed    bool          // This end opened it.
	Datagrams bool          // It carries datagrams as well as frames.
	RoundTrip time.Duration // As the handshake measured it. Zero if it did not.
	// Via is the connection to the relay if this one is a circuit, which has no Remote and no
	// datagrams, and is Disconnected when Via ends.
	Via ConnID
}

// DialFailed ends a Dial that gave no connection.
type DialFailed struct {
	Peer ident.PeerID
	Err  error
}

// Disconnected is the last input of a connection that the core did not hang up. It follows every
// frame that the other end flushed.
type Disconnected struct{ Conn ConnID }

// Received carries what one Send sent.
type Received struct {
	Conn     ConnID
	Data     []byte
	Datagram bool
}

// Lost says that the connection has given up a packet for lost, soon after a datagram was sent.
// It is a hint that spares the core acknowledgements of its own: it may be missing or wrong.
type Lost struct{ Conn ConnID }

// Oversized says that a peer announced a frame over MaxFrame. Disconnected follows.
type Oversized struct{ Conn ConnID }

// Found ends a Lookup. Peers holds those closest to the key that answered, so each has been
// Connected and admitted. It never holds this node.
type Found struct {
	Key   ident.Key
	Peers []ident.PeerID
	Bytes int // Of the requests and answers, without the handshakes.
}

// Fetched ends a Fetch.
type Fetched struct {
	Seed string
	// Body is the peer list, unless the seed was a multiaddr.
	Body []byte
	// Peer is set only if the seed was a multiaddr.
	Peer ident.PeerID
	// Fresh says that the list is a running node's own, and no copy.
	Fresh bool
	// Addrs is where a node or a multiaddr was found, if that is known. A seed behind a cloud's NAT
	// does not know that address, so its list lacks it.
	Addrs []netip.AddrPort
	Err   error
}

// Probed carries a packet that came outside any connection, to the node's socket.
type Probed struct {
	From netip.AddrPort
	Data []byte
}

// Mapped gives the outside address that the router forwards to the node's socket, where the node was
// told to ask for one. It is the zero address when the mapping has been lost.
type Mapped struct{ Addr netip.AddrPort }

// Nearby names a peer that has announced itself on the LAN as one of this world, where the node was
// told to look. Nothing in it has been checked, and it may come again.
type Nearby struct {
	Peer  ident.PeerID
	Addrs []netip.AddrPort
}

func (Listening) input()    {}
func (Connected) input()    {}
func (DialFailed) input()   {}
func (Disconnected) input() {}
func (Received) input()     {}
func (Lost) input()         {}
func (Oversized) input()    {}
func (Found) input()        {}
func (Fetched) input()      {}
func (Probed) input()       {}
func (Mapped) input()       {}
func (Nearby) input()       {}
