package forward

import (
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

// A lead is a peer that has said, or is said, to hear a bundle.
type lead struct {
	contact *contact.Contact
	depth   int
	// When that was, and until when it is not to be asked.
	at, restsUntil seam.Time
}

func (x *Exchange) bestLead(now seam.Time, b *Bundle, stalled bool) (best *lead) {
	lowest := 0.0
	for i := range b.leads {
		l := &b.leads[i]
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

// What speaks against a source, in hops.
const (
	newSourceCost     = 0.4
	slowNewSourceCost = 3
	relayedCost       = 1.5
	dialCost          = 3
	// For each whole bundle that it is sending already, and each second since it was offered.
	wholeCost = 0.7
	ageCost   = 0.05
)

// costOf reports false for a lead that is not to be asked now. Its link may be nil.
func (x *Exchange) costOf(now seam.Time, b *Bundle, l *lead, link *transport.Link, stalled bool) (float64, bool) {
	open := link != nil && link.Open()
	isSource := open && x.kin.Get(link) != nil && x.kin.Get(link).childOf > 0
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

// castAbout looks for leads: among the node's neighbours, and then among the bundle's own members, who all listen.
func (x *Exchange) castAbout(now seam.Time, b *Bundle) {
	x.hurryBrowsing()
	if b.stale >= staleAnswers || len(b.members) == 0 || now.Sub(b.askedAt) < refusalPause/3 {
		return
	}
	x.noteHearsay(now, b, x.anyMember(b, b.lot), fairDepth-1)
}

// takeLead takes a peer's own word that it hears a bundle.
func (x *Exchange) takeLead(now seam.Time, b *Bundle, from *contact.Contact, depth int) {
	b.offeredAt, b.stale = now, 0
	b.note(lead{contact: from, depth: depth, at: now})
	if b.listening && b.candidate == nil && (b.parent == nil || depth+1 < b.depth || b.Silence(now) > stallAfter) {
		x.led = append(x.led, b)
	}
}

// noteHearsay takes a third peer's word that someone hears a bundle.
func (x *Exchange) noteHearsay(now seam.Time, b *Bundle, signed []byte, depth int) {
	c, ok := x.node.Contacts.Open(signed)
	if ok && !x.own(c.Peer) && !slices.ContainsFunc(b.leads, func(l lead) bool { return l.contact.Peer == c.Peer && now.Sub(l.at) < 2*improveEvery }) {
		b.note(lead{contact: c, depth: depth, at: now})
	}
}

// leadAt returns the lead that a peer is, which may be new.
func (b *Bundle) leadAt(now seam.Time, peer *contact.Contact) *lead {
	if i := slices.IndexFunc(b.leads, func(l lead) bool { return l.contact.Peer == peer.Peer }); i >= 0 {
		return &b.leads[i]
	}
	return b.note(lead{contact: peer, depth: full, at: now})
}

// note keeps a lead, in place of what was known of that peer, or else of the oldest.
func (b *Bundle) note(l lead) *lead {
	oldest := 0
	for i := range b.leads {
		if held := &b.leads[i]; held.contact.Peer == l.contact.Peer {
			l.restsUntil = held.restsUntil
			*held = l
			return held
		} else if held.at < b.leads[oldest].at {
			oldest = i
		}
	}
	if len(b.leads) < limits.Leads {
		oldest, b.leads = len(b.leads), append(b.leads, l)
	}
	b.leads[oldest] = l
	return &b.leads[oldest]
}

func (b *Bundle) forgetLead(peer ident.PeerID) {
	b.leads = slices.DeleteFunc(b.leads, func(l lead) bool { return l.contact.Peer == peer })
}
