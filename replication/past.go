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
	pose, known := o.past.At(o.history.Own(), at, 0)
	return pose, known && (!o.despawned || at <= o.retiredAt)
}

func (o *Original) snapshotAt(at seam.Time) (view.Snapshot, bool) {
	s := o.Snapshot(at)
	var ok bool
	s.Pose, s.Seat, ok = view.PoseAt(o, at)
	return s, ok
}

// SnapshotAt returns an entity with the pose that it had at a time, whether it was then the node's own or a replica.
func (r *Replicator) SnapshotAt(id ident.EntityID, at seam.Time) (s view.Snapshot, ok bool) {
	if o := r.Original(id); o != nil {
		s, ok = o.snapshotAt(at)
	}
	if o := r.retiredBy[id]; !ok && o != nil {
		s, ok = o.snapshotAt(at)
	}
	if l := r.view.Listing(id); !ok && l != nil {
		s, ok = l.SnapshotAt(at)
	}
	for former := r.view.Former(); !ok && len(former) > 0; former = former[1:] {
		if former[0].Replica().Entity() == id {
			s, ok = former[0].SnapshotAt(at)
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
