package scenario

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

// The movements of Rueda et al. The paper leaves these values open, so they are ours.
const (
	stepTime   = time.Second
	millRadius = 15.0
	nearRadius = 50.0
	// A circle's radius is drawn anew every so many steps, on average.
	smallestCircle, largestCircle = 5.0, 30.0
	stepsPerCircle                = 10
)

// attractions tells the movements apart, by how far a hot point draws walkers. The others circle.
var attractions = map[string]float64{"ccp": 0, "hpn": nearRadius, "hpa": math.Inf(1)}

// A stepper lays out one path, in strides of equal length.
type stepper struct {
	*ground
	random     *rand.Rand
	position   course.Vec
	stride     float64
	attraction float64
	angle      float64
	radius     float64 // Of its present circle.
}

func (s *stepper) path(from, until time.Duration) *course.Path {
	s.angle, s.radius = anyAngle(s.random), s.scale*between(s.random, smallestCircle, largestCircle)
	goal, drawn := course.Vec{}, false
	var waypoints []course.Waypoint
	for at := from; at <= until; at += stepTime {
		waypoints = append(waypoints, course.Waypoint{At: at, Position: s.position})
		if !drawn {
			goal = slices.MinFunc(s.hot, func(a, b course.Vec) int {
				return cmp.Compare(s.position.Distance(a), s.position.Distance(b))
			})
			drawn = s.position.Distance(goal) < s.attraction
		}
		switch {
		case !drawn:
			s.circle()
		case s.position.Distance(goal) > s.scale*millRadius:
			s.angle = math.Atan2(goal.Y-s.position.Y, goal.X-s.position.X)
		default:
			s.mill(goal)
		}
		s.position = s.next()
	}
	return course.NewPath(waypoints)
}

func (s *stepper) next() course.Vec {
	return s.position.Add(course.Heading(s.angle).Scale(s.stride))
}

func (s *stepper) circle() {
	if s.random.IntN(stepsPerCircle) == 0 {
		s.radius = s.scale * between(s.random, smallestCircle, largestCircle)
	}
	s.angle += s.stride / s.radius
	if x := s.next().X; x < 0 || x > s.side {
		s.angle = math.Pi - s.angle
	}
	if y := s.next().Y; y < 0 || y > s.side {
		s.angle = -s.angle
	}
}

func (s *stepper) mill(goal course.Vec) {
	for {
		// A long stride may have no way to stay in the crowd.
		if s.angle = anyAngle(s.random); s.next().Distance(goal) <= s.scale*millRadius || s.stride > s.scale*millRadius/2 {
			return
		}
	}
}
