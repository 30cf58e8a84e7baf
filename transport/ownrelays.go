package transport

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

const (
	// With a second relay in its contact, a node's neighbours need no news when the first one dies.
	wantedRelays = 2
	// One with no IPv4 is taken only for want of another.
	noIPv4Cost = time.Second
	// Those that a seed has recommended have this long to answer before a lesser one is taken.
	recommendedHeadStart = time.Second

	// A node that is short of good relays asks around, less often the longer that lasts, but often enough
	// to hear of a newcomer while the seed's link to it is still warm.
	shortestSeekPause = time.Second
	longestSeekPause  = 15 * time.Second
	seekPauseShare    = 8
	scarceSpare       = 24 * kilobyte

	// A change of contact is told to every link and to the directory. So a relay is swapped only for one that
	// is this much cheaper, at random times this far apart on average, lest all leave it at once.
	swapFactor = 1.5
	swapMargin = 20 * time.Millisecond
	swapEvery  = 20 * time.Second
)

// ownRelays are the peers through which a node can be called although nobody has introduced it. It only keeps its links with
// them, and names them in its contact. They promise nothing, and hold nothing for it.
type ownRelays struct {
	held []*Link
	// None of them has much to spare.
	scarce bool
	// Since when it has wanted better ones, and when it next asks for some, and whom it asked last.
	shortSince, seekAt seam.Time
	askedPeer          ident.PeerID
	swapAt             seam.Time
	// The ample relays that a seed has named, until they are dialled, and until when no lesser one is taken.
	recommended []*contact.Contact
	choosyUntil seam.Time
	// Those that a node in a tunnel has heard of, which may serve its next.
	standbys []*contact.Contact
}

// Recommend names ample relays, to be tried first if the node turns out to need a relay or a tunnel.
func (ls *Links) Recommend(relays []*contact.Contact) { ls.ownRelays.recommended = relays }

// Relays returns those for the node's contact.
func (ls *Links) Relays() (relays []contact.Relay) {
	for _, link := range ls.ownRelays.held {
		relays = append(relays, contact.Relay{Peer: link.peer, Addrs: link.relayAddrs()})
	}
	return relays
}

// OwnRelays returns the links to those. It is valid until the next KeepRelays.
func (ls *Links) OwnRelays() []*Link { return ls.ownRelays.held }

// RelaysScarce reports whether the node's relays have too little to spare for a link to each neighbour that needs one.
func (ls *Links) RelaysScarce() bool { return ls.ownRelays.scarce }

// KeepRelays finds and replaces the node's relays for as long as it needs any. With nobody to ask, it
// tries the peers that known gives.
func (ls *Links) KeepRelays(now seam.Time, needed bool, known func(count int) []*contact.Contact) {
	rs := &ls.ownRelays
	rs.release(func(link *Link) bool { return !needed || !ls.mayRelayFor(link) })
	most := 0
	for _, link := range rs.held {
		most = max(most, link.spare)
	}
	if rs.scarce = most > 0 && (most < 2*scarceSpare || rs.scarce && most < 3*scarceSpare); !needed {
		rs.shortSince = 0
		return
	}
	for _, c := range rs.recommended {
		if !ls.node.Tunnelled {
			rs.choosyUntil = now.Add(recommendedHeadStart)
			ls.tryRelay(c)
		}
	}
	if rs.recommended = nil; len(rs.held) == wantedRelays && now >= rs.swapAt {
		rs.swapAt = now.Add(time.Duration(ls.node.Random.Int64N(int64(2 * swapEvery))))
		ls.dropDearRelay(now)
	}
	if len(rs.held) < wantedRelays {
		if link := ls.bestNewRelay(now); link != nil {
			link.Keep()
			rs.held, rs.swapAt = append(rs.held, link), max(rs.swapAt, now.Add(swapEvery/4))
		}
	}
	ls.seekRelays(now, known)
}

func (ls *Links) mayRelayFor(link *Link) bool {
	return link.Relays() && (link.wire.Path().Carrier == seam.OwnTunnel) == ls.node.Tunnelled && (!ls.node.Tunnelled || link.peer == ls.gateway)
}

func (rs *ownRelays) release(unwanted func(*Link) bool) {
	rs.held = slices.DeleteFunc(rs.held, func(link *Link) bool {
		gone := unwanted(link)
		if gone {
			link.Release()
		}
		return gone
	})
}

func (ls *Links) dropDearRelay(now seam.Time) {
	rs := &ls.ownRelays
	dearest := slices.MaxFunc(rs.held, func(a, b *Link) int { return cmp.Compare(a.costToHold(now), b.costToHold(now)) })
	best := ls.bestNewRelay(now)
	if best != nil && float64(dearest.costToHold(now)-swapMargin) > swapFactor*float64(best.costToHold(now)) {
		rs.release(func(link *Link) bool { return link == dearest })
	}
}

