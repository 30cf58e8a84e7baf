package replication

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/view"
)

// An original's pose is not kept if the last one that is foresees it to within this share of the tolerance.
const exactShare = 1e-3

// remember follows a change of the entity's latest state.
func (o *Original) remember(now seam.Time, before *motion.State) {
	latest, within := o.history.State(), exactShare*min(o.reckoning.anchor.Tolerance, 1)
	if !o.past.Foresees(before, within) || !o.past.Foresees(latest, within) {
		o.past.Keep(now, before, latest.At, false)
	}
}

// Was implements view.Mount.
func (o *Original) Was(at seam.Time) (motion.Pose, bool) {
	own := o.history.Own()
	pose, known := o.past.At(&own, at, 0)
	return pose, known && (!o.despawned || at <= o.retiredAt)
}

// SnapshotAt is the entity with the pose that it had at a time, and false if it was not the node's then.
func (o *Original) SnapshotAt(at seam.Time) (view.Snapshot, bool) {
	s := o.Snapshot(at)
	var ok bool
	s.Pose, s.Seat, ok = view.PoseAt(o, at)
	return s, ok
}

// A stay is an entity for as long as the node has owned it, or has listed it.
type stay interface {
	Was(at seam.Time) (motion.Pose, bool)
	SnapshotAt(at seam.Time) (view.Snapshot, bool)
}

// formerly returns the stay of an entity that has ended since a time, or nil.
func (r *Replicator) formerly(id ident.EntityID, at seam.Time) stay {
	if o := r.retiredBy[id]; o != nil {
		if _, ok := o.Was(at); ok {
			return o
		}
	}
	for _, l := range r.view.Former() {
		if l.Replica().Entity() != id {
			continue
		}
		if _, ok := l.Was(at); ok {
			return l
		}
	}
	return nil
}

// SnapshotAt returns an entity with the pose that it had at a time, whether it was then the node's own or a replica.
func (r *Replicator) SnapshotAt(id ident.EntityID, at seam.Time) (s view.Snapshot, ok bool) {
	if o := r.Original(id); o != nil {
		s, ok = o.SnapshotAt(at)
	}
	if l := r.view.Listing(id); !ok && l != nil {
		s, ok = l.SnapshotAt(at)
	}
	if !ok {
		if ended := r.formerly(id, at); ended != nil {
			return ended.SnapshotAt(at)
		}
	}
	return s, ok
}

// SnapshotsAt visits what SnapshotAt returns, for every entity that was there at the time.
func (r *Replicator) SnapshotsAt(at seam.Time, visit func(*view.Snapshot)) {
	var gone map[ident.EntityID]bool
	offer := func(id ident.EntityID) {
		if s, ok := r.SnapshotAt(id, at); ok {
			visit(&s)
		}
	}
	offerGone := func(id ident.EntityID) {
		if r.Original(id) != nil || r.view.Listing(id) != nil || gone[id] {
			return
		}
		if gone == nil {
			gone = map[ident.EntityID]bool{}
		}
		gone[id] = true
		offer(id)
	}
	for _, o := range r.originals {
		offer(o.ID())
	}
	for _, l := range r.view.Listings() {
		if id := l.Replica().Entity(); r.Original(id) == nil {
			offer(id)
		}
	}
	for i := len(r.retired) - 1; i >= 0 && r.retired[i].retiredAt >= at; i-- {
		offerGone(r.retired[i].ID())
	}
	for _, l := range r.view.Former() {
		if _, there := l.Was(at); there {
			offerGone(l.Replica().Entity())
		}
	}
}
