package seam

import (
	"net/netip"

	"github.com/throng/throng/internal/ident"
)

// A web page has no socket. Its driver opens a data channel to each address that its core sends to, and the driver there
// passes what comes in that for packets from the page's address. So to both cores, a page is a node behind a symmetric NAT.
// Between two pages a channel is a carrier, numbered and leased as a tunnel that the node serves.

// MaxChannelOffer bounds what one page tells another in order to open a data channel.
const MaxChannelOffer = 1024

// KeepChannel renews the lease of the data channel to an address, as KeepTunnel does.
type KeepChannel struct{ To netip.AddrPort }

// Connect has a page open a data channel that needs the other end's help. Gathered follows, and then perhaps Connected.
type Connect struct {
	Peer ident.PeerID
	// To is where the peer's router is, unless the peer is a page.
	To netip.AddrPort
	// Offer is what the other page has gathered, if it has spoken.
	Offer []byte
	// Observers answer STUN.
	Observers []netip.AddrPort
}

// Gathered is for a peer to be told: a page an Offer, and any other the Source that the channel will come from.
type Gathered struct {
	Peer   ident.PeerID
	Offer  []byte
	Source netip.AddrPort
}

// Connected says that the channel which this page has asked for is open.
type Connected struct {
	Peer    ident.PeerID
	Carrier Carrier
	To      netip.AddrPort
}

func (KeepChannel) output() {}
func (Connect) output()     {}
func (Gathered) input()     {}
func (Connected) input()    {}
