package pdu

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/gateway/globe"
)

// An Algorithm says how to carry an entity on between its PDUs. An unknown one is taken for Static.
type Algorithm uint8

// The algorithms: fixed or rotating, with a rate of position or of velocity, in the world's axes or the body's.
const (
	Static Algorithm = iota + 1
	FPW
	RPW
	RVW
	FVW
	FPB
	RPB
	RVB
	FVB
)

func (a Algorithm) moves() bool       { return a >= FPW && a <= FVB }
func (a Algorithm) rotates() bool     { return a == RPW || a == RVW || a == RPB || a == RVB }
func (a Algorithm) accelerates() bool { return a == RVW || a == FVW || a == RVB || a == FVB }
func (a Algorithm) inBody() bool      { return a >= FPB && a <= FVB }

func widen(v [3]float32) r3.Vec { return r3.Vec{X: float64(v[0]), Y: float64(v[1]), Z: float64(v[2])} }

func narrow(v r3.Vec) [3]float32 { return [3]float32{float32(v.X), float32(v.Y), float32(v.Z)} }

// rates returns those that the state's algorithm uses, and zero for the rest.
func (s *Fixed) rates() (velocity, acceleration, spin r3.Vec) {
	if s.Appearance&Frozen != 0 || !s.Algorithm.moves() {
		return velocity, acceleration, spin
	}
	if s.Algorithm.accelerates() {
		acceleration = widen(s.Acceleration)
	}
	if s.Algorithm.rotates() {
		spin = widen(s.AngularVelocity)
	}
	return widen(s.Velocity), acceleration, spin
}

// Rests reports whether the entity stays as it is.
func (s *Fixed) Rests() bool {
	velocity, acceleration, spin := s.rates()
	return velocity == r3.Vec{} && acceleration == r3.Vec{} && spin == r3.Vec{}
}

// Curves reports whether the entity's velocity changes.
func (s *Fixed) Curves() bool {
	_, acceleration, spin := s.rates()
	return acceleration != r3.Vec{} || s.Algorithm.inBody() && spin != r3.Vec{}
}

// Reckon returns where the entity is some time after its PDU.
func (s *Fixed) Reckon(after time.Duration) globe.Motion {
	t, angles := after.Seconds(), widen(s.Orientation)
	attitude := globe.Angles{Yaw: angles.X, Pitch: angles.Y, Roll: angles.Z}.Rotation()
	velocity, acceleration, spin := s.rates()
	m := globe.Motion{Attitude: globe.Compose(attitude, globe.Turn(r3.Scale(t, spin))), Spin: attitude.Rotate(spin)}
	var way r3.Vec
	if s.Algorithm.inBody() {
		// Senders differ on whether the acceleration includes that of the turn. A steady turn has none beside that.
		if beside := r3.Sub(acceleration, r3.Cross(spin, velocity)); r3.Norm(beside) < r3.Norm(acceleration) {
			acceleration = beside
		}
		way, m.Velocity = attitude.Rotate(turningWay(velocity, acceleration, spin, t)), m.Attitude.Rotate(r3.Add(velocity, r3.Scale(t, acceleration)))
	} else {
		way, m.Velocity = turningWay(velocity, acceleration, r3.Vec{}, t), r3.Add(velocity, r3.Scale(t, acceleration))
	}
	m.Position = r3.Add(r3.Vec{X: s.Location[0], Y: s.Location[1], Z: s.Location[2]}, way)
	return m
}

// turningWay integrates a velocity that grows steadily in axes that turn steadily.
func turningWay(velocity, acceleration, spin r3.Vec, t float64) r3.Vec {
	// Below this angle the formulas lose more to rounding than the turn amounts to.
	const straight = 1e-6
	rate := r3.Norm(spin)
	if rate*t < straight {
		return r3.Add(r3.Scale(t, velocity), r3.Scale(t*t/2, acceleration))
	}
	axis := r3.Scale(1/rate, spin)
	// The part of v along the axis stays, and the rest goes round it.
	weigh := func(v r3.Vec, along, across, around float64) r3.Vec {
		parallel := r3.Scale(r3.Dot(v, axis), axis)
		return r3.Add(r3.Add(r3.Scale(along, parallel), r3.Scale(across, r3.Sub(v, parallel))), r3.Scale(around, r3.Cross(axis, v)))
	}
	sin, cos := math.Sincos(rate * t)
	versine := 2 * math.Pow(math.Sin(rate*t/2), 2)
	return r3.Add(
		weigh(velocity, t, sin/rate, versine/rate),
		weigh(acceleration, t*t/2, t*sin/rate-versine/(rate*rate), sin/(rate*rate)-t*cos/rate))
}

// Place undoes Reckon, with no acceleration. It puts RPB in place of RVB, whose zero acceleration receivers read in two ways.
func (s *Fixed) Place(m globe.Motion) {
	if s.Algorithm == RVB {
		s.Algorithm = RPB
	}
	angles, toBody := globe.AnglesOf(m.Attitude), globe.Inverse(m.Attitude)
	s.Location, s.Orientation = [3]float64{m.Position.X, m.Position.Y, m.Position.Z}, narrow(r3.Vec{X: angles.Yaw, Y: angles.Pitch, Z: angles.Roll})
	s.Velocity, s.Acceleration, s.AngularVelocity = narrow(m.Velocity), [3]float32{}, [3]float32{}
	if s.Algorithm.inBody() {
		s.Velocity = narrow(toBody.Rotate(m.Velocity))
	}
	if s.Algorithm.rotates() {
		s.AngularVelocity = narrow(toBody.Rotate(m.Spin))
	}
}
