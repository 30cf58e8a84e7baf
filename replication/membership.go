package replication

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/transport"
)

const (
	// An entity stays in its old bundle this long after the new one has carried it, or after it has ceased to be
	// crowded, so that its watchers have the new route before they lose the old.
	overlapTime = 2500 * time.Millisecond
	partingTime = 5 * time.Second
	// A forwarder has failed if the entity's news has not come back in this time, or if both it and its bundle have
	// been silent for the second. It is then left alone.
	echoPatience    = 3500 * time.Millisecond
	silencePatience = 2100 * time.Millisecond
	shunTime        = time.Minute
	callPatience    = 2 * time.Second
	// One that has only had no room may have some soon.
	refusalTime = 2 * time.Second

	// An entity joins a bundle whose centre is within this share of its spread, and stays at least this long.
	joiningSpread = 0.7
	leastStay     = 5 * time.Second
	// Beyond this many spreads it leaves even if it has to found a bundle.
	driftedSpread = 1.4
	// The members of a bundle that is smaller than this, and has stopped growing, move to a larger, with this chance at each tick.
	smallBundle   = 12
	mergingChance = 0.03

	// Bundles are kept to about this size with no agreement among their members: where they have come near it on
	// average, two in so many of those who join found another. Smaller ones cost packets, and larger ones depth.
	// In a large crowd the size grows, so that there are about ten.
	leastUsualBundle, mostUsualBundle, usualBundles = 52, limits.BundleMembers * 3 / 4, 9
	// A newcomer that has found no bundle with room waits this long for those that have yet to arrive.
	fillingPatience = 2 * time.Second
	// With no bundle to join, two of a crowd found in the first tick. The chance then doubles this often, so that a
	// lone entity does not wait long.
	foundingDoubling = 250 * time.Millisecond
	// One that only spares a relay starts with one chance in so many, since all who use that relay may come to it at once. A leaf
	// could found one only at that relay, and is as much less likely again.
	unhurriedFounding = 200
	// Word of a new bundle spreads more slowly among narrow links, so it takes no less time than this many bytes.
	foundingBytes = 12_000
	// A forwarder that needs no handshake is preferred by this much of the chance in the choice.
	linkedAdvantage = 0.4
	// A peer with this many times the node's upstream to spare is a volunteer, and is asked first.
	volunteerFactor = 2
)

// A membership is the node's place in one bundle.
type membership struct {
	owner  *Replicator
	bundle *forward.Bundle
	// The link to the forwarder. Nil: that is this node.
	link      *transport.Link
	startedAt seam.Time
	// That link has ended, and the node is the one that has asked for the bundle.
	lost, founding bool
	// Not zero until the forwarder has been asked to found the bundle.
	nonce        uint64
	publications []*publication
	lastHandle   uint32
	// What waits to be sent, and when something last was.
	entries         []*proto.Entry
	entryBytes      int
	posed           []*publication
	sentAt, posedAt seam.Time
}

// tendMemberships keeps each crowded entity in one working bundle nearby.
func (r *Replicator) tendMemberships(now seam.Time) {
	for _, o := range r.originals {
		if o.presence.Crowded && !o.presence.Hidden || len(o.publications) > 0 {
			r.tendPublications(now, o)
		}
	}
	r.memberships = slices.DeleteFunc(r.memberships, func(l *membership) bool {
		if len(l.publications)+len(l.entries) > 0 {
			r.membershipsDue = true
			return false
		}
		if l.bundle.Wanted--; l.link != nil {
			l.link.Release()
		}
		return true
	})
	for _, list := range [...]*ordered.Map[ident.PeerID, seam.Time]{&r.shunned, &r.declined} {
		for peer, until := range list.All() {
			if now >= until {
				list.Delete(peer)
			}
		}
	}
}

