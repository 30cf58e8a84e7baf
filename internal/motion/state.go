// Package motion is dead reckoning: estimating how an entity moves, predicting it, packing the prediction for the wire, and
// blending one prediction into the next. It imports only from internal.
package motion

import (
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
)

// What an entity has if its game does not say: how far a replica may stray, and the most poses a second.
const (
	DefaultTolerance = 0.1
	DefaultMaxRate   = 20
)

// Acceleration is trusted for this many seconds, so that the replica of a silent owner coasts
// and does not speed up for ever.
const accelerationHorizon = 2.0

// A Pose is where an entity is and how it moves.
type Pose struct {
	Position, Velocity geom.Vec
	Rotation           geom.Quat
	Spin               geom.Vec // Radians a second, about the world's axes.
}

// Halted returns the pose at rest.
func (p Pose) Halted() Pose { return Pose{Position: p.Position, Rotation: p.Rotation} }

// Carry returns the pose in the world of something that is fixed at a place and a rotation in this pose's own axes.
func (p Pose) Carry(place geom.Vec, rotation geom.Quat) Pose {
	offset := p.Rotation.Rotate(place)
	return Pose{Position: p.Position.Add(offset), Velocity: p.Velocity.Add(p.Spin.Cross(offset)), Rotation: rotation.Then(p.Rotation), Spin: p.Spin}
}

// A State is a pose at one time, from which other times are predicted.
type State struct {
	Pose
	Acceleration geom.Vec
	At           seam.Time
}

// Still reports whether the state predicts the same pose for all times.
func (s *State) Still() bool {
	return s.Velocity == geom.Vec{} && s.Spin == geom.Vec{} && s.Acceleration == geom.Vec{}
}

// Gain is the most that its predicted speed can still grow.
func (s *State) Gain() float64 { return accelerationHorizon * s.Acceleration.Length() }

// Course predicts position and velocity, which is cheaper than a whole pose.
func (s *State) Course(at seam.Time) (position, velocity geom.Vec) {
	dt := seconds(at - s.At)
	position, velocity = s.Position.Add(s.Velocity.Scale(dt)), s.Velocity
	if dt > 0 && s.Acceleration != (geom.Vec{}) {
		pushed := min(dt, accelerationHorizon)
		position = position.Add(s.Acceleration.Scale(pushed * (dt - pushed/2)))
		velocity = velocity.Add(s.Acceleration.Scale(pushed))
	}
	return position, velocity
}

// Predict returns the pose at a time.
func (s *State) Predict(at seam.Time) (pose Pose) {
	s.predictInto(&pose, at)
	return pose
}

func (s *State) predictInto(pose *Pose, at seam.Time) {
	pose.Position, pose.Velocity = s.Course(at)
	pose.Rotation, pose.Spin = s.Rotation, s.Spin
	if s.Spin != (geom.Vec{}) {
		pose.Rotation = s.Rotation.Then(geom.Turn(s.Spin.Scale(seconds(at - s.At))))
	}
}

func seconds(t seam.Time) float64 { return float64(t) * 1e-9 }
