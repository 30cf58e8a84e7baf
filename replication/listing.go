package replication

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/view"
)

// relist shows a replica to the game, or takes it away. It and the originals have been located.
func (r *Replicator) relist(now seam.Time, t *replica) {
	switch seen := t.whole() && r.watched(t); {
	case seen && !t.Listed():
		if t.listedAt = now; t.extras != nil {
			t.extras.listedFrom = nil
		}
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