func (r *Replicator) tendPublications(now seam.Time, o *Original) {
	var current *publication
	for _, c := range slices.Clone(o.publications) {
		switch {
		case c.dismissed || !r.bundles.Holds(c.membership.bundle):
			r.node.Log.Debug("forwarder refused", "entity", o.id)
			if l := c.membership; l.founding && !l.bundle.Arrived() {
				// It may have one that the node can join, and has then said so.
				r.declined.Set(l.bundle.Forwarder.Peer, now.Add(refusalTime))
				r.bundles.Abandon(now, l.bundle)
				o.crowding.patientSince = now
			} else {
				r.shun(now, l, refusalTime)
			}
			c.interrupt()
			c.close(now, o.leaving(false))
		case c.endsAt != 0 && now >= c.endsAt:
			c.close(now, o.leaving(false))
		case c.endsAt == 0 && c.membership.unanswered(now):
			r.node.Log.Debug("forwarder does not answer", "entity", o.id)
			r.shun(now, c.membership, refusalTime)
			o.crowding.secondFailure = o.crowding.interrupted
			c.retire(now, partingTime)
		case c.failed(now):
			r.node.Log.Debug("forwarder failed", "entity", o.id, "peer", c.membership.bundle.Forwarder.Peer)
			r.shun(now, c.membership, shunTime)
			c.interrupt()
			c.retire(now, partingTime)
		case !o.presence.Crowded:
			c.retire(now, partingTime)
		case c.endsAt == 0:
			current = c
		}
		c.queuePose(now)
	}
	switch {
	case !o.presence.Crowded:
	case current == nil:
		r.findBundle(now, o, true, nil)
	case current.carried():
		o.crowding.interrupted, o.crowding.secondFailure = false, false
		for _, c := range o.publications {
			if c != current {
				c.retire(now, overlapTime)
			}
		}
		if len(o.publications) == 1 && now.Sub(current.startedAt) >= leastStay {
			r.reconsiderBundle(now, o, current.membership.bundle)
		}
	}
}

func (c *publication) interrupt() {
	c.original.crowding.interrupted = c.original.crowding.interrupted || c.echo.ever
}

func (c *publication) retire(now seam.Time, within time.Duration) {
	if c.endsAt == 0 || c.endsAt > now.Add(within) {
		c.endsAt = now.Add(within)
	}
}

// unanswered reports whether the forwarder cannot be reached.
func (l *membership) unanswered(now seam.Time) bool {
	calling := l.link != nil && !l.link.Open() && l.link.HeardAt() < l.startedAt
	return calling && now.Sub(l.startedAt) >= l.patience(callPatience)
}

// patience is longer where the delay is probably the node's own, or its relay's. Another forwarder would only add to that.
func (l *membership) patience(usual time.Duration) time.Duration {
	switch {
	case l.owner.starved():
		return 4 * usual
	case l.owner.budget.Slow():
		return 2 * usual
	}
	return usual
}

// starved reports whether the node is a leaf whose relays are short of upstream.
func (r *Replicator) starved() bool {
	return r.node.Contact.Reach == contact.Symmetric && r.links.RelaysScarce()
}

// failed reports whether a forwarder is to be replaced. On narrow uplinks that can take longer than longestGrace, and the entity
// then vanishes for a moment.
func (c *publication) failed(now seam.Time) bool {
	l := c.membership
	if l.link == nil || c.endsAt != 0 {
		return false
	}
	silent := l.bundle.Arrived() && min(l.bundle.Silence(now), now.Sub(max(l.link.HeardAt(), c.startedAt))) >= silencePatience
	silent = silent && !l.owner.starved()
	return silent || c.echo.overdue(now) >= l.patience(echoPatience)+4*l.link.RoundTrip()+2*l.owner.bundles.Lateness(now)
}

func (r *Replicator) shun(now seam.Time, l *membership, duration time.Duration) {
	peer := l.bundle.Forwarder.Peer
	r.shunned.Set(peer, max(r.shunned.Get(peer), now.Add(duration)))
}

// loseMemberships follows the end of a link.
func (r *Replicator) loseMemberships(now seam.Time, link *transport.Link) {
	for _, l := range r.memberships {
		if l.link != link {
			continue
		}
		r.shun(now, l, refusalTime)
		for len(l.publications) > 0 {
			l.publications[0].interrupt()
			l.publications[0].dismissed = true
			l.publications[0].close(now, nil)
		}
		l.lost = true
	}
}

