package facade_test

import (
	"math"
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
	for _, g := range s.games[1:] {
		g.keepsTo(upstream)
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

func TestSlowNodeDoesNotBlameItsServersForItsOwnQueue(t *testing.T) {
	s := newStage(t)
	for i := range 8 {
		s.person(facade.Config{}, plaza(i))
	}
	slow := s.person(facade.Config{Upstream: 16_000}, at(0, 0))
	s.run(30 * time.Second)
	slow.scripts = append(slow.scripts, func(float64) { _ = slow.entity.Emit("noise", make([]byte, 60), facade.Reliable) }) // Busy is fine.
	var flock []*facade.Entity
	for i := range 12 {
		scout := slow.spawn(facade.EntityConfig{Pose: at(5000*float64(i), 0), Interest: 1000})
		slow.drive(scout, func(seconds float64) facade.Pose { return at(5000*float64(i)+400*math.Sin(seconds), 0) })
		flock = append(flock, scout)
	}
	s.run(30 * time.Second)
	slow.scripts = nil
	s.run(15 * time.Second)
	before := slow.Stats().ByClass.Interest
	s.run(24 * time.Second)
	if rate := (slow.Stats().ByClass.Interest - before) / 24; rate > 4000 {
		t.Errorf("at rest it spends %d bytes a second on interest", rate)
	}
	if slices.ContainsFunc(flock, func(e *facade.Entity) bool { return !e.Ready() }) {
		t.Error("a view is still not whole")
	}
}

// keepsTo fails the test if any second from now on holds more than so many of the game's bytes.
func (g *game) keepsTo(upstream uint64) {
	var sent []uint64
	g.scripts = append(g.scripts, func(float64) {
		sent = append(sent, g.Stats().BytesSent)
		if second := sent[len(sent)-1] - sent[max(len(sent)-1-int(time.Second/frame), 0)]; second > upstream {
			g.stage.Fatalf("%d bytes were sent in the second before %v", second, g.stage.elapsed)
		}
	})
}
