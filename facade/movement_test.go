package facade_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestVelocityComesFromHistoryAndEndsWithIt(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	b.drive(bob, func(seconds float64) facade.Pose { return at(10, 8*seconds) })
	s.run(time.Second)
	mean := a.meanError(bob, 3*time.Second)
	if replica, _ := a.Replica(bob.ID()); mean > 0.1 || distance(replica.Pose.Velocity, facade.Vec{Y: 8}) > 0.2 {
		t.Fatalf("error %.3f, velocity %v", mean, replica.Pose.Velocity)
	}
	// A game that stops calling Move has not asked for its entity to fly on.
	last := bob.Replica().Pose
	b.scripts = nil
	s.run(2 * time.Second)
	if replica, _ := a.Replica(bob.ID()); replica.Pose.Position != last.Position || replica.Pose.Velocity != (facade.Vec{}) {
		t.Fatalf("left at %v, and shown as %+v", last.Position, replica.Pose)
	}
}

func TestMoveAtTakesNoJitterForMovement(t *testing.T) {
	s := newLossyStage(t, 0)
	a, _, b, bob := s.pair()
	const step, speed = 20 * time.Millisecond, 8
	random, start := rand.New(rand.NewPCG(1, 2)), b.Now()
	for b.Now().Sub(start) < 6*time.Second {
		s.network.Advance(time.Duration(1+random.IntN(45)) * time.Millisecond)
		elapsed := b.Now().Sub(start)
		stepped := elapsed.Truncate(step)
		s.must(bob.MoveAt(at(10, speed*stepped.Seconds()), start.Add(stepped)))
		replica, _ := a.Replica(bob.ID())
		off, wobble := distance(replica.Pose.Position, facade.Vec{X: 10, Y: speed * elapsed.Seconds()}), distance(replica.Pose.Velocity, facade.Vec{Y: speed})
		if elapsed > 2*time.Second && (off > 0.15 || wobble > 0.2) {
			t.Fatalf("after %v the position is off by %.2f, and the velocity by %.2f", elapsed, off, wobble)
		}
	}
}

// watchCircling gives the cost and the mean error of an entity that circles tightly at some distance.
func (s *stage) watchCircling(config facade.EntityConfig, away float64) (bytesASecond, meanError float64) {
	// In a world of two, little is sent but the poses.
	world := facade.Config{World: config.Scene}
	a, b := s.joinAs(world), s.joinAs(world)
	a.spawn(facade.EntityConfig{Scene: config.Scene, Interest: 500})
	config.Pose = at(away, 0)
	e := b.spawn(config)
	b.drive(e, circle(away, 0, 5))
	s.run(15 * time.Second)
	before := b.Stats().BytesSent
	meanError = a.meanError(e, 10*time.Second)
	return float64(b.Stats().BytesSent-before) / 10, meanError
}

func TestToleranceDistanceAndMaxRateTradeErrorForBytes(t *testing.T) {
	s := newLossyStage(t, 0)
	usualCost, usualError := s.watchCircling(facade.EntityConfig{Scene: "usual"}, 10)
	for _, c := range []struct {
		config facade.EntityConfig
		away   float64
	}{
		{facade.EntityConfig{Scene: "far"}, 400},
		{facade.EntityConfig{Scene: "tolerant", Tolerance: 1}, 10},
		{facade.EntityConfig{Scene: "slow", MaxRate: 2}, 10},
	} {
		if cost, mean := s.watchCircling(c.config, c.away); cost > 0.8*usualCost || mean <= usualError || mean > 3 {
			t.Errorf("%s: %.0f B/s with error %.2f, against the usual %.0f and %.2f", c.config.Scene, cost, mean, usualCost, usualError)
		}
	}
}

func TestSlowFrameDrawsNobodyBackwards(t *testing.T) {
	for name, stalls := range map[string]bool{"true time": false, "fixed step": true} {
		t.Run(name, func(t *testing.T) {
			const step, speed = 16 * time.Millisecond, 6
			s := newLossyStage(t, 0)
			a, _, b, bob := s.pair()
			start, played, drawn := b.Now(), time.Duration(0), 0.0
			for i := range 250 {
				frames := 1
				if i == 120 {
					frames = 9
				}
				for range frames {
					s.network.Advance(step)
					replica, _ := a.Replica(bob.ID())
					if replica.Pose.Position.Y < drawn-0.005 {
						t.Fatalf("in frame %d it went back by %.3f", i, drawn-replica.Pose.Position.Y)
					}
					drawn = replica.Pose.Position.Y
				}
				if played += step; !stalls {
					played = b.Now().Sub(start)
				}
				s.must(bob.Move(at(10, speed*played.Seconds())))
			}
		})
	}
}