// reconsiderBundle moves an entity that has strayed from its bundle, or whose bundle has dwindled.
func (r *Replicator) reconsiderBundle(now seam.Time, o *Original, b *forward.Bundle) {
	switch away := o.presence.Position.Distance(b.Bounds.Centre) / o.spread(); {
	case away > 1:
		r.findBundle(now, o, away > driftedSpread, nil)
	case b.Size() < smallBundle && now.Sub(b.JoinedAt) >= leastStay && r.node.Random.Float64() < mergingChance:
		r.findBundle(now, o, false, b)
	default:
		o.crowding.seekingSince = 0
	}
}

// findBundle enters an entity in a bundle, which must be larger than some other if that is given.
func (r *Replicator) findBundle(now seam.Time, o *Original, mayFound bool, largerThan *forward.Bundle) {
	c := &o.crowding
	if c.seekingSince == 0 || !mayFound {
		c.seekingSince = now
	}
	best, meanSize := r.bestBundle(now, o, largerThan)
	chance := 2.0 / float64(o.usualBundle())
	switch {
	case !mayFound || best != nil && (meanSize < o.usualBundle()*3/4 || r.starved()):
		chance = 0 // A starved leaf's relay would have to carry the new bundle too.
	case best != nil:
		chance *= max(math.Pow(float64(meanSize)/float64(o.usualBundle()), 3), 1)
	case c.secondFailure && !r.starved():
		chance = 1
	case r.bundles.Filling() && now.Sub(max(c.changedAt, c.patientSince)) < fillingPatience:
		c.seekingSince = now
		return
	case c.unreachable && (!c.interrupted || r.starved()):
		if chance = math.Exp2(float64(now.Sub(c.seekingSince))/float64(2*foundingDoubling)) / unhurriedFounding; r.node.Contact.Reach == contact.Symmetric {
			chance /= unhurriedFounding
		}
	default:
		doubling := max(float64(foundingDoubling), foundingBytes/float64(r.budget.Rate())*float64(time.Second))
		chance = 2 * float64(foundingDoubling) / doubling * math.Exp2(float64(now.Sub(c.seekingSince))/doubling) / float64(max(c.neighbours, 1))
	}
	var l *membership
	if chance > 0 && r.node.Random.Float64() < chance {
		r.node.Log.Debug("founding a bundle", "why", best == nil)
		l = r.found(now, o)
	}
	if l == nil && best != nil {
		l = r.membershipIn(now, best, 0)
	}
	if l != nil {
		c.seekingSince = 0
		l.publish(now, o)
	}
}

func (o *Original) usualBundle() int {
	return min(max(int(o.crowding.expected)/usualBundles, leastUsualBundle), mostUsualBundle)
}

// bestBundle picks one much at random, since each newcomer costs its forwarder a snapshot for
// every listener. It also returns the mean size of those nearby.
func (r *Replicator) bestBundle(now seam.Time, o *Original, largerThan *forward.Bundle) (best *forward.Bundle, meanSize int) {
	lowest, count := math.Inf(1), 0
	for b := range r.bundles.Listened() {
		held := r.membershipOf(b)
		founding := held != nil && !b.Arrived() && len(held.publications) < o.usualBundle()
		away := o.presence.Position.Distance(b.Bounds.Centre) / o.spread()
		if b.Scene != o.presence.Scene || away > joiningSpread {
			continue
		}
		count, meanSize = count+1, meanSize+b.Size()
		switch {
		case !founding && (!b.Arrived() || !b.Open() || b.Silence(now) > silencePatience/2),
			held == nil && b.Size() > o.usualBundle()*3/2 && r.bundles.Filling() && now.Sub(o.crowding.changedAt) < fillingPatience/4,
			held != nil && held.lost, r.shunned.Has(b.Forwarder.Peer),
			slices.ContainsFunc(o.publications, func(c *publication) bool { return c.membership.bundle == b }),
			largerThan != nil && (b.Size() < largerThan.Size() || b.Size() == largerThan.Size() && b.ID < largerThan.ID):
			continue
		}
		cost := r.node.Random.Float64() + away + float64(b.Size())/float64(2*o.usualBundle())
		if held != nil && (held.link == nil || held.link.Open() || !o.crowding.secondFailure) {
			cost--
		} else if link := r.links.Find(b.Forwarder.Peer); link != nil && link.Open() && !link.Relayed() {
			cost -= linkedAdvantage
		} else if o.crowding.secondFailure && b.Forwarder.Peer != r.node.Peer {
			continue
		} else if b.Forwarder.Peer != r.node.Peer && !r.links.Direct(b.Forwarder) {
			cost += linkedAdvantage
		}
		if cost < lowest {
			best, lowest = b, cost
		}
	}
	return best, meanSize / max(count, 1)
}

