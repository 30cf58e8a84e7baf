// Package course says where a simulated entity truly is, at any instant.
//
// It imports nothing of Throng.
package course

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math"
	"sort"
	"time"
)

// A Vec is a position or a velocity. It converts to facade.Vec.
type Vec struct{ X, Y, Z float64 }

// Heading returns the flat unit vector at an angle from the X axis, in radians.
func Heading(angle float64) Vec {
	sin, cos := math.Sincos(angle)
	return Vec{X: cos, Y: sin}
}

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v times factor.
func (v Vec) Scale(factor float64) Vec { return Vec{v.X * factor, v.Y * factor, v.Z * factor} }

// DistanceSquared spares the root where distances are only compared.
func (v Vec) DistanceSquared(w Vec) float64 {
	d := v.Sub(w)
	return d.X*d.X + d.Y*d.Y + d.Z*d.Z
}

// Distance returns how far v is from w.
func (v Vec) Distance(w Vec) float64 { return math.Sqrt(v.DistanceSquared(w)) }

// A Waypoint is a place that a path passes at a given time.
type Waypoint struct {
	At       time.Duration
	Position Vec
	// Turns counts the headings that a walker has chosen so far. A bounce off a wall is not one.
	Turns int
}

// A Path runs in straight lines between waypoints, and rests before the first and after the last.
// It is not safe for concurrent use.
type Path struct {
	waypoints []Waypoint
	leg       int // The last one asked for: the next question is nearly always about it too.
}

// NewPath takes at least one waypoint, in strictly rising order of time.
func NewPath(waypoints []Waypoint) *Path { return &Path{waypoints: waypoints} }

// Waypoints must not be changed.
func (p *Path) Waypoints() []Waypoint { return p.waypoints }

// A State is a path at one instant.
type State struct {
	Position, Velocity Vec
	Turns              int
}

// At returns the state at t. At a waypoint, the velocity is that of the leg that starts there.
func (p *Path) At(t time.Duration) State {
	first, last := &p.waypoints[0], &p.waypoints[len(p.waypoints)-1]
	if t < first.At {
		return State{Position: first.Position, Turns: first.Turns}
	}
	if t >= last.At {
		return State{Position: last.Position, Turns: last.Turns}
	}
	if t < p.waypoints[p.leg].At || t >= p.waypoints[p.leg+1].At {
		p.leg = sort.Search(len(p.waypoints), func(i int) bool { return p.waypoints[i].At > t }) - 1
	}
	from, to := &p.waypoints[p.leg], &p.waypoints[p.leg+1]
	velocity := to.Position.Sub(from.Position).Scale(float64(time.Second) / float64(to.At-from.At))
	return State{
		Position: from.Position.Add(velocity.Scale(float64(t-from.At) / float64(time.Second))),
		Velocity: velocity,
		Turns:    from.Turns,
	}
}

// GobEncode lets a path travel to another machine.
func (p *Path) GobEncode() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(p.waypoints)
	return out.Bytes(), err
}

// GobDecode refuses what NewPath must not be given.
func (p *Path) GobDecode(data []byte) error {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&p.waypoints); err != nil {
		return err
	}
	for i := range len(p.waypoints) - 1 {
		if p.waypoints[i].At >= p.waypoints[i+1].At {
			return errors.New("a path runs backwards")
		}
	}
	if len(p.waypoints) == 0 {
		return errors.New("a path is empty")
	}
	return nil
}
