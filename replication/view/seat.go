package view

import (
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
)

// A Seat is where an entity rides another, in that one's own axes.
type Seat struct {
	Parent   ident.EntityID
	Position geom.Vec
	Rotation geom.Quat
}

// A Ride is an entity's stay in a seat. It never changes.
type Ride struct {
	Seat
	Since seam.Time
	// Mount returns the parent, or nil if the node has none to show.
	Mount func() Mount
	// Former returns where the parent was before it last changed hands.
	Former func(at seam.Time) (motion.Pose, bool)
}

// A Mount is an entity that may be ridden: a listing, or an original. Its poses take no account of a seat of its own.
type Mount interface {
	// Ride returns nil unless it rides another itself.
	Ride() *Ride
	Drawn(now seam.Time) motion.Pose
	Was(at seam.Time) (motion.Pose, bool)
}

// Pose returns the rider's, exactly on its parent as that is drawn now. It reports false if there is no parent, or no ride.
func (r *Ride) Pose(now seam.Time) (motion.Pose, bool) {
	return r.carried(now, func(m Mount, now seam.Time) (motion.Pose, bool) { return m.Drawn(now), true })
}

// PoseAt returns where an entity was, and the seat that it had, if any.
func PoseAt(m Mount, at seam.Time) (motion.Pose, *Seat, bool) {
	if pose, ok := m.Ride().carried(at, Mount.Was); ok {
		return pose, &m.Ride().Seat, true
	}
	pose, ok := m.Was(at)
	return pose, nil, ok
}

func (r *Ride) carried(at seam.Time, poseOf func(Mount, seam.Time) (motion.Pose, bool)) (motion.Pose, bool) {
	if r == nil || at < r.Since {
		return motion.Pose{}, false
	}
	parent := r.Mount()
	if parent == nil || parent.Ride() != nil && !r.Grounded(ident.EntityID{}) {
		return motion.Pose{}, false
	}
	pose, ok := parent.Ride().carried(at, poseOf)
	if !ok {
		pose, ok = poseOf(parent, at)
	}
	if !ok {
		pose, ok = r.Former(at)
	}
	return pose.Carry(r.Position, r.Rotation), ok
}

// Grounded reports whether the line of parents ends within the limit, and does not lead back to the rider.
func (r *Ride) Grounded(rider ident.EntityID) bool {
	for range limits.Seats {
		if r.Parent == rider {
			return false
		}
		parent := r.Mount()
		if parent == nil || parent.Ride() == nil {
			return true
		}
		r = parent.Ride()
	}
	return false
}

// Ride is what the replica's owner has last said, or nil.
func (t *Replica) Ride() *Ride { return t.ride }

// SetRide takes that of an anchor, or nil, unless the replica has a later anchor.
func (t *Replica) SetRide(anchor uint64, ride *Ride) {
	if anchor == t.anchoredAt && (ride == nil || t.ride == nil || ride.Seat != t.ride.Seat) {
		t.ride = ride
	}
}

// Carry takes the replica to where its parent is, as a pose from its owner would. It reports false if there is no parent.
func (t *Replica) Carry(now seam.Time) bool {
	pose, ok := t.ride.Pose(now)
	if ok {
		t.predictFrom(now, motion.State{Pose: pose, At: now}, false)
	}
	return ok
}

// shownRide is nil while the guard holds the replica back, since a seat would be a way round that.
func (t *Replica) shownRide() *Ride {
	if t.ride == nil || t.vetting != nil && t.vetting.held {
		return nil
	}
	return t.ride
}

// Ride implements Mount.
func (l *Listing) Ride() *Ride {
	if l.assumed != nil {
		return nil
	}
	return l.replica.shownRide()
}

// Drawn implements Mount.
func (l *Listing) Drawn(now seam.Time) motion.Pose {
	if l.assumed != nil && !l.ended {
		return l.assumed.Predict(now)
	}
	return l.replica.blend.Draw(now)
}
