package facade_test

// Faults that players have met in other engines.

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// onSeeds runs a test on several networks, since each loses and reorders other packets.
func onSeeds(t *testing.T, loss float64, test func(s *stage)) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(newStageOn(t, seed, loss)) })
	}
}

// blackout loses all that is sent during the next frame.
func (s *stage) blackout() {
	s.network.SetLoss(1)
	s.step()
	s.network.SetLoss(0)
}

func TestHoveringAtTheEdgeAppearsOnce(t *testing.T) {
	for _, swing := range []float64{0.01, 0.1} {
		for _, edge := range []float64{100, 105, 110} {
			t.Run(fmt.Sprint(edge, "±", swing), func(t *testing.T) {
				s := newStage(t)
				a, _ := s.player(0, 0)
				b, bob := s.player(edge, 0)
				b.drive(bob, func(seconds float64) facade.Pose { return at(edge*(1+swing*math.Sin(2*seconds)), 0) })
				s.run(time.Minute)
				appeared, vanished := len(eventsOf[facade.Appeared](a)), len(eventsOf[facade.Vanished](a))
				if appeared > 1 || appeared == 0 && edge == 100 || vanished != 0 {
					t.Errorf("appeared %d times and vanished %d", appeared, vanished)
				}
			})
		}
	}
}

func TestLateJoinerSeesThePresentState(t *testing.T) {
	s := newStage(t)
	b, bob := s.player(0, 0)
	b.drive(bob, circle(0, 0, 20))
	s.run(5 * time.Second)
	b.scripts = nil
	s.must(bob.Move(at(12.345, -6.789)))
	s.must(bob.Set("hat", []byte("red")))
	s.run(time.Hour)

	a, _ := s.player(0, 0)
	s.within(3*time.Second, "bob appears", func() bool { return a.lists(bob) })
	first := eventsOf[facade.Appeared](a)[0].Replica
	if first.Pose.Position != at(12.345, -6.789).Position || string(first.Property("hat")) != "red" {
		t.Errorf("appeared at %v with hat %q", first.Pose.Position, first.Property("hat"))
	}
}

func TestLateSpawnLeavesNoGhost(t *testing.T) {
	onSeeds(t, 0, func(s *stage) {
		a, _, b, _ := s.pair()
		ghost := b.spawn(facade.EntityConfig{Pose: facade.Pose{Velocity: facade.Vec{X: 1}}})
		s.blackout()
		s.must(ghost.Move(at(3, 3)))
		s.step()
		s.must(ghost.Despawn())
		s.run(2 * time.Second)
		if a.lists(ghost) || len(eventsOf[facade.Appeared](a)) != len(eventsOf[facade.Vanished](a)) {
			s.Errorf("a replica stays after %v", a.events)
		}
	})
}

func TestTeleportShowsNoSlide(t *testing.T) {
	onSeeds(t, 0.2, func(s *stage) {
		a, _ := s.player(0, 0)
		_, bob := s.player(-45, 0)
		s.within(20*time.Second, "bob appears", func() bool { return a.lists(bob) })
		s.must(bob.Teleport("", at(45, 0)))
		for range 500 {
			s.network.Advance(10 * time.Millisecond)
			a.Poll()
			if replica, ok := a.Replica(bob.ID()); !ok || math.Abs(replica.Pose.Position.X) != 45 {
				s.Fatalf("listed: %v, at %v", ok, replica.Pose.Position)
			}
		}
		if a.errorOf(bob) != 0 {
			s.Error("the replica never arrived")
		}
	})
}

func TestEventNeverPrecedesItsEntity(t *testing.T) {
	onSeeds(t, 0, func(s *stage) {
		a, _, b, _ := s.pair()
		rocket := b.spawn(facade.EntityConfig{Pose: at(10, 0)})
		s.must(rocket.Emit("launch", nil, facade.Reliable))
		s.blackout()
		s.must(rocket.Emit("smoke", nil, facade.Unreliable))
		s.within(2*time.Second, "the launch arrives", func() bool { return len(eventsOf[facade.Emitted](a)) > 0 })
		if _, ok := a.events[0].(facade.Appeared); !ok {
			s.Errorf("first came %#v", a.events[0])
		}
	})
}

