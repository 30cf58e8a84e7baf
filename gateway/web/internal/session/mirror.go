package session

import (
	"math"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// A page does not extrapolate rotation. It gets a new one after this many radians.
	angleTolerance = 0.02
	// A page's clock drifts and its frames come late, so a pose that moves is renewed this often.
	renewEvery = 2 * time.Second
)

// A mirror knows where a page draws each replica, so that it is sent only the poses that it could not foresee.
type mirror struct {
	tolerance float64
	shown     map[facade.EntityID]*shown
	last      uint32
	// delay is how far in the past the page draws.
	delay time.Duration
}

type shown struct {
	Row
	at time.Time
}

func newMirror(tolerance float64) mirror {
	return mirror{tolerance: tolerance, shown: map[facade.EntityID]*shown{}}
}

func (m *mirror) add(r *facade.Replica, now time.Time) uint32 {
	m.last = max(m.last+1, 1)
	m.shown[r.ID] = &shown{Row{m.last, pose(r.Pose)}, now}
	return m.last
}

// number is 0 for a replica that is not listed.
func (m *mirror) number(id facade.EntityID) uint32 {
	if s := m.shown[id]; s != nil {
		return s.Number
	}
	return 0
}

func (m *mirror) remove(id facade.EntityID) uint32 {
	defer delete(m.shown, id)
	return m.number(id)
}

func (m *mirror) strayed(node *facade.Node) (rows []Row) {
	now := node.Now()
	replicas := node.Replicas()
	if m.delay > 0 {
		replicas = node.ReplicasAt(now.Add(-m.delay))
	}
	for r := range replicas {
		if s := m.shown[r.ID]; s != nil && s.misleads(&r.Pose, now.Sub(s.at), m.tolerance) {
			s.pose, s.at = pose(r.Pose), now
			rows = append(rows, s.Row)
		}
	}
	return rows
}

func (s *shown) misleads(truth *facade.Pose, age time.Duration, tolerance float64) bool {
	from, v, to, t := s.pose.Position, s.pose.Velocity, truth.Position, age.Seconds()
	if v == truth.Velocity && from == to && s.pose.Rotation == truth.Rotation {
		return false
	}
	a, b := s.pose.Rotation, truth.Rotation
	return age >= renewEvery || math.Hypot(math.Hypot(from.X+v.X*t-to.X, from.Y+v.Y*t-to.Y), from.Z+v.Z*t-to.Z) > tolerance ||
		math.Abs(a.X*b.X+a.Y*b.Y+a.Z*b.Z+a.W*b.W) < math.Cos(angleTolerance/2)
}
