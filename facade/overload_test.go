package facade_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// The handshakes of this crowd would fill each uplink for five seconds. Unpaced, they overflow it, links fail, and
// their redials keep it full for good.
func TestCrowdThatArrivesAtOnceOnNarrowUplinksSettles(t *testing.T) {
	const players, upstream = 40, 25_000
	if testing.Short() {
		t.Skip("it takes seconds of CPU")
	}
	s := newStage(t)
	for i := range players {
		g := s.joinAs(facade.Config{World: "test", Upstream: upstream})
		s.network.SetLink(g.Node, sim.LinkConfig{Upstream: upstream})
		g.spawn(facade.EntityConfig{Pose: at(float64(i), 0), Interest: 100})
	}
	allSeeAll := func() bool {
		return !slices.ContainsFunc(s.games[1:], func(g *game) bool { return len(slices.Collect(g.Replicas())) != players-1 })
	}
	s.within(90*time.Second, "all see all", allSeeAll)
	s.watch(20*time.Second, func() {
		if !allSeeAll() {
			t.Fatalf("someone has vanished after %v", s.elapsed)
		}
	})
}
