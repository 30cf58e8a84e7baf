package facade

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/inspect"
)

// A NAT is the kind of thing that stands between a node and the rest of its world. Every kind can play.
type NAT uint8

// The kinds of NAT. Telling them apart takes up to 7 s after joining. A RelayOnly node does not try.
const (
	NATUnknown     = NAT(inspect.NATUnknown)
	NoNAT          = NAT(inspect.NoNAT)          // The node has an address of its own, where anyone can dial it.
	Firewall       = NAT(inspect.Firewall)       // It has an address of its own, but only replies come in.
	FullCone       = NAT(inspect.FullCone)       // A router passes in whatever comes, as with a forwarded port.
	PortRestricted = NAT(inspect.PortRestricted) // A router passes in only replies.
	Symmetric      = NAT(inspect.Symmetric)      // Such a router also takes another port for each destination.
	NoUDP          = NAT(inspect.NoUDP)          // Only TCP gets to the world, perhaps only through a proxy.
)

func (n NAT) String() string {
	return nameOf(n, "unknown", "public", "firewall", "full cone", "port-restricted", "symmetric", "no UDP")
}

// MarshalText gives the name, so that a report in JSON can be read.
func (n NAT) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// Connectivity is how a node is joined to its world, for a game's network screen or a bug report.
type Connectivity struct {
	NAT NAT
	// Addr is where other peers see the node. It is not valid until one has said so, or in a tunnel.
	Addr netip.AddrPort
	// PortMapped says that the router has granted Config.PortMapping, and that it works.
	PortMapped bool
	// Relays pass on calls from those who cannot dial the node.
	Relays []PeerID
	// Tunnel names the seed or peer that carries all the node's traffic, if one does.
	Tunnel string
	// Relaying says that the node offers to carry for others.
	Relaying bool
}

// Connectivity returns what the node has found out about its network.
func (n *Node) Connectivity() Connectivity {
	found := n.connectivity()
	return Connectivity{
		NAT: NAT(found.NAT), Addr: found.Outside, PortMapped: found.PortMapped, Relays: peersOf(found.Relays), Tunnel: found.Tunnel, Relaying: found.Relaying,
	}
}

func (n *Node) connectivity() inspect.Connectivity {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.engine.Connectivity()
}

// A Path is the way that a link takes. Each is encrypted from end to end.
type Path uint8

// The paths.
const (
	Direct    Path = iota
	Relayed        // Through a third peer, and through this node's tunnel too if it has one.
	Tunnelled      // Through this node's tunnel, to a peer that can be dialled.
)

func (p Path) String() string { return nameOf(p, "direct", "relayed", "tunnelled") }

// MarshalText gives the name.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// A Link is an open connection to a peer.
type Link struct {
	Peer PeerID
	Path Path
	// Addr is where the peer's packets come from, unless the link is Relayed. Relay is set only if it is.
	Addr  netip.AddrPort
	Relay PeerID `json:",omitzero"`
	// RoundTrip is the lowest of late, to the millisecond.
	RoundTrip time.Duration
	// Loss is the share of the last 200 or so packets that were lost on their way to the peer, from 0 to 1.
	Loss float64
	// Queued is the bytes of reliable messages that wait for upstream, or for room in the peer's downstream.
	Queued int
}

// Links returns the node's open links: to the owners of its replicas, and to the peers that help it find them.
func (n *Node) Links() []Link {
	n.mu.Lock()
	open, tunnelled := n.engine.Links()
	n.mu.Unlock()
	links := make([]Link, len(open))
	for i, l := range open {
		links[i] = Link{Peer: PeerID(l.Peer), Addr: l.Remote, Relay: PeerID(l.Relay), RoundTrip: l.RoundTrip, Loss: l.Loss, Queued: l.Queued}
		if l.Relayed {
			links[i].Path = Relayed
		} else if tunnelled {
			links[i].Path = Tunnelled
		}
	}
	return links
}

func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) >= len(names) {
		return "invalid"
	}
	return names[value]
}
