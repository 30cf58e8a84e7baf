package replication

import (
	"fmt"
	"slices"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A rider's seat travels in its anchor, and each node draws it on the parent as that node has it. At each tick the rider is also
// moved there, so that all else can treat it like any entity.

// Detached tells the game that an entity has lost the parent that it rode.
type Detached struct{ Rider, Parent ident.EntityID }

// Attach seats the entity on another, which the node owns or lists.
func (o *Original) Attach(now seam.Time, seat view.Seat) error {
	r := o.owner
	ride, own := o.rideOf(now, &seat), r.Original(seat.Parent)
	switch {
	case own != nil && own.presence.Hidden && !o.presence.Hidden:
		return fmt.Errorf("%w: only a hidden entity can ride a hidden one", failure.ErrInvalid)
	case ride.Mount() == nil:
		return fmt.Errorf("%w: the node neither owns nor lists entity %s in this scene", failure.ErrNotFound, seat.Parent)
	case !ride.Grounded(o.ID()):
		return fmt.Errorf("%w: the entity would ride itself, or be more than %d seats from the ground", failure.ErrInvalid, limits.Seats)
	case o.ride == nil || o.ride.Seat != seat:
		o.ride = ride
		o.carry(now)
		o.reanchor(now)
		o.reviewSends(now)
	}
	return nil
}

// Detach leaves the entity at rest where it is, if it rides.
func (o *Original) Detach(now seam.Time) {
	if o.ride == nil {
		return
	}
	pose := o.pose(now)
	o.ride = nil
	o.place(now, pose.Halted())
	o.reanchor(now)
}

// Ride implements view.Mount.
func (o *Original) Ride() *view.Ride { return o.ride }

// Drawn implements view.Mount.
func (o *Original) Drawn(now seam.Time) motion.Pose {
	own := o.history.Own()
	return own.Predict(now)
}

// seated reports whether the entity's neighbours are told of a seat. A hidden one's would give its place away.
func (o *Original) seated() bool { return o.ride != nil && !o.presence.Hidden }

func (o *Original) pose(now seam.Time) motion.Pose {
	if pose, ok := o.ride.Pose(now); ok {
		return pose
	}
	return o.Drawn(now)
}

// carry takes a rider to where its parent is, and reports false if it has none.
func (o *Original) carry(now seam.Time) bool {
	pose, ok := o.ride.Pose(now)
	if ok {
		o.place(now, pose)
	}
	return ok
}

func (o *Original) place(now seam.Time, pose motion.Pose) {
	before := *o.history.State()
	o.history.Reset(pose, now)
	o.remember(now, &before)
}

// bringRiders follows a teleport, and has the node's own riders come along.
func (o *Original) bringRiders(now seam.Time) {
	for _, rider := range o.owner.originals {
		if ride := rider.ride; ride != nil && ride.Parent == o.ID() && ride.Grounded(rider.ID()) && (rider.presence.Hidden || !o.presence.Hidden) {
			rider.Teleport(now, o.presence.Scene, o.Drawn(now).Carry(ride.Position, ride.Rotation))
		}
	}
}

func (o *Original) rideOf(since seam.Time, seat *view.Seat) *view.Ride {
	return o.owner.rideOf(since, seat, &o.presence, o.presence.Hidden)
}

// rideOf returns nil for no seat. Only a rider that keeps its own place secret may have a hidden parent, or it would show where that is.
func (r *Replicator) rideOf(since seam.Time, seat *view.Seat, rider *interest.Presence, secret bool) *view.Ride {
	if seat == nil {
		return nil
	}
	former := func(at seam.Time) (motion.Pose, bool) {
		if m := r.formerly(seat.Parent, at); m != nil {
			return m.Was(at)
		}
		return motion.Pose{}, false
	}
	return &view.Ride{Seat: *seat, Since: since, Former: former, Mount: func() view.Mount {
		if o := r.Original(seat.Parent); o != nil && o.presence.Scene == rider.Scene && (secret || !o.presence.Hidden) {
			return o
		}
		if t := r.presentReplica(seat.Parent); t != nil && t.Listed() && t.Presence.Scene == rider.Scene {
			return t.Listing()
		}
		return nil
	}}
}

func (r *Replicator) carryRiders(now seam.Time) {
	for _, o := range r.originals {
		if o.ride != nil && (!o.ride.Grounded(o.ID()) || !o.carry(now)) {
			r.view.Add(&Detached{o.ID(), o.ride.Parent}, 0, true)
			o.Detach(now)
		}
	}
	r.riders = slices.DeleteFunc(r.riders, func(t *replica) bool {
		if t.extras.riding = t.Ride() != nil && r.replicas[t.stream] == t; t.extras.riding {
			r.carryReplica(now, t)
		}
		return !t.extras.riding
	})
}

// carryReplica moves a rider with its parent. Without that, it has the owner send poses after all.
func (r *Replicator) carryReplica(now seam.Time, t *replica) {
	expected := t.PositionAt(now)
	carried := t.Ride().Grounded(t.Entity()) && t.Carry(now)
	if carried {
		r.posed(now, t, expected)
	}
	if x := t.extras; t.neighbour != nil && x.posesAsked == carried && !t.neighbour.link.Congested() {
		x.posesAsked = !carried
		t.neighbour.link.Send(seam.Updates, &proto.Message{Body: &proto.Message_PoseRequest{PoseRequest: &proto.PoseRequest{Handle: t.handle, Wanted: x.posesAsked}}})
	}
}

func (r *Replicator) readSeat(now seam.Time, t *replica, anchor *proto.Anchor, sentAt seam.Time) {
	t.SetRide(anchor.GetPosition(), r.rideOf(log.Before(sentAt, anchor.GetAgeMs()), DecodeSeat(anchor.GetSeat()), &t.Presence, false))
	if t.Ride() == nil {
		return
	}
	if t.Carry(now); !t.extra().riding {
		t.extras.riding, r.riders = true, append(r.riders, t)
	}
}

func (r *Replicator) readPoseRequest(now seam.Time, link *transport.Link, m *proto.PoseRequest) {
	if n := r.neighbours.Get(link.Peer()); n != nil && n.link == link && n.handles[m.GetHandle()] != nil {
		f := n.handles[m.GetHandle()]
		f.lacksParent = m.GetWanted()
		f.queuePose(now)
	}
}

// EncodeSeat converts one, which may be nil, for the wire.
func EncodeSeat(seat *view.Seat) *proto.Seat {
	if seat == nil {
		return nil
	}
	return &proto.Seat{Parent: seat.Parent.Bytes(), Position: proto.VecOf(seat.Position), Rotation: proto.QuatOf(seat.Rotation)}
}

// DecodeSeat undoes that for a valid one.
func DecodeSeat(m *proto.Seat) *view.Seat {
	if m == nil {
		return nil
	}
	parent, _ := ident.EntityFromBytes(m.GetParent())
	rotation, _ := m.GetRotation().Geom().Unit()
	return &view.Seat{Parent: parent, Position: m.GetPosition().Geom(), Rotation: rotation}
}
