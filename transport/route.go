package transport

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/path"
)

const (
	// A relay that has said that it is full is not asked again for this long, or up to twice that.
	fullPause = 3 * time.Second
	// A link leaves a relay that is running short for one that costs less than this share. It does so with one chance in so
	// many at each sweep, so that the relay's next report can stop the rest from following.
	rerouteShare, rerouteChance = 0.6, 8
)

// relaysOf returns those that a peer names, the cheapest first.
func (ls *Links) relaysOf(now seam.Time, link *Link) (relays []contact.Relay) {
	for theirs := range link.contacts {
		for _, relay := range theirs.Relays {
			relay.Addrs = ls.inScope(link, slices.Clone(relay.Addrs))
			known := slices.ContainsFunc(relays, func(r contact.Relay) bool { return r.Peer == relay.Peer })
			if !known && relay.Peer != ls.node.Peer && relay.Peer != link.peer {
				relays = append(relays, relay)
			}
		}
	}
	slices.SortStableFunc(relays, func(a, b contact.Relay) int {
		return cmp.Compare(ls.Find(a.Peer).costAsRelay(now), ls.Find(b.Peer).costAsRelay(now))
	})
	return relays
}

// otherRelays returns this node's, but for the link's peer.
func (ls *Links) otherRelays(link *Link) []contact.Relay {
	return slices.DeleteFunc(ls.Relays(), func(r contact.Relay) bool { return r.Peer == link.peer })
}

// requestRoute asks one more relay, and reports whether there is any with room. The peer's own have links with it. Those of this node
// would have to call it, and are asked if there is no other way. A node in a tunnel has only its server, and a page
// only its own, since another's may not take pages.
func (ls *Links) requestRoute(now seam.Time, link *Link, c *call, undialable bool) bool {
	relays := ls.relaysOf(now, link)
	theirs := len(relays)
	switch {
	case ls.node.Tunnelled && ls.gateway != ident.PeerID{} && link.peer != ls.gateway:
		relays, theirs = []contact.Relay{{Peer: ls.gateway}}, 0
	case ls.node.Tunnelled:
		return false
	case undialable && theirs == 0, ls.node.Web == contact.Page:
		relays, theirs = ls.otherRelays(link), 0
	}
	relays = slices.DeleteFunc(relays, func(r contact.Relay) bool {
		via := ls.Find(r.Peer)
		full := via != nil && now < via.fullUntil && !link.vital
		c.turnedAway = c.turnedAway || full
		return full
	})
	if len(relays) == 0 {
		return false
	}
	relay, request := relays[c.requests%len(relays)], &proto.RouteRequest{Peer: link.peer[:], Vital: link.vital}
	if theirs == 0 {
		for known := range link.contacts {
			request.Contact = known.Signed
			if c.requests%2 == 0 {
				break
			}
		}
		for _, addr := range link.hinted[:min(len(link.hinted), limits.SignalAddrs)] {
			request.Addrs = append(request.Addrs, contact.EncodeAddr(addr))
		}
	}
	via := ls.At(relay.Peer, relay.Addrs)
	if c.requests++; c.requests <= len(relays) || via.Open() {
		c.ask(via, request)
	}
	return true
}

func (c *call) ask(via *Link, request *proto.RouteRequest) {
	c.relays = promote(c.relays, via.peer)
	via.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_RouteRequest{RouteRequest: request}})
}

func (ls *Links) readRoute(now seam.Time, via *Link, route *proto.Route) {
	peer, _ := ident.PeerFromBytes(route.GetPeer())
	link := ls.Find(peer)
	if link == nil || link == via || link.call == nil || !slices.Contains(link.call.relays, via.peer) {
		return
	}
	if route.GetFull() {
		via.fullUntil, link.call.turnedAway = now.Add(fullPause+time.Duration(ls.node.Random.Int64N(int64(fullPause)))), true
	} else if to, ok := via.wire.Path().Through(path.Hop{Own: path.Handle(route.GetOwn()), Peer: path.Handle(route.GetTheirs())}); ok {
		ls.dial(now, link, []path.Path{to}, 2*via.RoundTrip())
	}
}

// reroute moves a link away from a relay that is short of bandwidth.
func (ls *Links) reroute(now seam.Time, link *Link) {
	present := link.via
	if present == nil || link.call == nil || present.spare >= scarceSpare || ls.node.Tunnelled || ls.node.Web == contact.Page || !link.needed() || ls.node.Random.IntN(rerouteChance) != 0 {
		return
	}
	for _, relay := range ls.relaysOf(now, link) {
		switch other := ls.At(relay.Peer, relay.Addrs); {
		case other == present:
			continue
		case !other.Open():
			other.Check() // Its hello will say what it can spare.
		case other.Relays() && float64(other.costAsRelay(now)) < rerouteShare*float64(present.costAsRelay(now)):
			link.call.ask(other, &proto.RouteRequest{Peer: link.peer[:]})
		}
		return
	}
}

// linkAlong returns the open link that has a path, or nil.
func (ls *Links) linkAlong(to path.Path) *Link {
	for _, link := range ls.links.All() {
		if link.greeted && link.wire.Path() == to {
			return link
		}
	}
	return nil
}

// setVia keeps the link to a relay for as long as another's path leads through it.
func (l *Link) setVia(via *Link) {
	if old := l.via; old != nil {
		old.relayedLinks--
		old.recount()
	}
	if l.via = via; via != nil {
		l.relay = via.peer
		via.relayedLinks++
		via.recount()
	}
}

// loseRelayedPaths follows the end of a link, or a change of its path.
func (ls *Links) loseRelayedPaths(now seam.Time, via *Link) {
	if via.relayedLinks == 0 {
		return
	}
	for _, link := range ls.links.All() {
		if link.via == via {
			link.setVia(nil)
			ls.losePath(now, link)
		}
	}
}
