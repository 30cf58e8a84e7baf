package forward

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A listener takes no bundle through a relay, which would pay for it as if it were the source. The relay becomes the source instead:
// it fetches the bundles that its dependants ask for. A leaf, which few can reach, gets all its bundles that way, and any other
// node those for which it has found nobody else.

// A relay keeps a bundle for this long after a dependant has last had or wanted it.
const fetchedFor = 10 * time.Second

// A dependant leaves a relay alone for this long after it has had no room, unless it has no source at all.
const fullFor = 5 * time.Second

// leaf reports whether the node is behind a router that gives it another port for each peer, or in a tunnel.
func (x *Exchange) leaf() bool { return x.node.Contact.Reach == contact.Symmetric }

// relayFor returns the relay to ask for a bundle, or nil. An ample one is quickest with the whole. After that it is spared, since
// it may be all that those in tunnels have.
func (x *Exchange) relayFor(now seam.Time, b *Bundle) (best *transport.Link) {
	rank := func(relay *transport.Link) int {
		if wholes, _ := x.pending(relay); b.version == 0 {
			return relay.Spare() / (1 + wholes)
		} else if relay.Ample() {
			return 0
		}
		return relay.Spare()
	}
	for _, relay := range x.links.OwnRelays() {
		rests := slices.ContainsFunc(b.providers, func(l provider) bool { return l.contact.Peer == relay.Peer() && now < l.restsUntil })
		alive := now.Sub(relay.HeardAt()) < DoubtAfter+answerPatience
		full := relay == x.fullRelay && now < x.fullUntil && (b.parent != nil || len(x.links.OwnRelays()) > 1)
		if relay != b.parent && !rests && !full && alive && (best == nil || rank(relay) > rank(best)) {
			best = relay
		}
	}
	return best
}

// turnedAway follows a peer's refusal of a bundle.
func (x *Exchange) turnedAway(now seam.Time, by *transport.Link) {
	if !by.Ample() && slices.Contains(x.links.OwnRelays(), by) {
		x.fullRelay, x.fullUntil = by, now.Add(fullFor)
	}
}

// referral is the signed contact of a peer that has the bundle, for a relay that has yet to hear of it.
func (x *Exchange) referral(b *Bundle, to ident.PeerID) []byte {
	if b.parent != nil {
		return b.parent.Contact().Signed
	}
	var latest *provider
	for i := range b.providers {
		if l := &b.providers[i]; l.contact.Peer == to && l.depth != full {
			return nil
		} else if l.contact.Peer != to && (latest == nil || l.at > latest.at) {
			latest = l
		}
	}
	if latest == nil {
		return nil
	}
	return latest.contact.Signed
}

// fetch has the node listen to a bundle for a dependant. It returns nil if it will not.
func (x *Exchange) fetch(now seam.Time, link *transport.Link, listen *proto.Listen) *Bundle {
	b := x.bundles.Get(ID(listen.GetBundle()))
	if b != nil && b.version != 0 || !x.links.Relaying() || link.Relayed() || !x.willing || len(listen.GetScene()) > limits.Name {
		return b
	}
	if x.reviewedAt == 0 {
		x.reviewLending(now)
	}
	if x.lending.promised >= passedShare*x.lending.allowed {
		return b
	}
	known := b != nil
	if b = x.hearOf(now, ID(listen.GetBundle())); b != nil {
		if !known {
			b.Scene = listen.GetScene()
		}
		b.listening, b.neededUntil, x.toSeek = true, now.Add(fetchedFor), append(x.toSeek, b)
		x.addReferral(now, b, listen.GetReferral(), fairDepth-1)
	}
	return b
}

// isDependant reports whether a peer is a dependant, which hears of bundles only from this node.
func (x *Exchange) isDependant(link *transport.Link) bool {
	k := x.treeLinks.Get(link)
	return k != nil && k.dependent && k.parentOf > 0
}
