package facade_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// The world of the scenario badumna-dense, with its players at rest.
const (
	townPlayers, townSide, townInterest = 100, 900, 300
	townStep                            = 10 * time.Millisecond
)

type town struct {
	*testing.B
	network  *sim.Network
	random   *rand.Rand
	nodes    []*facade.Node
	entities []*facade.Entity
	places   []facade.Pose
	scenes   []string
}

func newTown(b *testing.B) *town {
	p := &town{B: b, random: rand.New(rand.NewPCG(1, 2)), scenes: make([]string, townPlayers)}
	p.network = sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	for range townPlayers {
		node, err := p.network.Join(facade.Config{World: "town", CellSize: 1000})
		if err != nil {
			b.Fatal(err)
		}
		place := p.anywhere()
		entity, err := node.Spawn(facade.EntityConfig{Pose: place, Radius: 1, Interest: townInterest, Tolerance: 0.5})
		if err != nil {
			b.Fatal(err)
		}
		p.nodes, p.entities, p.places = append(p.nodes, node), append(p.entities, entity), append(p.places, place)
		p.run(200 * time.Millisecond)
	}
	p.run(20 * time.Second)
	return p
}

func (p *town) anywhere() facade.Pose {
	return at(townSide*p.random.Float64(), townSide*p.random.Float64())
}

func (p *town) run(d time.Duration) {
	p.network.Advance(d)
	for _, node := range p.nodes {
		for range node.Poll() {
		}
	}
}

// teleport returns the seconds until the player lists everyone in range.
func (p *town) teleport(player int, scene string) float64 {
	p.places[player], p.scenes[player] = p.anywhere(), scene
	if err := p.entities[player].Teleport(scene, p.places[player]); err != nil {
		p.Fatal(err)
	}
	waited := time.Duration(0)
	for other, entity := range p.entities {
		if other == player || p.scenes[other] != scene || apart(p.places[other], p.places[player]) > townInterest {
			continue
		}
		for ; ; waited += townStep {
			if _, listed := p.nodes[player].Replica(entity.ID()); listed {
				break
			} else if waited > 10*time.Second {
				p.Fatalf("player %d does not see player %d", player, other)
			}
			p.run(townStep)
		}
	}
	return waited.Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkTeleport times a first view after a teleport: within the world, and back from another scene once the links have ended.
func BenchmarkTeleport(b *testing.B) {
	for b.Loop() {
		p := newTown(b)
		var within, back []float64
		for player := 1; player < townPlayers; player += 2 {
			within = append(within, p.teleport(player, ""))
			p.run(time.Second)
		}
		for player := 2; player < townPlayers; player += 4 {
			p.teleport(player, "cave")
			p.run(40 * time.Second)
			back = append(back, p.teleport(player, ""))
		}
		b.ReportMetric(median(within), "within-p50-s")
		b.ReportMetric(median(back), "back-p50-s")
	}
}

func apart(a, b facade.Pose) float64 {
	return math.Hypot(a.Position.X-b.Position.X, a.Position.Y-b.Position.Y)
}
