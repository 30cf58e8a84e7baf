package facade

import (
	"fmt"
	"math"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/motion"
)

// A Vec is a position or a rate, in the game's own units and axes.
type Vec struct{ X, Y, Z float64 }

// A Quat is a rotation. Given as zero, it is no rotation; any other is scaled to a unit. A replica's is
// always a unit.
type Quat struct{ X, Y, Z, W float64 }

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec(geom.Vec(v).Add(geom.Vec(w))) }

// Sub returns v − w.
func (v Vec) Sub(w Vec) Vec { return Vec(geom.Vec(v).Sub(geom.Vec(w))) }

// Scale returns v times k.
func (v Vec) Scale(k float64) Vec { return Vec(geom.Vec(v).Scale(k)) }

// Dot returns the dot product.
func (v Vec) Dot(w Vec) float64 { return geom.Vec(v).Dot(geom.Vec(w)) }

// Length returns that of v.
func (v Vec) Length() float64 { return geom.Vec(v).Length() }

// Distance returns that between v and w.
func (v Vec) Distance(w Vec) float64 { return v.Sub(w).Length() }

// Unit returns v with a length of one, or zero if it has none.
func (v Vec) Unit() Vec {
	if length := v.Length(); length > 0 {
		return Vec{v.X / length, v.Y / length, v.Z / length}
	}
	return Vec{}
}

// Lerp interpolates from v at 0 to w at 1.
func (v Vec) Lerp(w Vec, share float64) Vec { return v.Add(w.Sub(v).Scale(share)) }

// AxisAngle returns the rotation by so many radians about an axis, by the right-hand rule.
func AxisAngle(axis Vec, radians float64) Quat {
	return Quat(geom.Turn(geom.Vec(axis.Unit().Scale(radians))))
}

// Rotate returns v turned by q.
func (q Quat) Rotate(v Vec) Vec { return Vec(q.unit().Rotate(geom.Vec(v))) }

// Then returns the rotation q followed by r.
func (q Quat) Then(r Quat) Quat { return Quat(q.unit().Then(r.unit())) }

// Inverse returns the rotation that undoes q.
func (q Quat) Inverse() Quat {
	u := q.unit()
	return Quat{-u.X, -u.Y, -u.Z, u.W}
}

// Slerp interpolates from q at 0 to r at 1, by the shortest way.
func (q Quat) Slerp(r Quat, share float64) Quat { return Quat(q.unit().Towards(r.unit(), share)) }

func (q Quat) unit() geom.Quat {
	u, _ := geom.Quat(q).Unit()
	return u
}

// A Pose is where an entity is, and how it moves.
type Pose struct {
	// Velocity is in units a second.
	Position, Velocity Vec
	Rotation           Quat
	// AngularVelocity is in radians a second, about the world's axes.
	AngularVelocity Vec
}

func (p *Pose) checked() (motion.Pose, error) {
	rotation, ok := geom.Quat(p.Rotation).Unit()
	pose := motion.Pose{Position: geom.Vec(p.Position), Velocity: geom.Vec(p.Velocity), Rotation: rotation, Spin: geom.Vec(p.AngularVelocity)}
	switch {
	case !ok:
		return pose, fmt.Errorf("%w: Rotation is %v, and must be finite", ErrInvalid, p.Rotation)
	case !pose.Position.Within(MaxCoordinate):
		return pose, errBeyond("Position", pose.Position, MaxCoordinate)
	case !pose.Velocity.Within(MaxSpeed):
		return pose, errBeyond("Velocity", pose.Velocity, MaxSpeed)
	case !pose.Spin.Within(MaxSpeed):
		return pose, errBeyond("AngularVelocity", pose.Spin, MaxSpeed)
	}
	return pose, nil
}

func errBeyond(what string, v geom.Vec, limit float64) error {
	if !v.Within(math.MaxFloat64) {
		return fmt.Errorf("%w: %s is %v, and must be finite", ErrInvalid, what, v)
	}
	return fmt.Errorf("%w, %w: %s is %v, and must be within ±%g", ErrInvalid, ErrTooLarge, what, v, limit)
}

func poseOf(p *motion.Pose) Pose {
	return Pose{Position: Vec(p.Position), Velocity: Vec(p.Velocity), Rotation: Quat(p.Rotation), AngularVelocity: Vec(p.Spin)}
}