func TestPredictionEndsWhenItsOwnerFallsSilent(t *testing.T) {
	for name, path := range map[string]func(float64) facade.Pose{
		"running": func(seconds float64) facade.Pose { return at(10, 7*seconds) },
		"jumping": func(seconds float64) facade.Pose { return at(10, 8*seconds-4.9*seconds*seconds) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			a, _, b, bob := s.pair()
			b.drive(bob, path)
			s.run(time.Second)
			s.network.Crash(b.Node)
			b.scripts = nil
			s.run(3 * time.Second)
			stopped, _ := a.Replica(bob.ID())
			s.run(2 * time.Second)
			if later, listed := a.Replica(bob.ID()); !listed || later.Pose != stopped.Pose {
				t.Errorf("it went on from %+v to %+v", stopped.Pose, later.Pose)
			}
		})
	}
}

func TestQuickTurnDoesNotSwingFarBeyondItsEnd(t *testing.T) {
	s := newLossyStage(t, 0)
	a, _, b, bob := s.pair()
	start, furthest := b.Now(), 0.0
	for range 200 {
		s.network.Advance(10 * time.Millisecond)
		share := min(max(b.Now().Sub(start)-500*time.Millisecond, 0).Seconds()/0.15, 1)
		s.must(bob.Move(facade.Pose{Position: facade.Vec{X: 10}, Rotation: yaw(share * math.Pi / 2)}))
		replica, _ := a.Replica(bob.ID())
		furthest = max(furthest, degreesBetween(replica.Pose.Rotation, yaw(0)))
	}
	if furthest < 89 || furthest > 110 {
		t.Errorf("it turned by up to %.0f degrees", furthest)
	}
}

func TestJitterIsNotTakenForMovement(t *testing.T) {
	s := newLossyStage(t, 0)
	a, _, b, bob := s.pair()
	random := rand.New(rand.NewPCG(1, 2))
	b.drive(bob, func(float64) facade.Pose { return at(10+random.Float64(), 0) })
	s.run(time.Second)
	s.watch(10*time.Second, func() {
		if replica, _ := a.Replica(bob.ID()); replica.Pose.Position.X < 9.9 || replica.Pose.Position.X > 11.1 {
			t.Fatalf("it is drawn at %.2f, where it has never been", replica.Pose.Position.X)
		}
	})
}

func TestSharpTurnSurvivesTheLossOfItsPacket(t *testing.T) {
	for _, away := range []float64{10, 80} {
		t.Run(fmt.Sprint(away), func(t *testing.T) {
			s := newLossyStage(t, 0)
			a, _, _, bob := s.pair()
			s.must(bob.Teleport("", facade.Pose{Position: facade.Vec{X: away}, Velocity: facade.Vec{Y: 7}}))
			s.run(2500 * time.Millisecond)
			s.network.SetLoss(1)
			s.must(bob.Move(facade.Pose{Position: bob.Replica().Pose.Position, Velocity: facade.Vec{Y: -7}}))
			s.network.Advance(10 * time.Millisecond)
			s.network.SetLoss(0)
			if s.run(600 * time.Millisecond); a.errorOf(bob) > 0.5 {
				t.Errorf("it is off by %.1f", a.errorOf(bob))
			}
		})
	}
}

func TestEventHasThePoseOfItsMoment(t *testing.T) {
	s := newStage(t)
	a, _, b, _ := s.pair()
	for _, delivery := range []facade.Delivery{facade.Reliable, facade.Unreliable} {
		arrow := b.spawn(facade.EntityConfig{Pose: facade.Pose{Velocity: facade.Vec{X: 60}}})
		s.run(500 * time.Millisecond)
		s.must(arrow.Move(at(28, 0)))
		s.must(arrow.Emit("hit", nil, delivery))
		s.run(time.Second)
	}
	hits := eventsOf[facade.Emitted](a)
	if len(hits) == 0 || slices.ContainsFunc(hits, func(hit facade.Emitted) bool { return distance(hit.Replica.Pose.Position, facade.Vec{X: 28}) > 0.01 }) {
		t.Errorf("got %+v", hits)
	}
}
