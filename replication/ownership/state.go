package ownership

import (
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/transport"
)

// A pose is predicted no further than this, so that a false time cannot take it out of range.
const longestFlight = 2 * time.Second

// changedState has what an owner can change, with the properties that differ from some earlier ones.
func changedState(now seam.Time, b *replication.Blueprint, earlier *property.Set) *proto.EntityState {
	return &proto.EntityState{
		Scene: b.Scene, ClockMs: transport.Clock(now), Properties: proto.PropertiesOf(b.Properties.Since(earlier)),
		Position: proto.VecOf(b.Pose.Position), Velocity: proto.VecOf(b.Pose.Velocity), Rotation: proto.QuatOf(b.Pose.Rotation), Spin: proto.VecOf(b.Pose.Spin),
	}
}

// wholeState leaves out the private properties that are not for the heir.
func wholeState(now seam.Time, b *replication.Blueprint, heir ident.PeerID) *proto.EntityState {
	m := changedState(now, b, nil)
	m.Acceleration, m.Teleports = proto.VecOf(b.Acceleration), b.Teleports
	m.Kind, m.Radius, m.Interest, m.Hidden = b.Kind, b.Radius, b.Interest, b.Hidden
	m.Tolerance, m.AngleTolerance, m.Weight, m.IntervalNs = b.Tolerance, b.AngleTolerance, b.Weight, uint64(b.Interval)
	m.StaysClaimable, m.Seat, m.Private = b.StaysClaimable, replication.EncodeSeat(b.Seat), proto.PrivateOf(b.Private.For(heir))
	return m
}

// readChanges undoes changedState, and brings the pose to the present.
func readChanges(now seam.Time, link *transport.Link, m *proto.EntityState, earlier *property.Set) (b replication.Blueprint, ok bool) {
	rotation, finite := m.GetRotation().Geom().Unit()
	state := motion.State{
		Pose:         motion.Pose{Position: m.GetPosition().Geom(), Velocity: m.GetVelocity().Geom(), Rotation: rotation, Spin: m.GetSpin().Geom()},
		Acceleration: m.GetAcceleration().Geom(),
		At:           max(link.LocalTime(now, m.GetClockMs()), now.Add(-longestFlight)),
	}
	properties, err := earlier.With(proto.Entries(m.GetProperties())...)
	b = replication.Blueprint{Scene: m.GetScene(), Pose: state.Predict(now), Acceleration: state.Acceleration, Properties: properties}
	return b, err == nil && finite && len(b.Scene) <= limits.Name &&
		b.Pose.Position.Within(limits.Coordinate) && state.Velocity.Within(limits.Rate) && state.Spin.Within(limits.Rate) && state.Acceleration.Within(limits.Rate)
}

// readState reports false for an entity that no game could have spawned.
func readState(now seam.Time, node *self.Node, link *transport.Link, m *proto.EntityState) (replication.Blueprint, bool) {
	b, ok := readChanges(now, link, m, nil)
	b.Kind, b.Radius, b.Interest, b.Hidden = m.GetKind(), m.GetRadius(), m.GetInterest(), m.GetHidden()
	b.Tolerance, b.AngleTolerance, b.Weight, b.Teleports = m.GetTolerance(), m.GetAngleTolerance(), m.GetWeight(), m.GetTeleports()
	b.Interval, b.StaysClaimable, b.Seat = replication.Interval(m.GetIntervalNs()), m.GetStaysClaimable(), replication.DecodeSeat(m.GetSeat())
	var err error
	b.Private, err = b.Private.With(proto.Privates(m.GetPrivate())...)
	return b, ok && err == nil && log.ValidSeat(m.GetSeat(), node.CellSize) && len(b.Kind) <= limits.Name && geom.Between(b.Radius, 0, node.CellSize) && geom.Between(b.Interest, 0, node.CellSize) &&
		geom.Between(b.Tolerance, limits.MinTolerance, limits.MaxTolerance) && b.AngleTolerance > 0 && geom.Between(b.Weight, limits.MinWeight, limits.MaxWeight)
}
