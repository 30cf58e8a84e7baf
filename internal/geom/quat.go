package geom

import "math"

// A Quat is a rotation. Its methods but Unit expect a length of one.
type Quat struct{ X, Y, Z, W float64 }

// Identity is no rotation.
var Identity = Quat{W: 1}

// Turn returns the rotation about an axis by the axis's length in radians.
func Turn(axis Vec) Quat {
	angle := axis.Length()
	if angle == 0 {
		return Identity
	}
	sin, cos := math.Sincos(angle / 2)
	v := axis.Scale(sin / angle)
	return Quat{v.X, v.Y, v.Z, cos}
}

// Unit scales q to a length of one, and reads zero as no rotation. It reports false if a
// component is not finite.
func (q Quat) Unit() (Quat, bool) {
	largest := max(math.Abs(q.X), math.Abs(q.Y), math.Abs(q.Z), math.Abs(q.W))
	switch {
	case largest == 0:
		return Identity, true
	case !Between(largest, 0, math.MaxFloat64):
		return Identity, false
	case math.Abs(q.dot(q)-1) < 1e-12:
		return q, true
	}
	// Dividing first keeps the squares from overflowing or vanishing.
	q = q.divide(largest)
	return q.divide(math.Sqrt(q.dot(q))), true
}

// Then returns q followed by r, both about the world's axes.
func (q Quat) Then(r Quat) Quat {
	return Quat{
		r.W*q.X + r.X*q.W + r.Y*q.Z - r.Z*q.Y,
		r.W*q.Y - r.X*q.Z + r.Y*q.W + r.Z*q.X,
		r.W*q.Z + r.X*q.Y - r.Y*q.X + r.Z*q.W,
		r.W*q.W - r.X*q.X - r.Y*q.Y - r.Z*q.Z,
	}
}

// Rotate turns a vector.
func (q Quat) Rotate(v Vec) Vec {
	axis := Vec{q.X, q.Y, q.Z}
	twice := axis.Cross(v).Scale(2)
	return v.Add(twice.Scale(q.W)).Add(axis.Cross(twice))
}

// Towards returns the rotation at some share of the shortest way to r.
func (q Quat) Towards(r Quat, share float64) Quat { return q.Then(Turn(q.To(r).Scale(share))) }

// To returns the shortest turn from q to r, as Turn takes it.
func (q Quat) To(r Quat) Vec {
	if q == r {
		return Vec{}
	}
	turn := Quat{-q.X, -q.Y, -q.Z, q.W}.Then(r)
	axis := Vec{turn.X, turn.Y, turn.Z}
	sin := axis.Length()
	if sin == 0 {
		return Vec{}
	}
	return axis.Scale(math.Copysign(2*math.Atan2(sin, math.Abs(turn.W)), turn.W) / sin)
}

func (q Quat) dot(r Quat) float64 { return q.X*r.X + q.Y*r.Y + q.Z*r.Z + q.W*r.W }

func (q Quat) divide(k float64) Quat { return Quat{q.X / k, q.Y / k, q.Z / k, q.W / k} }
