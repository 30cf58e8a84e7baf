package scenario

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

// The world of Rueda et al., in metres. docs/simulator.md says which values are the paper's.
const (
	ruedaPeers    = 100
	ruedaSide     = 200.0
	ruedaCellSize = 50
	ruedaSteps    = 100
	ruedaStride   = 1.41
	ruedaStepTime = time.Second

	clusters     = 5
	clusterSigma = 12.0
	hotPoints    = 3
	millRadius   = 15.0
	nearRadius   = 50.0
	// landmarkInset keeps clusters and milling crowds clear of the walls.
	landmarkInset = 30.0

	// A circle's radius is drawn anew every so many steps, on average.
	smallestCircle, largestCircle = 5.0, 30.0
	stepsPerCircle                = 10
)

var ruedaEntity = Entity{Interest: 10, Tolerance: 0.1}

// A start places the peer with a given index.
type start func(random *rand.Rand, index int, centres []course.Vec) course.Vec

var starts = map[string]start{"uniform": startUniform, "skewed": startSkewed, "clustered": startClustered}

// attractions tells the movements apart, by how far a hot point draws walkers. The others circle.
var attractions = map[string]float64{"ccp": 0, "hpn": nearRadius, "hpa": math.Inf(1)}

func buildRueda(options Options) (*Script, error) {
	place, err := choose("start", cmp.Or(options.Start, "uniform"), starts)
	if err != nil {
		return nil, err
	}
	attraction, err := choose("movement", cmp.Or(options.Move, "ccp"), attractions)
	if err != nil {
		return nil, err
	}
	script := newScript(options, ruedaPeers, ruedaSteps*ruedaStepTime)
	script.CellSize, script.Entity = ruedaCellSize, ruedaEntity
	if err := script.checkSize(script.Peers); err != nil {
		return nil, err
	}
	centres, hot := landmarks(options.Seed, "clusters", clusters), landmarks(options.Seed, "hot points", hotPoints)
	for i := range script.Peers {
		random := Random(options.Seed, "rueda", i)
		walker := stepper{random: random, position: place(random, i, centres), hot: hot, attraction: attraction}
		script.Actors = append(script.Actors, Actor{Despawn: Never, Path: walker.path(script.Duration + Overtime)})
	}
	joinBeforehand(script.Actors)
	return script, nil
}

func landmarks(seed uint64, purpose string, count int) []course.Vec {
	random := Random(seed, purpose, 0)
	places := make([]course.Vec, count)
	for i := range places {
		places[i] = anyPlace(random, landmarkInset, ruedaSide-landmarkInset)
	}
	return places
}

func startUniform(random *rand.Rand, _ int, _ []course.Vec) course.Vec {
	return anyPlace(random, 0, ruedaSide)
}

// startSkewed puts three of every four in the quadrant at the origin, and the fourth outside it.
func startSkewed(random *rand.Rand, index int, _ []course.Vec) course.Vec {
	if index%4 != 3 {
		return anyPlace(random, 0, ruedaSide/2)
	}
	for {
		if place := anyPlace(random, 0, ruedaSide); max(place.X, place.Y) >= ruedaSide/2 {
			return place
		}
	}
}

func startClustered(random *rand.Rand, index int, centres []course.Vec) course.Vec {
	for {
		offset := course.Vec{X: random.NormFloat64(), Y: random.NormFloat64()}.Scale(clusterSigma)
		if place := centres[index%len(centres)].Add(offset); inSquare(place) {
			return place
		}
	}
}

func inSquare(p course.Vec) bool { return min(p.X, p.Y) >= 0 && max(p.X, p.Y) <= ruedaSide }

// A stepper lays out one path, in strides of equal length.
type stepper struct {
	random     *rand.Rand
	position   course.Vec
	hot        []course.Vec
	attraction float64
	angle      float64
	radius     float64 // Of its present circle.
}

func (s *stepper) path(until time.Duration) *course.Path {
	s.angle, s.radius = anyAngle(s.random), between(s.random, smallestCircle, largestCircle)
	goal, drawn := course.Vec{}, false
	var waypoints []course.Waypoint
	for at := time.Duration(0); at <= until; at += ruedaStepTime {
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
		case s.position.Distance(goal) > millRadius:
			s.angle = math.Atan2(goal.Y-s.position.Y, goal.X-s.position.X)
		default:
			s.mill(goal)
		}
		s.position = s.next()
	}
	return course.NewPath(waypoints)
}

func (s *stepper) next() course.Vec {
	return s.position.Add(course.Heading(s.angle).Scale(ruedaStride))
}

func (s *stepper) circle() {
	if s.random.IntN(stepsPerCircle) == 0 {
		s.radius = between(s.random, smallestCircle, largestCircle)
	}
	s.angle += ruedaStride / s.radius
	if x := s.next().X; x < 0 || x > ruedaSide {
		s.angle = math.Pi - s.angle
	}
	if y := s.next().Y; y < 0 || y > ruedaSide {
		s.angle = -s.angle
	}
}

func (s *stepper) mill(goal course.Vec) {
	for {
		if s.angle = anyAngle(s.random); s.next().Distance(goal) <= millRadius {
			return
		}
	}
}
