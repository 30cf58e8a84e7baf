// Package geom is the arithmetic of positions and rotations. It imports nothing of Throng's.
package geom

import "math"

// A Vec is a position, or its rate of change.
type Vec struct{ X, Y, Z float64 }

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v − w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns k·v.
func (v Vec) Scale(k float64) Vec { return Vec{v.X * k, v.Y * k, v.Z * k} }

// Dot returns v·w.
func (v Vec) Dot(w Vec) float64 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }

// Cross returns v × w.
func (v Vec) Cross(w Vec) Vec { return Vec{v.Y*w.Z - v.Z*w.Y, v.Z*w.X - v.X*w.Z, v.X*w.Y - v.Y*w.X} }

// Length returns |v|.
func (v Vec) Length() float64 { return math.Sqrt(v.Dot(v)) }

// Distance returns |v − w|.
func (v Vec) Distance(w Vec) float64 { return v.Sub(w).Length() }

// Near reports whether w is at most reach from v.
func (v Vec) Near(w Vec, reach float64) bool {
	d := v.Sub(w)
	return d.Dot(d) <= reach*reach
}

// Clamp shortens v to a length of at most limit.
func (v Vec) Clamp(limit float64) Vec {
	if length := v.Length(); length > limit {
		return v.Scale(limit / length)
	}
	return v
}

// Within reports whether every coordinate is a number between ±limit.
func (v Vec) Within(limit float64) bool {
	return math.Abs(v.X) <= limit && math.Abs(v.Y) <= limit && math.Abs(v.Z) <= limit
}

// Between reports whether x is a number from low to high. NaN is not.
func Between(x, low, high float64) bool { return x >= low && x <= high }
