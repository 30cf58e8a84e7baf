package facade_test

import (
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func countOf(replicas iter.Seq[facade.Replica]) int { return len(slices.Collect(replicas)) }

func TestTeleportBetweenScenesKeepsIdAndProperties(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	c := s.join()
	carol := c.spawn(facade.EntityConfig{Scene: "cave", Interest: 100})
	s.must(bob.Set("hat", []byte("felt")))
	s.run(3 * time.Second)
	for _, trip := range []struct {
		scene     string
		x         float64
		seesAlice bool
		seesCarol bool
	}{{"cave", 10, false, true}, {"cave", 7000, false, false}, {"", 90, true, false}, {"cave", -90, false, true}} {
		s.must(bob.Teleport(trip.scene, at(trip.x, 0)))
		if bob.Ready() {
			t.Fatalf("%+v: ready at once", trip)
		}
		s.within(3*time.Second, "bob is ready", bob.Ready)
		if b.lists(alice) != trip.seesAlice || b.lists(carol) != trip.seesCarol {
			t.Fatalf("%+v: ready with the wrong view", trip)
		}
		s.within(time.Second, "the others agree", func() bool { return a.lists(bob) == trip.seesAlice && c.lists(bob) == trip.seesCarol })
	}
	if got, _ := c.Replica(bob.ID()); got.Scene != "cave" || got.Pose.Position.X != -90 || string(got.Property("hat")) != "felt" {
		t.Fatalf("got %+v", got)
	}
}

func TestSetInterestGrowsShrinksAndBlinds(t *testing.T) {
	s := newStage(t)
	a, alice := s.player(0, 0)
	for _, x := range []float64{20, -90, 400, -990} {
		s.join().spawn(facade.EntityConfig{Pose: at(x, 0)})
	}
	for _, c := range []struct {
		interest float64
		sees     int
	}{{100, 2}, {1000, 4}, {30, 1}, {0, 0}, {400, 3}, {0, 0}, {20, 1}} {
		s.must(alice.SetInterest(c.interest))
		s.run(3 * time.Second)
		if listed, seen := countOf(a.Replicas()), countOf(alice.Sees()); listed != c.sees || seen != c.sees {
			t.Fatalf("%+v: lists %d and sees %d", c, listed, seen)
		}
	}
}

func TestSightNeedNotBeMutual(t *testing.T) {
	type config = facade.EntityConfig
	for name, c := range map[string]struct{ watcher, watched config }{
		"hidden camera": {config{Interest: 100, Hidden: true}, config{Pose: at(10, 0), Interest: 100}},
		"lamp":          {config{Interest: 100}, config{Pose: at(99, 0)}},
		"short sight":   {config{Interest: 500}, config{Pose: at(-450, 0), Interest: 20}},
		"mountain":      {config{Interest: 5}, config{Pose: at(0, -1004), Radius: 1000}},
		"the utmost":    {config{Pose: at(-1, 0), Interest: 1000}, config{Pose: at(1998, 0), Radius: 1000}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			a, b := s.join(), s.join()
			watcher, watched := a.spawn(c.watcher), b.spawn(c.watched)
			s.within(3*time.Second, "the watcher sees", func() bool { return a.lists(watched) && watcher.Ready() && watched.Ready() })
			s.must(watcher.Emit("unheard", nil, facade.Reliable))
			s.must(watched.Emit("heard", nil, facade.Reliable))
			s.run(20 * time.Second)
			if len(a.story()) != 1 || len(b.story())+len(eventsOf[facade.Appeared](b)) != 0 || countOf(watcher.Sees()) != 1 {
				t.Fatalf("the watcher got %+v, and the watched %+v", a.events, b.events)
			}
		})
	}
}

func TestSeesIsEachEntitysOwnView(t *testing.T) {
	s := newStage(t)
	a, b := s.join(), s.join()
	west := a.spawn(facade.EntityConfig{Kind: "west", Interest: 50})
	east := a.spawn(facade.EntityConfig{Kind: "east", Pose: at(300, 0), Interest: 50})
	pet := a.spawn(facade.EntityConfig{Kind: "pet", Pose: at(10, 0)})
	camera := a.spawn(facade.EntityConfig{Kind: "camera", Pose: at(150, 0), Interest: 200, Hidden: true})
	a.spawn(facade.EntityConfig{Kind: "bat", Scene: "cave"})
	b.spawn(facade.EntityConfig{Kind: "tower", Pose: at(370, 0), Radius: 30})
	s.run(3 * time.Second)
	for e, want := range map[*facade.Entity]string{west: "[pet]", east: "[tower]", pet: "[]", camera: "[east pet tower west]"} {
		var kinds []string
		for replica := range e.Sees() {
			kinds = append(kinds, replica.Kind)
		}
		if slices.Sort(kinds); fmt.Sprint(kinds) != want {
			t.Errorf("%s sees %v, want %s", e.Replica().Kind, kinds, want)
		}
	}
	if listed := countOf(a.Replicas()); listed != 1 {
		t.Errorf("%d are listed, want only the remote one", listed)
	}
}

func TestReadyMeansThatTheViewIsFull(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		p := s.party()
		g, newcomer := s.player(0, 30)
		s.within(3*time.Second, "the newcomer is ready", newcomer.Ready)
		if listed := countOf(g.Replicas()); listed != len(p.avatars) {
			s.Fatalf("ready with %d of %d", listed, len(p.avatars))
		}
	})
}

func TestFarCoordinatesAreAsGoodAsNear(t *testing.T) {
	for _, edge := range []float64{1e9, -1e9} {
		t.Run(fmt.Sprint(edge), func(t *testing.T) {
			s := newStage(t)
			a, b := s.join(), s.join()
			corner, inside := facade.Pose{Position: facade.Vec{X: edge, Y: edge, Z: edge}}, edge*(1-3e-8)
			orbit := func(seconds float64) facade.Pose {
				pose := circle(inside, inside, 20)(seconds)
				pose.Position.Z = edge
				return pose
			}
			alice, bob := a.spawn(facade.EntityConfig{Pose: corner, Interest: 100}), b.spawn(facade.EntityConfig{Pose: orbit(0), Interest: 100})
			b.drive(bob, orbit)
			s.run(3 * time.Second)
			if moving, resting := a.meanError(bob, 20*time.Second), b.errorOf(alice); moving > 0.15 || resting != 0 {
				t.Fatalf("errors of %.3f moving and %g at rest", moving, resting)
			}
		})
	}
}
