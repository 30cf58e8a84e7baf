package forward

import (
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

// A provider is a peer that has said, or is said, to hear a bundle.
type provider struct {
	contact *contact.Contact
	depth   int
	// When that was, and until when it is not to be asked.
	at, restsUntil seam.Time
}

func (x *Exchange) bestProvider(now seam.Time, b *Bundle, stalled bool) (best *provider) {
	lowest := 0.0
	for i := range b.providers {
		l := &b.providers[i]
		link := x.links.Find(l.contact.Peer)
		if now < l.restsUntil || link != nil && link == b.parent || !x.links.Direct(l.contact) && l.contact != b.Forwarder {
			continue
		}
		cost, ok := x.costOf(now, b, l, link, stalled)
		if ok && (best == nil || cost < lowest) {
			best, lowest = l, cost
		}
	}
	return best
}

// A listener wants a source that is few hops from the forwarder, lightly loaded, and linked to it already. These are what speaks
// against one, in hops.
const (
	newSourceCost     = 0.4
	slowNewSourceCost = 3
	relayedCost       = 1.5
	dialCost          = 3
	// For each whole bundle that it is sending already, and each second since it was offered.
	wholeCost = 0.7
	ageCost   = 0.05
)

// costOf reports false for a provider that is not to be asked now. Its link may be nil.
func (x *Exchange) costOf(now seam.Time, b *Bundle, l *provider, link *transport.Link, stalled bool) (float64, bool) {
	open := link != nil && link.Open()
	isSource := open && x.treeLinks.Get(link) != nil && x.treeLinks.Get(link).childOf > 0
	wholes, dials := x.pending(link)
	if !stalled {
		nearer := l.depth+1 < b.depth && now.Sub(l.at) < 2*improveEvery && (!open || !link.Relayed())
		mayDial := open || dials < mostDials && x.budget.Spare(now) > 0
		return float64(l.depth), nearer && mayDial && (isSource || !x.budget.Slow() && (b.tooDeep() || l.depth == 0 && open))
	}
	cost := float64(min(l.depth, deepest)) + ageCost*now.Sub(l.at).Seconds() + wholeCost*float64(wholes)
	switch {
	case !open:
		return cost + dialCost, b.stale < staleAnswers && (dials == 0 || dials < mostDials && !x.budget.Slow())
	case link.Relayed():
		cost += relayedCost
	}
	if !isSource && (x.budget.Slow() || x.leaf()) {
		cost += slowNewSourceCost
	} else if !isSource {
		cost += newSourceCost
	}
	return cost, b.version != 0 || wholes < wholesPerPeer
}

// pending counts the whole bundles that are awaited on a link, and the bundles that wait for any link to open.
func (x *Exchange) pending(link *transport.Link) (wholes, dials int) {
	for _, b := range x.bundles.All() {
		if b.version == 0 && link != nil && (b.candidate == link || b.parent == link) {
			wholes++
		}
		if b.candidate != nil && !b.candidate.Open() {
			dials++
		}
	}
	return wholes, dials
}

// findProviders looks for providers: among the node's neighbours, and then among the bundle's own members, who all listen.
func (x *Exchange) findProviders(now seam.Time, b *Bundle) {
	x.hurryBrowsing()
	if b.stale >= staleAnswers || len(b.members) == 0 || now.Sub(b.askedAt) < refusalPause/3 {
		return
	}
	x.addReferral(now, b, x.anyMember(b, b.lot), fairDepth-1)
}

// addProvider takes a peer's own word that it hears a bundle.
func (x *Exchange) addProvider(now seam.Time, b *Bundle, from *contact.Contact, depth int) {
	b.offeredAt, b.stale = now, 0
	b.note(provider{contact: from, depth: depth, at: now})
	if b.listening && b.candidate == nil && (b.parent == nil || depth+1 < b.depth || b.Silence(now) > stallAfter) {
		x.toSeek = append(x.toSeek, b)
	}
}

// addReferral takes a third peer's word that someone hears a bundle.
func (x *Exchange) addReferral(now seam.Time, b *Bundle, signed []byte, depth int) {
	c, ok := x.node.Contacts.Open(signed)
	if ok && !x.own(c.Peer) && !slices.ContainsFunc(b.providers, func(l provider) bool { return l.contact.Peer == c.Peer && now.Sub(l.at) < 2*improveEvery }) {
		b.note(provider{contact: c, depth: depth, at: now})
	}
}

// providerAt returns the provider that a peer is, which may be new.
func (b *Bundle) providerAt(now seam.Time, peer *contact.Contact) *provider {
	if i := slices.IndexFunc(b.providers, func(l provider) bool { return l.contact.Peer == peer.Peer }); i >= 0 {
		return &b.providers[i]
	}
	return b.note(provider{contact: peer, depth: full, at: now})
}

// note keeps a provider, in place of what was known of that peer, or else of the oldest.
func (b *Bundle) note(l provider) *provider {
	oldest := 0
	for i := range b.providers {
		if held := &b.providers[i]; held.contact.Peer == l.contact.Peer {
			l.restsUntil = held.restsUntil
			*held = l
			return held
		} else if held.at < b.providers[oldest].at {
			oldest = i
		}
	}
	if len(b.providers) < limits.Providers {
		oldest, b.providers = len(b.providers), append(b.providers, l)
	}
	b.providers[oldest] = l
	return &b.providers[oldest]
}

func (b *Bundle) forgetProvider(peer ident.PeerID) {
	b.providers = slices.DeleteFunc(b.providers, func(l provider) bool { return l.contact.Peer == peer })
}
