package forward

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

const (
	// What a child costs a second beside the batches' contents: their packets and headings, and acknowledgements.
	childOverhead = float64(2*transport.PacketOverhead+batchFraming) * float64(time.Second) / float64(beat)
	// The weight of the latest review in a bundle's rate, when that rises and when it falls.
	risingGain, fallingGain = 0.25, 0.15

	// Of what the node can lend, it promises this share to listeners, which leaves room for newcomers' first batches.
	passedShare = 0.9
	// What is new in a bundle comes in bursts, such as the snapshots of those who join it, and each is multiplied by
	// the children. So a node has one child of a bundle for each so many bytes a second of its upstream.
	upstreamPerChild = 14_000
	// A bundle's own members pass it on, which loads all alike and keeps every tree shallow. Each holds its share of the
	// listeners back for that, and takes up to this many times its share, but no more than the second number.
	mostShares, mostOwnChildren = 1.4, 20
	// A crowd is forming once it has grown by so many and by this factor between two reviews, and until it stops. A bundle that has
	// had a newcomer within this time is then planned for at this size.
	growthStep, growthFactor = 4, 1.04
	growingTime              = 3 * time.Second
	growingSize              = 14
	// A forwarder takes this many children however busy it is.
	leastChildren = 3
	// A dead forwarder's members have seconds to reach all in new bundles, so any node passes those to this many.
	rescuedChildren = 3
	// Links that are left for the node's own neighbours.
	reservedLinks = 48

	// It takes no listener while one has waited this long. After this long of that, it sheds them.
	longestQueue = 400 * time.Millisecond
	shedAfter    = 700 * time.Millisecond
	// It offers a bundle as this many hops deeper when all that it can lend is promised, and this many more with a full
	// queue. Listeners would otherwise fill the shallow peers to the brim, and leave the rest idle.
	loadHops, queueHops = 4, 2
)

// lending is the account of what the node sends for others.
type lending struct {
	// In bytes a second.
	allowed, promised, reserved float64
	// The members of all its bundles, who stand for the listeners of each.
	crowd int
	// Those of them that are no leaves.
	carriers int
	// The bundles that it is a member of.
	own int
	// The crowd is still forming.
	growing bool
	// How long its children wait for their turns, and since when that has been too long.
	waited    time.Duration
	lateSince seam.Time
	// A bundle has stopped coming, so its members are being looked for in new ones.
	orphans bool
}

// Growing reports whether the crowd is still forming.
func (x *Exchange) Growing() bool { return x.lending.growing }

// lateness is the queue as a share of the longest.
func (l *lending) lateness() float64 {
	return float64(l.waited) / float64(longestQueue)
}

func (b *Bundle) childCost() float64 {
	return b.rate*float64(max(b.size, b.expectedSize)) + childOverhead
}

// queued is the bytes that wait for upstream on the children's links. One that is stuck holds up no other.
func (x *Exchange) queued(now seam.Time) (bytes int) {
	for link, k := range x.treeLinks.All() {
		if k.parentOf > 0 && now.Sub(link.HeardAt()) < idleBeat {
			bytes += min(link.Waiting(), mostWaiting)
		}
	}
	return bytes
}

// reviewLending measures the bundles, and sheds listeners if the node has promised more than it has.
func (x *Exchange) reviewLending(now seam.Time) {
	l := &x.lending
	l.allowed, l.promised, l.reserved, x.reviewedAt = 0, 0, 0, now
	if l.orphans = false; x.willing {
		l.allowed = float64(x.budget.Lendable(now, x.audience.Playing()))
	}
	crowd, carriers, own := 0, 0, 0
	for _, b := range x.bundles.All() {
		l.orphans = l.orphans || b.version != 0 && b.Silence(now) > stallAfter
		gain, change := fallingGain, float64(b.recent)/reviewEvery.Seconds()/float64(max(b.size, 1))-b.rate
		if change > 0 {
			gain = risingGain
		}
		b.rate, b.recent, b.expectedSize = b.rate+gain*change, 0, 0
		if l.growing && b.open && now.Sub(b.JoinedAt) < growingTime {
			b.expectedSize = growingSize
		}
		for _, c := range b.children {
			l.promised += b.costOf(c)
		}
		if b.own() && !x.leaf() {
			own++
			l.reserved += b.childCost() * max(min(x.share(b), mostOwnChildren)-float64(len(b.children)), 0)
		}
		crowd, carriers = crowd+b.size, carriers+b.carriers
	}
	l.growing = crowd >= l.crowd+growthStep && float64(crowd) >= growthFactor*float64(l.crowd) || l.growing && crowd > l.crowd
	l.crowd, l.carriers, l.own = crowd, carriers, own
	// Half of the excess at a time, since it may be a burst.
	goal := (l.promised + l.allowed) / 2
	if l.lateness() >= 1 && now.Sub(l.lateSince) >= shedAfter {
		goal = min(goal, passedShare*l.promised)
	}
	for l.promised > goal {
		if !x.shed(now) {
			return
		}
	}
}

