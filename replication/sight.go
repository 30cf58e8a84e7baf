package replication

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/view"
)

// A threshold is a distance: a multiple of the range at which one entity sees another, plus some
// seconds of their movement. Each step from stub to listing comes early enough for the next, and
// is undone further out than it was taken, so that hovering changes nothing.
type threshold struct{ ranges, seconds float64 }

var (
	startStub    = threshold{1.15, 0.8}
	keepStub     = threshold{1.3, 1.0}
	startFull    = threshold{1.08, 0.6}
	keepFull     = threshold{1.25, 0.6}
	startListing = threshold{1.05, 0.25}
	// A listing ends when the entity will soon be this far, well within the promised 1.5 ranges.
	endListing = threshold{1.35, 0.2}
)

// No listing starts beyond this many ranges, and none ends within it.
const listingEdge = 1.2

func (t threshold) at(reach, speed float64) float64 { return t.ranges*reach + t.seconds*speed }

// A level is how much of an entity a neighbour is sent.
type level uint8

const (
	nothing level = iota
	stub
	full
)

// rangeOf is how far a watcher sees an entity. It reports false if it never does.
func rangeOf(watcher, entity *interest.Presence) (float64, bool) {
	return watcher.Interest + entity.Radius, watcher.Interest > 0 && !entity.Hidden
}

// approach returns the distance between two entities, and the speed at which it shrinks.
func approach(a, b *interest.Presence) (distance, closing float64) {
	offset := b.Position.Sub(a.Position)
	if distance = offset.Length(); distance == 0 {
		return 0, 0
	}
	return distance, offset.Dot(a.Velocity.Sub(b.Velocity)) / distance
}

// levelFor works out what a neighbour needs of an original, given what it has, and how near its
// nearest watcher is. It brings the neighbour's next review forward to when it could need more.
func (n *neighbour) levelFor(now seam.Time, o *Original, has level) (needs level, nearest float64) {
	nearest = math.Inf(1)
	favoured := o.favours(n.contact.Peer)
	if favoured && slices.Contains(n.sought.by, o) || o.sendsEarlyTo(now, n) {
		return full, n.distance
	}
	// One that has the entity from a bundle needs its stub only to work out what to send in return.
	pruned := !favoured && n.prune.covers(now, o, has)
	if pruned && !n.needed {
		return nothing, nearest
	}
	if o.subscription != 0 && !n.excused && n.introduced[o.subscription] > 0 || slices.Contains(n.sought.by, o) {
		needs = stub
	}
	if distance, ok := n.awaits(now, o, has, needs); ok && !pruned {
		return full, distance
	}
	for _, t := range n.replicas {
		if t.Presence.Scene != o.presence.Scene {
			continue
		}
		distance, closing := approach(&o.presence, &t.Presence)
		least, speeds, fastest := distance-t.slack(), o.speed+t.Speed, o.owner.pace+t.pace
		if reach, seen := rangeOf(&t.Presence, &o.presence); seen && !pruned {
			switch {
			case least <= startFull.at(reach, max(closing, 0)), has == full && least <= keepFull.at(reach, speeds):
				needs, nearest = full, min(nearest, distance)
			case has != nothing && least <= keepStub.at(reach, speeds):
				needs = max(needs, stub)
			}
			if needs != full {
				n.reviewIn = min(n.reviewIn, timeToClose(least-startFull.at(reach, fastest), fastest, idleReviewEvery))
			}
		}
		if reach, sees := rangeOf(&o.presence, &t.Presence); sees {
			if least <= startStub.at(reach, speeds) || has != nothing && least <= keepStub.at(reach, speeds) {
				needs = max(needs, stub)
			}
			if needs == nothing {
				n.reviewIn = min(n.reviewIn, timeToClose(least-startStub.at(reach, fastest), fastest, idleReviewEvery))
			}
		}
	}
	return needs, nearest
}

// favours reports whether a peer must get the entity from its owner, even in a crowd: for its private properties, or as an heir.
func (o *Original) favours(peer ident.PeerID) bool {
	return !o.presence.Hidden && (slices.Contains(o.audience, peer) || o.will.names(peer))
}

// sees reports whether the neighbour's stubs leave it possible that it lists an original, which has been located.
func (n *neighbour) sees(now seam.Time, o *Original) bool {
	n.locateReplicas(now)
	return n.sends[o] != nil && n.sends[o].sent == full || slices.ContainsFunc(n.replicas, func(t *replica) bool {
		reach, sees := rangeOf(&t.Presence, &o.presence)
		return sees && t.Presence.Scene == o.presence.Scene && t.Presence.Position.Near(o.presence.Position, endListing.at(reach, o.speed+t.Speed)+t.slack())
	})
}

