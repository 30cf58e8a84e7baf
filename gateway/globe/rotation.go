package globe

import (
	"math"

	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"
)

// Angles turn a body about its z, then its y, then its x axis, in radians. From the geocentric axes they are psi, theta and phi
// of DIS, and from north, east and down they are heading, pitch and roll.
type Angles struct{ Yaw, Pitch, Roll float64 }

// Rotation turns the body's axes into those that the angles are measured from.
func (a Angles) Rotation() r3.Rotation {
	return Compose(Turn(r3.Vec{Z: a.Yaw}), Compose(Turn(r3.Vec{Y: a.Pitch}), Turn(r3.Vec{X: a.Roll})))
}

// AnglesOf undoes Angles.Rotation. Straight up or down, it puts all of the turn into the yaw.
func AnglesOf(r r3.Rotation) Angles {
	const vertical = 1e-7
	nose, wing, belly := r.Rotate(r3.Vec{X: 1}), r.Rotate(r3.Vec{Y: 1}), r.Rotate(r3.Vec{Z: 1})
	level := math.Hypot(nose.X, nose.Y)
	if pitch := math.Atan2(-nose.Z, level); level > vertical {
		return Angles{math.Atan2(nose.Y, nose.X), pitch, math.Atan2(wing.Z, belly.Z)}
	}
	return Angles{math.Atan2(-wing.X, wing.Y), math.Copysign(math.Pi/2, -nose.Z), 0}
}

// Turn is the rotation about a vector, by as many radians as that is long.
func Turn(by r3.Vec) r3.Rotation {
	if angle := r3.Norm(by); angle > 0 {
		return r3.NewRotation(angle, by)
	}
	return r3.Rotation{Real: 1}
}

// Compose applies inner first.
func Compose(outer, inner r3.Rotation) r3.Rotation {
	return r3.Rotation(quat.Mul(quat.Number(outer), quat.Number(inner)))
}

// Inverse undoes a rotation.
func Inverse(r r3.Rotation) r3.Rotation { return r3.Rotation(quat.Conj(quat.Number(r))) }

// Between returns the radians from one rotation to another.
func Between(a, b r3.Rotation) float64 {
	return 2 * math.Acos(min(1, math.Abs(Compose(Inverse(a), b).Real)))
}