// shed turns one listener away: of the heaviest bundle that the node is no member of, if there is one.
func (x *Exchange) shed(now seam.Time) bool {
	var chosen *Bundle
	for _, b := range x.bundles.All() {
		own, chosenOwn := b.own(), chosen != nil && chosen.own()
		if len(b.children) > x.leastChildren(b) && b.lastSpared() != nil && (chosen == nil || chosenOwn && !own || chosenOwn == own && b.childCost() > chosen.childCost()) {
			chosen = b
		}
	}
	if chosen != nil {
		x.node.Log.Debug("listener shed", "bundle", chosen.ID)
		x.dismissChild(now, chosen, cmp.Or(chosen.outsider(), chosen.lastSpared()))
	}
	return chosen != nil
}

func (x *Exchange) leastChildren(b *Bundle) int {
	switch {
	case b.own() && x.willing && !x.budget.Slow():
		// Together the members have room for all, so no listener is left without a source.
		affordable := passedShare * x.lending.allowed / b.childCost() / float64(max(x.lending.own, 1))
		return max(int(min(math.Ceil(x.share(b)), affordable, mostOwnChildren)), leastChildren)
	case b.root != nil:
		return leastChildren
	case x.lending.orphans && x.willing && b.version <= youngVersions:
		return rescuedChildren
	}
	return 0
}

// load is the share of what the node can lend that would be taken with one more child of a bundle.
func (x *Exchange) load(b *Bundle) float64 {
	promised := x.lending.promised + b.childCost()
	if !b.own() {
		promised += x.lending.reserved
	}
	return promised / max(x.lending.allowed, 1)
}

// mayServe reports whether a peer could get the bundle from the node at all. A leaf serves only those on its LAN. A relay pays
// as much as the source does, so only a forwarder's first few listeners may be behind one.
func (x *Exchange) mayServe(b *Bundle, link *transport.Link) bool {
	return b.root != nil && len(b.children) < leastChildren || !link.Relayed() && (!x.leaf() || link.Contact().Reach == contact.Symmetric)
}

func (b *Bundle) dependants() (count int) {
	for _, c := range b.children {
		if c.dependent {
			count++
		}
	}
	return count
}

// hasRoom reports whether the node would take one more listener.
func (x *Exchange) hasRoom(b *Bundle, link *transport.Link, dependent bool) bool {
	if !x.mayServe(b, link) {
		return false
	}
	// However wide its uplink, it leaves the crowd to carry itself.
	most := float64(min(max(x.budget.Rate()/upstreamPerChild, leastChildren), mostOwnChildren))
	if b.own() {
		most = max(most, min(mostShares*x.share(b), mostOwnChildren))
	}
	// A forwarder needs its links for members.
	linked := link.Kept() || x.links.Room() > reservedLinks*(1+min(x.forwarded, 1)) || b.root != nil && b.root.carriesFor(link)
	children := len(b.children) - b.dependants()
	if x.links.Strained() && !b.own() && !dependent && b.dependants() > 0 {
		return false // Its dependants have nobody else.
	}
	return children < x.leastChildren(b) && !dependent || len(b.children) < x.leastChildren(b) ||
		linked && (dependent || float64(children) < most) && x.load(b) <= passedShare && x.lending.lateness() < 1
}

// offeredDepth is the node's depth in a bundle as it tells a peer.
func (x *Exchange) offeredDepth(b *Bundle, to *transport.Link) int {
	if !x.hasRoom(b, to, x.isDependant(to)) {
		return full
	}
	return x.weighedDepth(b) + int(queueHops*x.lending.lateness())
}

// weighedDepth makes the node seem deeper in another's bundle, the less it has to spare.
func (x *Exchange) weighedDepth(b *Bundle) int {
	if b.own() {
		return b.depth
	}
	return b.depth + int(loadHops*min(x.load(b), 1))
}

// share is how many listeners of a bundle fall to each of its members.
func (x *Exchange) share(b *Bundle) float64 {
	return float64(x.lending.carriers) / float64(max(b.carriers, b.expectedSize, 1))
}

// own reports whether the node is a member of the bundle, or its forwarder.
func (b *Bundle) own() bool { return b.Wanted > 0 || b.root != nil }

// has reports whether a peer owns a member.
func (b *Bundle) has(link *transport.Link) bool {
	return b.root != nil && b.root.carriesFor(link) || slices.ContainsFunc(b.rows, func(r row) bool { return r.live && r.stream.Value().Creator == link.Peer() })
}

// outsider returns the latest child that owns no member and could find another source, or nil.
func (b *Bundle) outsider() *transport.Link {
	for _, c := range slices.Backward(b.children) {
		if !c.dependent && !b.has(c.link) {
			return c.link
		}
	}
	return nil
}

// lastSpared returns the latest child that could be turned away, or nil. One that gets the bundle abridged would only come back
// for the whole of it, and so is served later instead.
func (b *Bundle) lastSpared() *transport.Link {
	for _, c := range slices.Backward(b.children) {
		if c.abridged == nil {
			return c.link
		}
	}
	return nil
}

// anyMember returns the signed contact of one at random, or nil. A whole crowd would drown the few members of a small bundle, so
// it takes a lot from 0 to 1, and returns nil for those that the members have no room for.
func (x *Exchange) anyMember(b *Bundle, lot float64) []byte {
	if lot*x.share(b) > mostShares*mostOwnChildren {
		return nil
	}
	for i, start := 0, x.node.Random.IntN(len(b.members)+1); i < len(b.members); i++ {
		if m := &b.members[(start+i)%len(b.members)]; m.follower != nil && m.vouchedAt == 0 && !m.leaf && !x.own(m.stream.Value().Creator) {
			return m.contact.Bytes()
		}
	}
	return nil
}