// relist shows a replica to the game, or takes it away. It and the originals have been located.
func (r *Replicator) relist(now seam.Time, t *replica) {
	switch seen := t.whole() && r.watched(t); {
	case seen && !t.Listed():
		t.listedAt = now
		r.view.List(&t.Replica)
	case !seen && t.Listed():
		r.view.Unlist(now, &t.Replica, view.OutOfRange)
	}
}

// listingStableFor is how long a replica's listing cannot change, if it and the node's entities close or part no faster than
// some speed.
func (r *Replicator) listingStableFor(t *replica, speed float64, longest time.Duration) time.Duration {
	p, gap := &t.Presence, math.Inf(1)
	switch o := t.watcher; {
	case t.Listed() && o != nil:
		reach := o.presence.Interest + p.Radius
		gap = max(listingEdge*reach, endListing.at(reach, -speed)) - o.presence.Position.Distance(p.Position)
	case t.whole():
		for _, o := range r.originals {
			if reach, sees := rangeOf(&o.presence, p); sees && o.presence.Scene == p.Scene {
				gap = min(gap, o.presence.Position.Distance(p.Position)-t.listedWithin(reach, speed))
			}
		}
	}
	return timeToClose(gap, speed, longest)
}

// AtOnce makes many changes to the node's entities, and only then works out what those see.
func (r *Replicator) AtOnce(now seam.Time, change func()) {
	r.changing, r.relistDue = true, false
	change()
	if r.changing = false; r.relistDue {
		r.relistAll(now)
	}
}

func (r *Replicator) relistAll(now seam.Time) {
	if r.changing {
		r.relistDue = true
		return
	}
	r.locateAll(now)
	for _, n := range r.neighbours.All() {
		n.locateReplicas(now)
		for _, t := range n.replicas {
			r.relist(now, t)
		}
	}
	r.wakeAll()
	r.checkForwarded(now)
	for _, t := range r.recovering {
		t.Locate(now)
		r.relist(now, t)
	}
}

func (r *Replicator) watched(t *replica) bool {
	if o := t.watcher; o != nil && !o.despawned && o.watches(t) {
		return true
	}
	for _, o := range r.originals {
		if o.watches(t) {
			t.watcher = o
			return true
		}
	}
	return false
}

// wellWithinSight reports whether a replica is so near that it would be listed again, if it were dropped.
func (r *Replicator) wellWithinSight(now seam.Time, t *replica) bool {
	at := t.PositionAt(now)
	return slices.ContainsFunc(r.originals, func(o *Original) bool {
		reach, sees := rangeOf(&o.presence, &t.Presence)
		return sees && o.presence.Scene == t.Presence.Scene && o.presence.Position.Near(at, listingEdge*reach)
	})
}

func (o *Original) watches(t *replica) bool {
	reach, sees := rangeOf(&o.presence, &t.Presence)
	if !sees || o.presence.Scene != t.Presence.Scene {
		return false
	}
	distance, closing := approach(&o.presence, &t.Presence)
	if t.Listed() {
		return distance <= listingEdge*reach || distance <= endListing.at(reach, min(closing, 0))
	}
	return distance <= t.listedWithin(reach, max(closing, 0))
}

func (t *replica) listedWithin(reach, closing float64) float64 {
	if !t.comesDirectly() {
		return listingEdge * reach // Its news comes late, so it needs all the room there is.
	}
	return min(startListing.at(reach, closing)+t.Tolerance(), listingEdge*reach)
}

// Sees visits what the entity has within its range: the replicas that the game is shown, and the
// node's other entities.
func (o *Original) Sees(now seam.Time, visit func(view.Snapshot)) {
	if o.despawned || o.presence.Interest == 0 {
		return
	}
	eye, _ := o.history.State().Course(now)
	for _, l := range o.owner.view.Listings() {
		// The tolerance keeps an entity that is truly in range from being missed for its replica's error.
		if t := l.Replica(); t.Presence.Scene == o.presence.Scene {
			if t.PositionAt(now).Near(eye, o.presence.Interest+t.Presence.Radius+t.Tolerance()) {
				visit(l.Snapshot(now))
			}
		}
	}
	for _, other := range o.owner.originals {
		if reach, sees := rangeOf(&o.presence, &other.presence); sees && other != o && other.presence.Scene == o.presence.Scene {
			if at, _ := other.history.State().Course(now); at.Near(eye, reach) {
				visit(other.Snapshot(now))
			}
		}
	}
}
