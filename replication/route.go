package replication

import (
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/replication/view"
)

// A route is a replica's way through one bundle. It is a forward.Follower.
type route struct {
	// Nil before its snapshot, after its end, and if there was no room for it.
	replica *replica
	owner   *Replicator
	// The replica's next route. It has two while its entity changes bundle.
	next   *route
	bundle *forward.Bundle
	slot   int
	// A pose has been passed over, as the owner was sending its own.
	passed bool
}

func (s *route) Batch(now seam.Time, batch *proto.Batch, at seam.Time, whole bool) {
	r, id := s.owner, s.bundle.Stream(s.slot)
	if s.replica == nil && batch.GetSnapshot() != nil && !r.node.Access.Bars(now, id.Creator) {
		if t := r.replicaOf(id); t != nil {
			if t.routes == nil {
				r.forwarded.add(t)
			}
			s.replica, s.next, t.routes, t.shared = t, t.routes, s, true
		}
	}
	t := s.replica
	if t == nil {
		return
	}
	if m := batch.GetAnchor(); m != nil && m.GetScene() == s.bundle.Scene {
		m.Scene = s.bundle.Scene // One copy for all its members compares faster.
	}
	if err := r.apply(now, t, batch, origin{at: at, source: view.FromForwarder, retold: whole}); err != nil {
		r.node.Decline(id.Creator, err.Error())
		s.leave(now, view.OwnerLost)
	} else if batch.GetEnd() != nil {
		s.leave(now, r.ended(now, t, batch, at, s.bundle.Expiry(s.slot)))
	}
}

func (s *route) Posed(now seam.Time, packed []byte, at seam.Time) {
	t := s.replica
	if t == nil {
		return
	}
	if s.passed = t.heardDirectly(now); !s.passed {
		expected := t.PositionAt(now)
		pose, _ := motion.Unpack(packed)
		t.Follow(now, &pose, at, view.FromForwarder)
		s.owner.posed(now, t, expected)
	}
}

func (s *route) Within(now seam.Time, centre geom.Vec, distance float64, lead time.Duration) bool {
	t := s.replica
	return t != nil && t.PositionAt(now).Near(centre, distance+t.Presence.Radius+lead.Seconds()*t.Speed)
}

func (s *route) Doubt() {
	if s.replica != nil {
		s.owner.markRecovering(s.replica)
	}
}

func (s *route) Gone(now seam.Time, unneeded bool) {
	if s.replica == nil {
		return
	}
	if s.replica.orphan(now, s.bundle.HeardAt(s.slot), s.bundle.Expiry(s.slot)); unneeded {
		s.leave(now, view.OutOfRange)
	} else {
		s.leave(now, view.OwnerLost)
	}
}

func (s *route) leave(now seam.Time, why view.Reason) {
	r, t := s.owner, s.replica
	t.contact = s.bundle.Contact(s.slot)
	link := &t.routes
	for *link != s {
		link = &(*link).next
	}
	if *link, s.replica = s.next, nil; t.routes == nil {
		r.forwarded.remove(t)
	}
	r.settle(now, t, why)
}

// heardDirectly reports whether the owner's own poses count. Once its link falls silent, the forwarded ones take over.
func (t *replica) heardDirectly(now seam.Time) bool {
	return t.comesDirectly() && now.Sub(t.neighbour.link.HeardAt()) < haltAfter
}

// resumeRoutes catches up with the forwarded poses of a replica whose owner no longer sends its own.
func (t *replica) resumeRoutes(now seam.Time) {
	for s := t.routes; s != nil; s = s.next {
		if s.passed && !t.heardDirectly(now) {
			s.bundle.ReplayPose(now, s.slot)
		}
	}
}

// forwardedUntil is how long the replica's bundles vouch for it.
func (t *replica) forwardedUntil() (until seam.Time) {
	for s := t.routes; s != nil; s = s.next {
		until = max(until, s.bundle.Expiry(s.slot))
	}
	return until
}

// bundled reports whether a bundle can be relied on for the replica.
func (t *replica) bundled(now seam.Time) bool {
	for s := t.routes; s != nil && t.Presence.Crowded; s = s.next {
		if s.bundle.Silence(now) < forward.DoubtAfter {
			return true
		}
	}
	return false
}

// DropPeer takes a banned peer's entities from the game, whichever way they come.
func (r *Replicator) DropPeer(now seam.Time, peer ident.PeerID) {
	for i := 0; r.forwarded.holds(peer) && i < len(r.forwarded.marks); i++ {
		if t := r.forwarded.marks[i].replica; t.Owner() == peer {
			t.routes.leave(now, view.OwnerLost)
			i--
		}
	}
	for _, t := range r.recovering {
		if t.Owner() == peer {
			t.expiresAt = 0
		}
	}
}
