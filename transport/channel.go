package transport

import (
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/path"
)

// A page learns a data channel's outside address only once it has made the channel, so it cannot punch on a signal. Its link to
// another page, or to a peer behind a router, opens on a relay. The two then tell each other on that link what a channel needs.

const (
	// Each address that a page dials costs it a channel.
	channelsAtOnce = 2
	// A channel opens in about so many round trips: one of ICE, three of DTLS and two of SCTP.
	channelTrips = 6
)

// seekChannel is for a relayed link. A peer with no address is in a tunnel.
func (ls *Links) seekChannel(link *Link) {
	if ls.node.Web != contact.Page || ls.node.Tunnelled || len(link.contact.Addrs) == 0 {
		return
	}
	switch theirs := link.contact; {
	case theirs.Web == contact.Page && ls.node.Peer.Compare(link.peer) < 0:
		ls.connect(seam.Connect{Peer: link.peer})
	case theirs.Web == contact.TakesPages && theirs.Reach == contact.Filtered && len(ls.directPaths(link)) == 0:
		ls.connect(seam.Connect{Peer: link.peer, To: theirs.Addrs[0]})
	}
}

func (ls *Links) connect(order seam.Connect) {
	for _, relay := range ls.OwnRelays() {
		if relay.Remote().IsValid() {
			order.Observers = append(order.Observers, relay.Remote())
		}
	}
	ls.node.Out.Push(order)
}

// Gathered takes the driver's word.
func (ls *Links) Gathered(in seam.Gathered) {
	switch link := ls.Find(in.Peer); {
	case link == nil || !link.Open() || ls.node.Tunnelled:
	case in.Source.IsValid():
		link.Send(seam.Links, &proto.Message{Body: &proto.Message_ChannelSource{ChannelSource: contact.EncodeAddr(in.Source)}})
	case len(in.Offer) <= seam.MaxChannelOffer:
		link.Send(seam.Links, &proto.Message{Body: &proto.Message_ChannelOffer{ChannelOffer: in.Offer}})
	}
}

// Connected moves the peer's link to the channel.
func (ls *Links) Connected(now seam.Time, in seam.Connected) {
	if link := ls.Find(in.Peer); link != nil && link.Open() && link.call != nil && !ls.node.Tunnelled {
		ls.dial(now, link, []path.Path{{Carrier: in.Carrier, Addr: in.To}}, 0)
	}
}

// wantsChannel is false for a node that hides its address, which an answer would give away.
func (ls *Links) wantsChannel(now seam.Time, link *Link) bool {
	return link.Relayed() && link.contact.Web == contact.Page && !ls.node.Tunnelled &&
		link.client.signals.Take(now, limits.UnansweredPerSecond, limits.UnansweredPerSecond)
}

func (ls *Links) readChannelOffer(now seam.Time, link *Link, offer []byte) {
	if len(offer) == 0 || len(offer) > seam.MaxChannelOffer {
		ls.node.Reject(link.peer, "channel offer out of range")
	} else if ls.node.Web == contact.Page && ls.wantsChannel(now, link) {
		ls.connect(seam.Connect{Peer: link.peer, Offer: slices.Clone(offer)})
	}
}

// readChannelSource opens the node's router. As with an invitation, nobody is led into a network that the relay is outside of.
func (ls *Links) readChannelSource(now seam.Time, link *Link, encoded []byte) {
	source, ok := contact.DecodeAddr(encoded)
	if !ok {
		ls.node.Reject(link.peer, "channel source out of range")
	} else if ls.node.Web == contact.TakesPages && ls.wantsChannel(now, link) && link.call != nil &&
		ls.node.Public.Of(source) >= ls.node.Public.Of(link.wire.Path().Addr) {
		ls.probe(now, link.call, ls.dialable(link, []netip.AddrPort{source}))
	}
}
