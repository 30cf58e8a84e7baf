package scenario

import (
	"math/rand/v2"

	"github.com/throng/throng/sim/internal/course"
)

// Distances here and in stepper.go are for the square of Rueda et al., and grow with a larger one.
const (
	ruedaSide    = 200.0
	clusters     = 5
	clusterSigma = 12.0
	hotPoints    = 3
	// landmarkInset keeps clusters and milling crowds clear of the walls.
	landmarkInset = 30.0
)

// A ground is a square with a corner at the origin, and its landmarks.
type ground struct {
	side, scale  float64
	centres, hot []course.Vec
}

func newGround(seed uint64, side float64) *ground {
	g := &ground{side: side, scale: side / ruedaSide}
	g.centres, g.hot = g.landmarks(Random(seed, "clusters", 0), clusters), g.landmarks(Random(seed, "hot points", 0), hotPoints)
	return g
}

func (g *ground) landmarks(random *rand.Rand, count int) []course.Vec {
	places := make([]course.Vec, count)
	for i := range places {
		places[i] = anyPlace(random, landmarkInset*g.scale, g.side-landmarkInset*g.scale)
	}
	return places
}

func (g *ground) holds(p course.Vec) bool { return min(p.X, p.Y) >= 0 && max(p.X, p.Y) <= g.side }

// Each of the starts places the peer with a given index.
var starts = map[string]func(g *ground, random *rand.Rand, index int) course.Vec{
	"uniform": (*ground).uniform, "skewed": (*ground).skewed, "clustered": (*ground).clustered,
}

func (g *ground) uniform(random *rand.Rand, _ int) course.Vec { return anyPlace(random, 0, g.side) }

// skewed puts three of every four in the quadrant at the origin, and the fourth outside it.
func (g *ground) skewed(random *rand.Rand, index int) course.Vec {
	if index%4 != 3 {
		return anyPlace(random, 0, g.side/2)
	}
	for {
		if place := anyPlace(random, 0, g.side); max(place.X, place.Y) >= g.side/2 {
			return place
		}
	}
}

func (g *ground) clustered(random *rand.Rand, index int) course.Vec {
	for {
		offset := course.Vec{X: random.NormFloat64(), Y: random.NormFloat64()}.Scale(clusterSigma * g.scale)
		if place := g.centres[index%len(g.centres)].Add(offset); g.holds(place) {
			return place
		}
	}
}
