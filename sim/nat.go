package sim

import "github.com/throng/throng/sim/internal/virtual"

// A NAT is a kind of router between a node and the network. A node behind one listens on a private
// address, and others see the router's.
type NAT uint8

// The kinds of NAT.
const (
	// Public is no router at all.
	Public = NAT(virtual.Public)
	// FullCone keeps one outside port, and anyone may send to it.
	FullCone = NAT(virtual.FullCone)
	// PortRestricted keeps one outside port, and lets in only what comes from an address and port that
	// the node has sent to in the last 30 s.
	PortRestricted = NAT(virtual.PortRestricted)
	// Symmetric filters in the same way, and takes another outside port for each destination.
	Symmetric = NAT(virtual.Symmetric)
	// NoUDP passes only the TCP connections that the node opens.
	NoUDP = NAT(virtual.NoUDP)
	// ProxyOnly passes only TCP to the founder of a world, which stands for a seed on port 443, and to the volunteers of a Run.
	ProxyOnly = NAT(virtual.ProxyOnly)
)

// String returns public, fullcone, portrestricted, symmetric, noudp or proxy.
func (k NAT) String() string { return virtual.NAT(k).String() }
