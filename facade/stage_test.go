package facade_test

import (
	"cmp"
	"math"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/sim"
)

const frame = 50 * time.Millisecond

// A stage is a world on the default network, with a seed, whose games are stepped frame by frame.
type stage struct {
	testing.TB
	// The time of a frame. Zero: the usual.
	frame   time.Duration
	network *sim.Network
	seed    *game
	games   []*game
	elapsed time.Duration
}

// A game is a node and all that it has been told.
type game struct {
	*facade.Node
	stage  *stage
	world  string
	events []facade.Event
	// A game that is stalled does not poll.
	stalled bool
	scripts []func(seconds float64)
}

func newStage(t *testing.T) *stage { return newLossyStage(t, 0.01) }

func newLossyStage(t *testing.T, loss float64) *stage { return stageOf(t, story.Seed(t), loss) }

// newStageOn is for a test that numbers several plays itself.
func newStageOn(t *testing.T, number uint64, loss float64) *stage {
	return stageOf(t, story.Variant(t, number), loss)
}

func stageOf(t *testing.T, seed uint64, loss float64) *stage {
	t.Parallel()
	return newStageFor(t, seed, loss)
}

func newStageFor(tb testing.TB, seed uint64, loss float64) *stage {
	s := &stage{TB: tb, network: sim.NewNetwork(sim.NetworkConfig{Seed: seed, Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: loss})}
	s.seed = s.join()
	return s
}

func (s *stage) join() *game { return s.joinAs(facade.Config{World: "test"}) }

func (s *stage) joinAs(config facade.Config) *game {
	s.Helper()
	node, err := s.network.Join(config)
	s.must(err)
	g := &game{Node: node, stage: s, world: config.World}
	s.games = append(s.games, g)
	return g
}

// player joins a game with one entity that sees 100 units.
func (s *stage) player(x, y float64) (*game, *facade.Entity) {
	g := s.join()
	return g, g.spawn(facade.EntityConfig{Kind: "player", Pose: at(x, y), Interest: 100})
}

// pair is two players, 10 units apart, who have met.
func (s *stage) pair() (a *game, alice *facade.Entity, b *game, bob *facade.Entity) {
	s.Helper()
	a, alice = s.player(0, 0)
	b, bob = s.player(10, 0)
	s.within(3*time.Second, "the two meet", func() bool { return a.lists(bob) && b.lists(alice) })
	a.events, b.events = nil, nil
	return a, alice, b, bob
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) step() {
	s.network.Advance(cmp.Or(s.frame, frame))
	s.elapsed += cmp.Or(s.frame, frame)
	for _, g := range s.games {
		if !g.stalled {
			g.events = append(g.events, g.Poll()...)
		}
		for _, script := range g.scripts {
			script(s.elapsed.Seconds())
		}
	}
}

func (s *stage) run(d time.Duration) { s.watch(d, func() {}) }

// watch calls check after each frame.
func (s *stage) watch(d time.Duration, check func()) {
	for range d / cmp.Or(s.frame, frame) {
		s.step()
		check()
	}
}

func (s *stage) within(d time.Duration, what string, done func() bool) {
	s.Helper()
	for end := s.elapsed + d; !done(); s.step() {
		if s.elapsed >= end {
			s.Fatalf("not within %v: %s", d, what)
		}
	}
}

func (g *game) spawn(config facade.EntityConfig) *facade.Entity {
	g.stage.Helper()
	entity, err := g.Spawn(config)
	g.stage.must(err)
	return entity
}

// drive moves an entity along a path from now on.
func (g *game) drive(e *facade.Entity, path func(seconds float64) facade.Pose) {
	start := g.stage.elapsed.Seconds()
	g.scripts = append(g.scripts, func(seconds float64) { g.stage.must(e.Move(path(seconds - start))) })
}

func (g *game) lists(e *facade.Entity) bool {
	_, ok := g.Replica(e.ID())
	return ok
}

// errorOf is how far the game's replica of an entity is from the truth, or infinity if it has none.
func (g *game) errorOf(e *facade.Entity) float64 {
	replica, ok := g.Replica(e.ID())
	if !ok {
		return math.Inf(1)
	}
	return distance(replica.Pose.Position, e.Replica().Pose.Position)
}

// meanError watches a replica for a while.
func (g *game) meanError(e *facade.Entity, d time.Duration) float64 {
	sum := 0.0
	g.stage.watch(d, func() { sum += g.errorOf(e) })
	return sum / float64(d/cmp.Or(g.stage.frame, frame))
}

func eventsOf[E facade.Event](g *game) []E {
	var picked []E
	for _, event := range g.events {
		if e, ok := event.(E); ok {
			picked = append(picked, e)
		}
	}
	return picked
}

func at(x, y float64) facade.Pose { return facade.Pose{Position: facade.Vec{X: x, Y: y}} }

// circle runs round a centre at 10 units a second.
func circle(x, y, radius float64) func(float64) facade.Pose {
	return func(seconds float64) facade.Pose {
		sin, cos := math.Sincos(10 * seconds / radius)
		return facade.Pose{Position: facade.Vec{X: x + radius*cos, Y: y + radius*sin}, Velocity: facade.Vec{X: -10 * sin, Y: 10 * cos}}
	}
}

func distance(a, b facade.Vec) float64 { return math.Hypot(math.Hypot(a.X-b.X, a.Y-b.Y), a.Z-b.Z) }

func degreesBetween(a, b facade.Quat) float64 {
	return 2 * math.Acos(min(math.Abs(a.X*b.X+a.Y*b.Y+a.Z*b.Z+a.W*b.W), 1)) * 180 / math.Pi
}

func yaw(angle float64) facade.Quat {
	return facade.Quat{Z: math.Sin(angle / 2), W: math.Cos(angle / 2)}
}
