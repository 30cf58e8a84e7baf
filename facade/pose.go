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
