package facade_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/sim"
)

var actionSeed = flag.Uint64("action-seed", 1, "the seed of the network in BenchmarkAction")

// An actionStage has 60 frames a second, a round trip of 150 ms and 1% loss.
type actionStage struct {
	*stage
	random *rand.Rand
}

func newActionStage(t *testing.T) *actionStage {
	seed := story.Seed(t)
	t.Parallel()
	return actionStageOf(t, seed)
}

func actionStageOf(tb testing.TB, seed uint64) *actionStage {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: seed, Delay: 75 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	s := &actionStage{&stage{TB: tb, frame: time.Second / 60, network: network}, rand.New(rand.NewPCG(seed, 7))}
	s.seed = s.join()
	return s
}

// meet has some players with 1 Mbit/s come to the plaza, and see each other.
func (s *stage) meet(size int) (c crowd) {
	s.Helper()
	for i := range size {
		c = append(c, s.person(facade.Config{}, plaza(i)))
		s.run(200 * time.Millisecond)
	}
	s.within(20*time.Second, "all list all", c.acquainted)
	s.run(2 * time.Second)
	c.forget()
	return c
}

// every has a game call a function at a steady rate, until that returns false.
func (g *game) every(period time.Duration, call func() bool) {
	due, going := g.stage.elapsed, true
	g.scripts = append(g.scripts, func(float64) {
		for ; going && due <= g.stage.elapsed; due += period {
			going = call()
		}
	})
}

// take returns the events so far, and forgets them.
func (g *game) take() (events []facade.Event) {
	events, g.events = g.events, nil
	return events
}

func percentile(ages []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(ages))[int(share*float64(len(ages)-1))]
}

// BenchmarkAction measures what an action game relies on, on the virtual network. The tests play the same at smaller sizes.
func BenchmarkAction(b *testing.B) {
	for _, trial := range []struct {
		name string
		play func(*testing.B, *actionStage)
	}{
		{"shots", measureShots}, {"falls", measureFalls}, {"time", measureWorldTime}, {"monsters", measureMonsters},
		{"blob", measureBlob}, {"voice", measureVoice}, {"passenger", measurePassenger},
	} {
		b.Run(trial.name, func(b *testing.B) {
			for b.Loop() {
				trial.play(b, actionStageOf(b, *actionSeed))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