// costToHold is costAsRelay, but for the many callers who have no IPv6.
func (l *Link) costToHold(now seam.Time) time.Duration {
	if slices.ContainsFunc(l.contact.Addrs, func(a netip.AddrPort) bool { return a.Addr().Is4() && !a.Addr().IsLoopback() }) {
		return l.costAsRelay(now)
	}
	return l.costAsRelay(now) + noIPv4Cost
}

func (ls *Links) bestNewRelay(now seam.Time) (best *Link) {
	rs, lowest := &ls.ownRelays, worstRelayCost
	for _, link := range ls.links.All() {
		if ls.mayRelayFor(link) && !slices.Contains(rs.held, link) && (link.Ample() || now >= rs.choosyUntil) {
			if cost := link.costToHold(now); cost < lowest {
				best, lowest = link, cost
			}
		}
	}
	return best
}

// relayAddrs returns a relay's addresses that are known at least as widely as the one that it was reached at, which a relay
// behind a cloud's NAT may not know. Through a tunnel they are the widest that it is known by.
func (l *Link) relayAddrs() (addrs []netip.AddrPort) {
	scopeOf, known := l.owner.node.Public.Of, slices.Concat(l.hinted, l.contact.Addrs)
	if l.Remote().IsValid() {
		known = append([]netip.AddrPort{l.Remote()}, l.contact.Addrs...)
	} else {
		slices.SortStableFunc(known, func(a, b netip.AddrPort) int { return cmp.Compare(scopeOf(b), scopeOf(a)) })
	}
	for _, addr := range known {
		if scopeOf(addr) >= scopeOf(known[0]) && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs[:min(len(addrs), limits.RelayAddrs)]
}

func (ls *Links) seekRelays(now seam.Time, known func(count int) []*contact.Contact) {
	rs := &ls.ownRelays
	if len(rs.held) == wantedRelays && !slices.ContainsFunc(rs.held, func(l *Link) bool { return l.spare < scarceSpare }) {
		rs.shortSince = 0
		return
	}
	if rs.shortSince == 0 {
		// A newcomer is about to meet its cells' servers, which may do.
		rs.shortSince, rs.seekAt = now, now.Add(shortestSeekPause)
	}
	if now < rs.seekAt {
		return
	}
	rs.seekAt = now.Add(min(max(now.Sub(rs.shortSince)/seekPauseShare, shortestSeekPause), longestSeekPause))
	if adviser := ls.relayAdviser(now); adviser != nil {
		rs.askedPeer = adviser.peer
		adviser.Send(seam.Links, &proto.Message{Body: &proto.Message_SeekRelays{SeekRelays: &proto.SeekRelays{}}})
	}
	if len(rs.held) == 0 {
		for _, c := range known(limits.SuggestedRelays) {
			ls.tryRelay(c)
		}
	}
}

// relayAdviser picks a link at random, and one to a relay or a server if there is any.
func (ls *Links) relayAdviser(now seam.Time) (chosen *Link) {
	informed := func(l *Link) bool { return l.spare > 0 || l.serving }
	count := 0
	for _, link := range ls.links.All() {
		if !link.Open() || link.wire.Silence(now) > longestRound || chosen != nil && informed(chosen) && !informed(link) {
			continue
		}
		if count++; chosen != nil && informed(link) && !informed(chosen) {
			count = 1
		}
		if ls.node.Random.IntN(count) == 0 {
			chosen = link
		}
	}
	return chosen
}

func (ls *Links) readRelays(link *Link, suggested *proto.Relays) {
	if len(suggested.GetContacts()) > limits.SuggestedRelays {
		ls.node.Reject(link.peer, "too many relays suggested")
		return
	}
	if link.peer != ls.ownRelays.askedPeer {
		return
	}
	ls.ownRelays.askedPeer = ident.PeerID{}
	for _, signed := range suggested.GetContacts() {
		if c, ok := ls.node.Contacts.Open(signed); ok {
			ls.tryRelay(c)
		} else {
			ls.node.Reject(link.peer, "relay without a good contact")
		}
	}
}

// tryRelay opens a link, whose hello says what the peer can spare. An old link's hello may have said nothing,
// so that one is asked, and answers with a Spare too.
func (ls *Links) tryRelay(c *contact.Contact) {
	if c.Peer == ls.node.Peer || !ls.node.Web.MayDial(c.Web) {
		return
	}
	if ls.node.Tunnelled {
		ls.ownRelays.standbys = promote(ls.ownRelays.standbys, c)
		return
	}
	switch link := ls.To(c); {
	case !link.Open():
		link.Check()
	case link.spare == 0:
		link.Send(seam.Links, &proto.Message{Body: &proto.Message_SeekRelays{SeekRelays: &proto.SeekRelays{}}})
	}
}
