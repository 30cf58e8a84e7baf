package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/transport"
)

const (
	// A crowd's newcomer is in a bundle by this time after it is introduced, so a crowded node need not call it.
	bundlingTime = 4 * time.Second
	// If it is not, all of a crowd of up to the first size call it. Fewer of a larger one do, down to the second number.
	smallCrowd, fewCallers = 40, 4
	// A batch has reached all listeners by this time.
	spreadingTime = time.Second
	// A crowded neighbour that is in none of the node's bundles is asked for its own no more often than this.
	browsePause = 2 * time.Second
)

// A prune says which of a peer's entities need not be sent on a link, since they come in bundles.
type prune struct {
	bundles []forward.ID
	except  []uint64
}

// covers reports whether the neighbour that has said this has no need of a send state of an original.
func (f *prune) covers(now seam.Time, o *Original, has level) bool {
	// Whoever is near one of the node's entities gets what it spawns in one trip.
	if len(f.bundles) == 0 || !o.presence.Crowded || slices.Contains(f.except, o.id.Counter) || len(f.except) > 0 && o.presence.Arriving(now) {
		return false
	}
	return slices.ContainsFunc(o.publications, func(c *publication) bool {
		// A send state that exists ends only once the bundle has had time to bring the entity.
		return slices.Contains(f.bundles, c.membership.bundle.ID) && (has != full || c.carried() && now.Sub(c.echo.heardAt) >= spreadingTime)
	})
}

// excuses reports whether a neighbour's introductions can be ignored. If it has an entity that is not crowded, it
// finds the node's in a bundle, and calls.
func (r *Replicator) excuses(now seam.Time, n *neighbour) bool {
	if len(n.introduced) == 0 || len(r.memberships)+len(r.forwarded.marks) == 0 && !r.links.RelaysScarce() {
		return false
	}
	var since seam.Time
	if n.newcomer {
		since = n.metAt
	}
	for _, o := range r.originals {
		if n.introduced[o.subscription] == 0 {
			continue
		}
		if !o.presence.Crowded || o.presence.Hidden {
			return false
		}
		since = max(since, o.crowding.changedAt)
	}
	switch {
	case r.shownInBundle(n):
		return true
	case r.links.RelaysScarce() && !r.links.Direct(n.contact) && r.bundles.Known():
		return true // It will be in one as soon as it sees this node's entities in theirs.
	case n.link != nil || n.afforded:
		return false
	case now.Sub(since) < bundlingTime || now < n.redialAt:
		return true
	}
	// A few calls tell the peer of the crowd. Those of all who see it would jam it, and keep it out of any bundle.
	if size := r.forwarded.within(n.bounds) + 1; r.node.Random.IntN(size) >= max(smallCrowd*smallCrowd/size, fewCallers) {
		n.redialAt = now.Add(bundlingTime)
		return true
	}
	// One link into an unknown crowd shows all of it, so such calls can trickle.
	n.afforded = r.affordDial(now)
	return !n.afforded
}

// shownInBundle reports whether a bundle has what a neighbour was last introduced for. A peer may have entities in
// several places.
func (r *Replicator) shownInBundle(n *neighbour) bool {
	if !r.forwarded.holds(n.contact.Peer) {
		n.shown = false
	} else if !n.shown {
		n.shown = r.forwarded.holdsNear(n.contact.Peer, n.bounds)
	}
	return n.shown
}

// needs reports whether the node depends on a neighbour's link for anything.
func (r *Replicator) needs(now seam.Time, n *neighbour) bool {
	return n.wanted() || slices.ContainsFunc(n.replicas, func(t *replica) bool { return !t.Presence.Hidden && !t.bundled(now) })
}

// sendPrune tells a neighbour of any change in what it need not send.
func (r *Replicator) sendPrune(now seam.Time, n *neighbour) {
	told, changed := &n.told, n.remind
	if len(r.forwarded.marks) == 0 && len(told.bundles) == 0 {
		return
	}
	before := len(told.bundles)
	told.bundles = slices.DeleteFunc(told.bundles, func(id forward.ID) bool { return !r.bundles.Flowing(now, id, forward.DoubtAfter) })
	changed = changed || len(told.bundles) != before
	for _, t := range n.replicas {
		t.resumeRoutes(now)
		for s := t.routes; s != nil && !t.near && t.Presence.Crowded; s = s.next {
			if s.bundle.Silence(now) < forward.DoubtAfter && !slices.Contains(told.bundles, s.bundle.ID) && r.scan.at > n.sendingSince {
				told.bundles, changed = append(told.bundles, s.bundle.ID), true
			}
		}
	}
	if len(told.bundles) > 0 && !sameSet(told.except, n.sought.near) {
		told.except, changed = slices.Clone(n.sought.near), true
	}
	if n.remind = false; changed {
		message := &proto.Prune{Except: told.except}
		for _, id := range told.bundles {
			message.Bundles = append(message.Bundles, uint64(id))
		}
		n.link.Send(seam.Interest, &proto.Message{Body: &proto.Message_Prune{Prune: message}})
	}
}

func sameSet(a, b []uint64) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(counter uint64) bool { return !slices.Contains(b, counter) })
}

func (r *Replicator) readPrune(link *transport.Link, message *proto.Prune) {
	if len(message.GetBundles()) > limits.Bundles || len(message.GetExcept()) > limits.Exceptions {
		r.node.Reject(link.Peer(), "prune out of range")
		return
	}
	n := r.neighbours.Get(link.Peer())
	if n == nil {
		return
	}
	n.prune = prune{except: message.GetExcept()}
	for _, id := range message.GetBundles() {
		n.prune.bundles = append(n.prune.bundles, forward.ID(id))
	}
	r.unsettle(n)
}

// greet follows a neighbour's Spawn. Whichever of the two knows of a crowd tells the other.
func (r *Replicator) greet(now seam.Time, n *neighbour, t *replica) {
	if len(n.replicas) == 1 && len(n.told.bundles) == 0 {
		n.sendingSince = now
	}
	switch {
	case t.routes != nil:
		// It may have forgotten what it was told.
		n.remind = n.remind || !t.stub && !t.near && slices.Contains(n.told.bundles, t.routes.bundle.ID)
	case !t.Presence.Crowded && !n.offered:
		n.offered = true
		r.bundles.Tell(now, n.link)
	case t.Presence.Crowded && !t.Presence.Hidden && now.Sub(n.browsedAt) >= browsePause:
		n.browsedAt = now
		r.bundles.Browse(n.link)
	}
}