func TestLostStopStillStops(t *testing.T) {
	onSeeds(t, 0, func(s *stage) {
		a, _, b, bob := s.pair()
		b.drive(bob, circle(0, 0, 30))
		s.run(3 * time.Second)
		b.scripts = nil
		s.must(bob.Move(facade.Pose{Position: bob.Replica().Pose.Position}))
		s.blackout()
		s.run(time.Second - frame)
		if replica, _ := a.Replica(bob.ID()); replica.Pose != bob.Replica().Pose {
			s.Errorf("the replica is at %+v, and the original at %+v", replica.Pose, bob.Replica().Pose)
		}
	})
}

func TestTurnAndMoveInOneFrameBothShow(t *testing.T) {
	s := newStage(t)
	a, _, _, bob := s.pair()
	s.must(bob.Move(facade.Pose{Position: at(10, 0).Position, Rotation: yaw(1)}))
	s.network.Advance(60 * time.Millisecond)
	s.must(bob.Move(facade.Pose{Position: at(14, 0).Position, Rotation: yaw(1)}))
	s.network.Advance(time.Second)
	a.Poll()
	if replica, _ := a.Replica(bob.ID()); replica.Pose.Position.X != 14 || degreesBetween(replica.Pose.Rotation, yaw(1)) > 1e-5 {
		t.Errorf("the replica's pose is %+v", replica.Pose)
	}
}

func TestClockDoesNotWearOut(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	b.drive(bob, circle(0, 0, 30))
	s.run(2 * time.Second)
	first := a.meanError(bob, 2*time.Minute)

	// A sleep whose clock runs on is a quick way to a long uptime. Sixty days pass the wrap of the
	// clock that travels as well.
	const month = 30 * 24 * time.Hour
	for started := [2]time.Time{a.Now(), b.Now()}; a.Now().Sub(started[0]) < 2*month || b.Now().Sub(started[1]) < 2*month; {
		for _, g := range s.games {
			s.network.Freeze(g.Node, month)
		}
		s.network.Advance(month)
		s.run(10 * time.Second)
		if later := a.meanError(bob, 2*time.Minute); later > 1.5*first {
			t.Fatalf("the mean error was %.3f, and after %v is %.3f", first, b.Now().Sub(started[1]), later)
		}
	}
}

func TestChangeOfNetworkKeepsTheReplica(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		a, alice, b, bob := s.pair()
		b.drive(bob, circle(0, 0, 30))
		s.run(3 * time.Second)
		s.network.Readdress(b.Node)
		s.must(alice.Emit("sent to the old address", nil, facade.Reliable))
		s.run(3 * time.Second)
		if mean := a.meanError(bob, 10*time.Second); mean > 0.15 {
			s.Errorf("the mean error is %.2f", mean)
		}
		if vanished, heard := eventsOf[facade.Vanished](a), eventsOf[facade.Emitted](b); len(vanished) != 0 || len(heard) != 1 {
			s.Errorf("vanished: %v; events heard: %d", vanished, len(heard))
		}
	})
}

func TestSlowLinkStillPlays(t *testing.T) {
	s := newStage(t)
	a, alice := s.player(0, 0)
	b, bob := s.player(10, 0)
	s.network.SetLink(b.Node, sim.LinkConfig{Delay: 350 * time.Millisecond, Jitter: 50 * time.Millisecond, Upstream: 16_000})
	b.drive(bob, circle(0, 0, 30))
	s.within(15*time.Second, "the two meet", func() bool { return a.lists(bob) && b.lists(alice) })
	s.run(15 * time.Second)
	if mean := a.meanError(bob, 30*time.Second); mean > 0.5 || len(eventsOf[facade.Vanished](a)) != 0 {
		t.Errorf("the mean error is %.2f, and it vanished %d times", mean, len(eventsOf[facade.Vanished](a)))
	}
}
