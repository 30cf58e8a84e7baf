package faultrun

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/virtual"
)

const (
	// A world is small, so that a seed takes a few seconds and its story can be read.
	minPeers, maxPeers = 6, 16
	// farthestOrigin is as far out as the promises go.
	farthestOrigin = 1e9
)

// A world is what a seed decides before anybody joins.
type world struct {
	peers    int
	cellSize float64
	corner   facade.Vec
	side     float64 // Of the square or cube in which entities stay.
	flat     bool
	scenes   []string
	path     virtual.Path // Between faults. It is never worse than the default network.
	// An entity with more neighbours than this is forwarded, as if it were in a crowd. Zero: none is.
	crowdedAbove int
	nats         natMix
	// slowOneIn is how many players there are for each that has a slow uplink. Zero: none has.
	slowOneIn                      int
	guarded, hasOperator, hasArena bool
}

func randomWorld(seed uint64) world {
	random := newDice(seed, worldDice).random
	w := world{
		peers:    minPeers + random.IntN(maxPeers-minPeers+1),
		cellSize: pick(random, 8, 50, 1000, 1000, 30_000.5),
		flat:     random.IntN(3) > 0,
		scenes:   []string{"", "cave", "tower"}[:pick(random, 1, 1, 2, 3)],
	}
	w.side = w.cellSize * between(random, 1, 3)
	if !w.flat {
		// A cube of the same side would leave most entities alone.
		w.side *= 0.6
	}
	reach := pick(random, w.side, 1e6, farthestOrigin-w.side)
	w.corner = facade.Vec{X: between(random, -reach, reach), Y: between(random, -reach, reach)}
	if !w.flat || random.IntN(2) == 0 {
		w.corner.Z = between(random, -reach, reach)
	}
	w.path.Delay = pick[time.Duration](random, 5, 20, 50, 50) * time.Millisecond
	w.path.Jitter = w.path.Delay / 5
	w.path.Loss = pick(random, 0, 0.01)
	w.crowdedAbove = pick(random, 0, 0, 3, 5)
	w.nats = pick(random, publicMix, publicMix, homeMix, homeMix, evenMix)
	w.slowOneIn = pick(random, 0, 0, 5)
	w.guarded, w.hasOperator = random.IntN(2) == 0, random.IntN(2) == 0
	w.hasArena = random.IntN(3) == 0
	return w
}

func (w world) String() string {
	shape := "cube"
	if w.flat {
		shape = "square"
	}
	crowds := ""
	if w.crowdedAbove > 0 {
		crowds = fmt.Sprintf("; crowded above %d neighbours", w.crowdedAbove)
	}
	return fmt.Sprintf("%d peers in a %s of %.4g at %.4g, cells of %g, scenes %q; delay %v ± %v, loss %g%s; NATs: %s; slow uplinks: %v; guards: %v; an operator: %v; an arena: %v",
		w.peers, shape, w.side, w.corner, w.cellSize, w.scenes, w.path.Delay, w.path.Jitter, w.path.Loss, crowds, w.nats.name, w.slowOneIn > 0, w.guarded, w.hasOperator, w.hasArena)
}

func (w world) randomPlace(random *rand.Rand) facade.Vec {
	offset := facade.Vec{X: random.Float64(), Y: random.Float64()}
	if !w.flat {
		offset.Z = random.Float64()
	}
	return w.corner.Add(offset.Scale(w.side))
}

// randomInterest is 0 now and then, for an entity that sees nothing, and now and then the most that is allowed.
func (w world) randomInterest(random *rand.Rand) float64 {
	some := between(random, 0.15, 0.8)
	return w.cellSize * pick(random, 0, 1, some, some, some, some, some, some)
}
