package forward

import (
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

const (
	// What a child costs a second beside the batches' contents: their packets and headings, and acknowledgements.
	childOverhead = 2 * float64(transport.PacketOverhead) * float64(time.Second) / float64(beat)
	// A member is taken to add this many bytes a second until its bundle has been measured.
	usualRate = 20
	// The weight of the latest review in a bundle's rate, when that rises and when it falls.
	risingGain, fallingGain = 0.2, 0.07

	// Of what the node can lend, it promises this share to listeners, which leaves room for newcomers' first batches.
	passedShare = 0.7
	// What is new in a bundle comes in bursts, such as the snapshots of those who join it, and each is multiplied by
	// the children. So a node has at most one child of a bundle for each so many bytes a second of its upstream, and a
	// forwarder one for each so many.
	passedBurst, forwardedBurst = 14_000, 8000
	// Everyone's depth depends on a forwarder's children, so it holds so many bytes a second back for each member of
	// a bundle of its own, up to the second number, and takes this many children however busy it is.
	memberReserve, bundleReserve = 2500, 35_000
	leastChildren                = 3
	// A dead forwarder's members have seconds to reach all in new bundles, so any node passes those to this many.
	rescuedChildren = 3
	// Links that are left for the node's own neighbours.
	reservedLinks = 48

	// It takes no listener while what is queued needs this long. After this long of that, it sheds them.
	longestQueue = 400 * time.Millisecond
	shedAfter    = 1500 * time.Millisecond
	// It offers a bundle as this many hops deeper when all that it can lend is promised, and this many more with a full
	// queue. Listeners would otherwise fill the shallow peers to the brim, and leave the rest idle.
	loadHops, queueHops = 4, 2
)

// lending is the account of what the node sends for others.
type lending struct {
	// In bytes a second.
	allowed, promised, reserved float64
	// The bytes that wait on its children's links, and since when they have been too many.
	queued    int
	lateSince seam.Time
	// A bundle has stopped coming, so its members are being looked for in new ones.
	orphans bool
}

// lateness is the queue as a share of the longest.
func (l *lending) lateness() float64 {
	return float64(l.queued) / (max(l.allowed, 1) * longestQueue.Seconds())
}

func (b *Bundle) childCost() float64 { return b.rate + childOverhead }

func (x *Exchange) measureQueue(now seam.Time) {
	l := &x.lending
	l.queued = 0
	for link, k := range x.kin.All() {
		if k.parentOf > 0 && x.sentLately {
			l.queued += link.Waiting()
		}
	}
	if x.sentLately = l.queued > 0; l.lateness() < 1 {
		l.lateSince = now
	}
}

// reviewLending measures the bundles, and sheds listeners if the node has promised more than it has.
func (x *Exchange) reviewLending(now seam.Time) {
	l := &x.lending
	l.allowed, l.promised, l.reserved, x.reviewedAt = 0, 0, 0, now
	if l.orphans = false; x.willing {
		l.allowed = float64(x.budget.Lendable(now, x.audience.Playing()))
	}
	for _, b := range x.bundles.All() {
		l.orphans = l.orphans || b.version != 0 && b.Silence(now) > stallAfter
		gain, change := fallingGain, float64(b.recent)/reviewEvery.Seconds()-b.rate
		if change > 0 {
			gain = risingGain
		}
		b.rate, b.recent = b.rate+gain*change, 0
		if l.promised += b.childCost() * float64(len(b.children)); b.gathering != nil {
			l.reserved += float64(min(memberReserve*(b.size+1), bundleReserve))
		}
	}
	// Half of the excess at a time, since it may be a burst.
	goal := (l.promised + l.allowed) / 2
	if l.queued > 0 && now.Sub(l.lateSince) >= shedAfter {
		goal = min(goal, passedShare*l.promised)
	}
	for l.promised > goal {
		if !x.shed(now) {
			return
		}
	}
}

// shed turns one listener away: of the heaviest bundle that the node only passes on, if there is one.
func (x *Exchange) shed(now seam.Time) bool {
	var chosen *Bundle
	for _, b := range x.bundles.All() {
		own, chosenOwn := b.gathering != nil, chosen != nil && chosen.gathering != nil
		if len(b.children) > x.leastChildren(b) && (chosen == nil || chosenOwn && !own || chosenOwn == own && b.rate > chosen.rate) {
			chosen = b
		}
	}
	if chosen != nil {
		x.node.Log.Debug("listener shed", "bundle", chosen.ID)
		x.dismissChild(now, chosen, chosen.children[len(chosen.children)-1].link)
	}
	return chosen != nil
}

func (x *Exchange) leastChildren(b *Bundle) int {
	switch {
	case b.gathering != nil:
		return leastChildren
	case x.lending.orphans && x.willing && b.version <= youngVersions:
		return rescuedChildren
	}
	return 0
}

// load is the share of what the node can lend that would be taken with one more child of a bundle.
func (x *Exchange) load(b *Bundle) float64 {
	promised := x.lending.promised + b.childCost()
	if b.gathering == nil {
		promised += x.lending.reserved
	}
	return promised / max(x.lending.allowed, 1)
}

// hasRoom reports whether the node would take one more listener.
func (x *Exchange) hasRoom(b *Bundle, link *transport.Link) bool {
	burst := passedBurst
	if b.gathering != nil {
		burst = forwardedBurst
	}
	// A forwarder needs its links for members.
	linked := link.Kept() || x.links.Room() > reservedLinks*(1+min(x.forwarded, 1)) || b.gathering != nil && b.gathering.carriesFor(link)
	return len(b.children) < x.leastChildren(b) ||
		linked && len(b.children) < max(x.budget.Rate()/burst, leastChildren) && x.load(b) <= passedShare && x.lending.lateness() < 1
}

// offeredDepth is the node's depth in a bundle as it tells a peer.
func (x *Exchange) offeredDepth(b *Bundle, to *transport.Link) int {
	switch {
	case !x.hasRoom(b, to):
		return full
	case b.gathering != nil:
		return 0
	}
	return b.depth + int(loadHops*x.load(b)+queueHops*x.lending.lateness())
}
