package facade_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// replace waits until nobody relies on a forwarder that has gone, and then until its links have timed out.
func (s *stage) replace(c crowd, gone *game) {
	s.Helper()
	s.within(10*time.Second, "all have another forwarder", func() bool {
		return c.bundled() && !slices.ContainsFunc(c, func(p person) bool { return p.forwarder() == gone.ID() })
	})
	s.run(20 * time.Second)
}

// unhosted is a crowd whose seed has left it to the players.
func (s *stage) unhosted() crowd {
	s.Helper()
	c := s.crowd()
	s.must(s.seed.Close())
	s.replace(c, s.seed)
	return c
}

func TestNobodyVanishesWhenTheForwarderLeaves(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	gone := s.forwarderOf(c[0])
	c = slices.DeleteFunc(c, func(p person) bool { return p.game == gone })
	s.must(gone.Close())
	s.replace(c, gone)
	s.wantNoFlicker(c)
}

func TestPlayerWhoForwardsCrashesAndTheOthersStayListed(t *testing.T) {
	s := newStage(t)
	c := s.unhosted()
	c.forget()
	gone := s.forwarderOf(c[0])
	c = s.crash(c, gone)
	s.replace(c, gone)
	s.wantNoFlicker(c)
	for i, p := range c {
		if listed := countOf(p.Replicas()); listed != len(c)-1 {
			t.Errorf("%d lists %d of %d", i, listed, len(c)-1)
		}
	}
}

func TestEntityOfAPlayerWhoHasRestartedGoesThoughItsForwarderFails(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	config := keyed(1)
	config.Upstream = 16_000 // So it does not forward for itself.
	old := s.person(config, at(0, 0))
	s.within(30*time.Second, "all list it, through bundles", func() bool { return append(c, old).bundled() && append(c, old).acquainted() })
	s.run(15 * time.Second)
	gone := s.forwarderOf(old)
	s.network.Crash(old.Node)
	crashedAt := s.elapsed
	s.run(1500 * time.Millisecond)
	c = s.crash(c, gone)
	config.Seeds = []string{c[0].Addr(), c[1].Addr()}
	again := s.joinAs(config)
	again.spawn(facade.EntityConfig{Interest: 100})
	s.run(2 * time.Second)
	if c = slices.DeleteFunc(c, func(p person) bool { return p.linkTo(again.ID()).Addr.String() != again.Addr() }); len(c) == 0 {
		t.Fatal("nobody has met the player again")
	}
	s.within(crashedAt+8*time.Second-s.elapsed, "nobody who has met the player again lists it", func() bool {
		return !slices.ContainsFunc(c, func(p person) bool { return p.lists(old.entity) })
	})
}

func TestHeadlessSeedWithALargeUpstreamForwardsTheCrowd(t *testing.T) {
	s := newStage(t)
	s.seed = s.joinAs(facade.Config{World: "hosted", Upstream: 5_000_000})
	c := s.crowd()
	s.within(time.Minute, "the seed forwards everyone", func() bool {
		return !slices.ContainsFunc(c, func(p person) bool { return p.forwarder() != s.seed.ID() })
	})
}

func TestSlowPeersInACrowdSeeAllAndForwardNothing(t *testing.T) {
	s := newStage(t)
	var c crowd
	for i := range 30 {
		if i%3 > 0 {
			c = append(c, s.person(facade.Config{Upstream: modestUpstream}, plaza(i)))
		} else {
			p := s.person(facade.Config{Upstream: 16_000}, plaza(i))
			p.keepsTo(16_000)
			p.scripts = append(p.scripts, func(float64) {
				if p.forwards() || p.passesOn() {
					t.Fatalf("slow peer %d has %+v after %v", i, p.bundles(), s.elapsed)
				}
			})
			c = append(c, p)
		}
		s.run(300 * time.Millisecond)
	}
	s.settle(c)
}

func TestEntityGoesToAForwarderOnceItsOwnerIsShortOfUpstream(t *testing.T) {
	const upstream = 16_000
	s := newStage(t)
	star := s.person(facade.Config{Upstream: upstream}, at(0, 0))
	star.keepsTo(upstream)
	// Too few, and too slow in coming, to make a crowd by their number.
	var watchers crowd
	for i := range 12 {
		watchers = append(watchers, s.person(facade.Config{}, plaza(i)))
		s.run(3 * time.Second)
	}
	if s.run(20 * time.Second); len(star.bundles()) > 0 {
		t.Fatalf("at rest it has %+v", star.bundles())
	}
	star.drive(star.entity, func(seconds float64) facade.Pose { return facade.Pose{Rotation: yaw(seconds * seconds * 997)} })
	s.within(15*time.Second, "every watcher has it in another peer's bundle", func() bool {
		return !slices.ContainsFunc(watchers, func(p person) bool { return len(p.bundles()) == 0 }) && !star.forwards()
	})
	s.run(10 * time.Second)
	s.wantNoFlicker(append(watchers, star))
}

var crashSeeds = flag.Uint64("crash-seeds", 2, "crash a forwarder in this `many` worlds, on each story seed")

func TestForwardersCrashLosesNoEventAndNobodyVanishes(t *testing.T) {
	for seed := range *crashSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newStageOn(t, seed, 0.01)
			c := s.gather(30, plaza)
			s.within(30*time.Second, "all list all, through bundles", func() bool { return c.bundled() && c.acquainted() })
			s.run(10 * time.Second)
			c.forget()
			gone := s.forwarderOf(c[seed%30])
			speakers := slices.DeleteFunc(slices.Clone(c), func(p person) bool { return p.game == gone || p.forwarder() != gone.ID() })
			counts := map[person]*int{}
			for _, p := range speakers[:min(len(speakers), 3)] {
				counts[p] = p.count(2)
			}
			s.run(2*time.Second + time.Duration(seed%16)*frame)
			c = s.crash(c, gone)
			s.run(15 * time.Second)
			for p := range counts {
				p.scripts = nil
			}
			s.run(5 * time.Second)
			for speaker, last := range counts {
				for _, p := range c.without(speaker) {
					p.wantCount(speaker, *last)
				}
			}
			s.wantNoFlicker(c)
		})
	}
}

func TestEventJustBeforeATeleportReachesTheWholeCrowd(t *testing.T) {
	s := newStage(t)
	c := s.gather(30, plaza)
	s.within(30*time.Second, "all list all, through bundles", func() bool { return c.bundled() && c.acquainted() })
	s.run(5 * time.Second)
	c.forget()
	s.must(c[7].entity.Emit("vanish", nil, facade.Reliable))
	s.must(c[7].entity.Teleport("cellar", at(0, 0)))
	s.run(3 * time.Second)
	for i, p := range c.without(c[7]) {
		if got := eventsOf[facade.Emitted](p.game); len(got) != 1 {
			t.Errorf("watcher %d got %v", i, got)
		}
	}
}