func (r *Replicator) membershipOf(b *forward.Bundle) *membership {
	if i := slices.IndexFunc(r.memberships, func(l *membership) bool { return l.bundle == b }); i >= 0 {
		return r.memberships[i]
	}
	return nil
}

func (r *Replicator) membershipIn(now seam.Time, b *forward.Bundle, nonce uint64) *membership {
	l := r.membershipOf(b)
	if l == nil {
		l = &membership{owner: r, bundle: b, nonce: nonce, founding: nonce != 0, startedAt: now}
		if b.Wanted++; b.Forwarder.Peer != r.node.Peer {
			l.link = r.links.To(b.Forwarder)
			l.link.Keep()
			l.link.MarkVital()
		}
		r.memberships = append(r.memberships, l)
	}
	return l
}

// found asks for a new bundle around an entity. It returns nil if there is nobody to ask.
func (r *Replicator) found(now seam.Time, o *Original) *membership {
	forwarder := r.chooseForwarder(now, o)
	if forwarder == nil {
		return nil
	}
	nonce := r.node.Random.Uint64() | 1
	b := r.bundles.Expect(now, forwarder, nonce, o.presence.Scene, o.presence.Bounds())
	if b == nil {
		return nil
	}
	return r.membershipIn(now, b, nonce)
}

// chooseForwarder picks among the node and its open links, so a volunteer is found only by those who have it as a seed, a relay or
// a cell's server. It prefers a volunteer, then the node itself unless that is a leaf, then the directly linked peer with most to
// spare, and last the node as a leaf, or any neighbour.
func (r *Replicator) chooseForwarder(now seam.Time, o *Original) *contact.Contact {
	var richest, anyone *transport.Link
	most := 0.0
	for peer, link := range r.links.All() {
		if !link.Open() || r.shunned.Has(peer) || r.declined.Has(peer) || now.Sub(link.HeardAt()) > 10*missedHeartbeat {
			continue
		}
		// Blurred, so that those who found together do not all turn to one.
		if spare := float64(link.Spare()) * (1 + r.node.Random.Float64()); spare > most && !link.Relayed() {
			richest, most = link, spare
		}
		if r.neighbours.Has(peer) && (anyone == nil || r.node.Random.IntN(4) == 0) {
			anyone = link
		}
	}
	able := now >= o.crowding.overloadedUntil && !r.node.Tunnelled && !r.shunned.Has(r.node.Peer) && !r.declined.Has(r.node.Peer) && r.bundles.CanFound(now)
	switch {
	case richest != nil && richest.Spare() > volunteerFactor*r.budget.Rate():
		return richest.Contact()
	case able && (r.node.Contact.Reach != contact.Symmetric || richest == nil):
		return r.node.Contact
	case richest != nil:
		return richest.Contact()
	case anyone != nil:
		return anyone.Contact()
	}
	return nil
}

// DescribeBundles lists those that the node hears.
func (r *Replicator) DescribeBundles() (described []inspect.Bundle) {
	for b := range r.bundles.Listened() {
		if !b.Arrived() {
			continue
		}
		next := inspect.Bundle{Forwarder: b.Forwarder.Peer, Members: b.Size(), Depth: b.Depth(), Listeners: b.Listeners()}
		if l := r.membershipOf(b); l != nil {
			next.Own = len(l.publications)
		}
		described = append(described, next)
	}
	return described
}
