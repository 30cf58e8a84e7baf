package seam

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/ident"
)

// What all drivers keep to in the DHT, which runs on QUIC connections of the driver's own among the peers that serve.
const (
	// BucketSize and LookupConcurrency are Kademlia's k and α, small because every peer that a
	// lookup asks may cost a QUIC handshake.
	BucketSize        = 6
	LookupConcurrency = 3
	// LookupStepTimeout is how long a lookup waits for one peer: verdict, handshake and answer.
	LookupStepTimeout = 1500 * time.Millisecond
	// LookupTimeout bounds a whole lookup.
	LookupTimeout = 10 * time.Second
	// DHTIdleTimeout ends a connection that has carried nothing. There is no keep-alive.
	DHTIdleTimeout = 40 * time.Second
)

// Serve starts or stops the node's part in the DHT. While it is off, as at the start, the node takes no QUIC connection.
type Serve struct{ On bool }

// Route offers a serving peer to the DHT's routing table, or takes it out if Addrs is empty.
type Route struct {
	Peer  ident.PeerID
	Addrs []netip.AddrPort
}

// Lookup walks the DHT towards a key, and ends in Found. Only a node that serves makes one.
type Lookup struct {
	Key ident.Key
	// Self walks towards the node's own position instead. Key is only echoed.
	Self bool
}

// Found ends a Lookup. Peers holds those closest to the key that answered, the closest first, each with the address at which it
// did. It never holds this node.
type Found struct {
	Key   ident.Key
	Peers []Route
}

// Vet asks whether a peer may take part in the DHT. It comes before each request that the node would send or answer, and
// that waits for the Verdict, for LookupStepTimeout at most. A peer that has asked and is admitted enters the routing table, at
// the address that it asked from.
type Vet struct {
	Peer ident.PeerID
	// Where it is to be asked. Empty if it is the one that asks.
	Addrs []netip.AddrPort
}

// Verdict answers every Vet of a peer that waits.
type Verdict struct {
	Peer     ident.PeerID
	Admitted bool
}

func (Serve) output()   {}
func (Route) output()   {}
func (Lookup) output()  {}
func (Verdict) output() {}
func (Found) input()    {}
func (Vet) input()      {}
