package facade_test

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

const drawnBack = 200 * time.Millisecond

// strafe has a player dodge from side to side at 6 units a second.
func (s *actionStage) strafe(p person, givesVelocity bool) {
	pose, speed, turnsAt := p.entity.Replica().Pose, 6.0, s.elapsed
	p.scripts = append(p.scripts, func(float64) {
		if s.elapsed >= turnsAt {
			speed, turnsAt = -speed, s.elapsed+time.Duration(200+s.random.IntN(800))*time.Millisecond
		}
		if pose.Position.Y += speed * s.frame.Seconds(); givesVelocity {
			pose.Velocity.Y = speed
		}
		s.must(p.entity.Move(pose))
	})
}

// duel has one player shoot dead at where it draws another, whose own game judges. It returns the share that hit, and the
// bytes a second that the target has sent.
func (s *actionStage) duel(shots int, givesVelocity bool) (hitShare, sent float64) {
	c := s.meet(2)
	shooter, target := c[0], c[1]
	s.strafe(target, givesVelocity)
	s.run(time.Second)
	fired, judged, hits := 0, 0, 0
	before, start := target.Stats().BytesSent, s.elapsed
	shooter.every(200*time.Millisecond, func() bool {
		drawn, _ := shooter.ReplicaAt(target.entity.ID(), shooter.Now().Add(-drawnBack))
		s.must(shooter.SendEntity(target.entity.ID(), "shot", binary.BigEndian.AppendUint64(nil, math.Float64bits(drawn.Pose.Position.Y)), facade.Reliable))
		fired++
		return fired < shots
	})
	s.within(time.Duration(shots)*time.Second, "all shots arrive", func() bool {
		for _, event := range target.take() {
			if shot, ok := event.(facade.Received); ok {
				was, known := target.ReplicaAt(target.entity.ID(), target.Now().Add(-shot.Age-drawnBack))
				if judged++; known && math.Abs(was.Pose.Position.Y-math.Float64frombits(binary.BigEndian.Uint64(shot.Data))) <= 0.4 {
					hits++
				}
			}
		}
		return judged == shots
	})
	return float64(hits) / float64(shots), float64(target.Stats().BytesSent-before) / (s.elapsed - start).Seconds()
}

func measureShots(b *testing.B, s *actionStage) {
	share, sent := s.duel(1000, true)
	b.ReportMetric(share, "hit-share")
	b.ReportMetric(sent, "target-B/s")
	share, _ = actionStageOf(b, *actionSeed).duel(1000, false)
	b.ReportMetric(share, "hit-share-estimated")
}

func TestShotsAtWhatIsDrawnInThePastHit(t *testing.T) {
	for name, givesVelocity := range map[string]bool{"given velocity": true, "estimated velocity": false} {
		t.Run(name, func(t *testing.T) {
			if share, _ := newActionStage(t).duel(200, givesVelocity); share < 0.98 {
				t.Errorf("%.3f of the shots hit", share)
			}
		})
	}
}

// tumble has a player jump about, and returns how far below the floor another has drawn it: in the past, and at present.
func (s *actionStage) tumble(falls int, givesVelocity bool) (past, present float64) {
	c := s.meet(2)
	watcher, jumper := c[0], c[1]
	position, velocity, jumpsAt := jumper.entity.Replica().Pose.Position, facade.Vec{}, s.elapsed
	jumper.scripts = append(jumper.scripts, func(float64) {
		if position.Z == 0 && s.elapsed >= jumpsAt {
			velocity = facade.Vec{X: math.Copysign(6*float64(s.random.IntN(2)), -position.X), Z: 3 + 9*s.random.Float64()}
			jumpsAt, falls = math.MaxInt64, falls-1
		}
		if position = position.Add(velocity.Scale(s.frame.Seconds())); position.Z > 0 {
			velocity.Z -= 9.8 * s.frame.Seconds()
		} else if position.Z, velocity.Z = 0, 0; jumpsAt == math.MaxInt64 {
			velocity.X, jumpsAt = velocity.X*float64(s.random.IntN(2)), s.elapsed+600*time.Millisecond
		}
		pose := facade.Pose{Position: position}
		if givesVelocity {
			pose.Velocity = velocity
		}
		s.must(jumper.entity.Move(pose))
	})
	for falls >= 0 {
		s.step()
		was, _ := watcher.ReplicaAt(jumper.entity.ID(), watcher.Now().Add(-drawnBack))
		is, _ := watcher.Replica(jumper.entity.ID())
		past, present = max(past, -was.Pose.Position.Z), max(present, -is.Pose.Position.Z)
	}
	return past, present
}

func measureFalls(b *testing.B, s *actionStage) {
	past, present := s.tumble(200, true)
	b.ReportMetric(1000*past, "mm-below")
	b.ReportMetric(1000*present, "mm-below-predicted")
	past, _ = actionStageOf(b, *actionSeed).tumble(200, false)
	b.ReportMetric(1000*past, "mm-below-estimated")
}

func TestThePastIsNotDrawnBelowTheFloor(t *testing.T) {
	for name, givesVelocity := range map[string]bool{"given velocity": true, "estimated velocity": false} {
		t.Run(name, func(t *testing.T) {
			if past, present := newActionStage(t).tumble(20, givesVelocity); past > 0.005 || present < 0.3 {
				t.Errorf("it was drawn %.3f below the floor in the past, and %.3f at present", past, present)
			}
		})
	}
}

func TestThePastFollowsACurveWithinTheToleranceAndWithoutJumps(t *testing.T) {
	s := newActionStage(t)
	c := s.meet(2)
	c[1].drive(c[1].entity, circle(0, 0, 8))
	s.run(2 * time.Second)
	var last facade.Replica
	frames, off, jumps := 0, 0, 0
	s.watch(20*time.Second, func() {
		drawn, _ := c[0].ReplicaAt(c[1].entity.ID(), c[0].Now().Add(-drawnBack))
		truth, _ := c[1].ReplicaAt(c[1].entity.ID(), c[1].Now().Add(-drawnBack))
		if frames++; drawn.Pose.Position.Distance(truth.Pose.Position) > 0.1 {
			off++
		}
		if frames > 1 && math.Abs(drawn.Pose.Position.Distance(last.Pose.Position)-10*s.frame.Seconds()) > 0.05 {
			jumps++
		}
		if last = drawn; math.Abs(truth.Pose.Position.Length()-8) > 0.005 {
			t.Fatalf("its owner has it at %v, off its circle", truth.Pose.Position)
		}
	})
	// A lost pose leaves a prediction until the next.
	if off > frames/50 || jumps > frames/50 {
		t.Errorf("of %d frames, %d are beyond the tolerance and %d jump", frames, off, jumps)
	}
}

func TestThePastHasWhatWasThere(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	ids := func(g *game, ago time.Duration) (found []facade.EntityID) {
		for replica := range g.ReplicasAt(g.Now().Add(-ago)) {
			found = append(found, replica.ID)
		}
		return found
	}
	s.run(2 * time.Second)
	arrow := b.spawn(facade.EntityConfig{Pose: facade.Pose{Position: facade.Vec{X: 10}, Velocity: facade.Vec{Y: 20}}})
	s.run(time.Second)
	s.must(arrow.Despawn())
	s.must(bob.Teleport("", at(50, 0)))
	s.run(600 * time.Millisecond)
	for _, g := range []*game{a, b} {
		for ago, there := range map[time.Duration]bool{1800 * time.Millisecond: false, time.Second: true, 400 * time.Millisecond: false} {
			if got := ids(g, ago); slices.Contains(got, arrow.ID()) != there || !slices.Contains(got, alice.ID()) || !slices.Contains(got, bob.ID()) || len(got) > 3 {
				t.Errorf("%v ago there were %v, and the arrow is %v", ago, got, arrow.ID())
			}
		}
		for ago := 550 * time.Millisecond; ago < 800*time.Millisecond; ago += 5 * time.Millisecond {
			flying, _ := g.ReplicaAt(arrow.ID(), g.Now().Add(-ago))
			if was, _ := g.ReplicaAt(bob.ID(), g.Now().Add(-ago)); was.Pose.Position.X != 10 && was.Pose.Position.X != 50 || flying.Pose.Position.Y > 20.01 {
				t.Errorf("%v ago bob was at %v, and the arrow at %v", ago, was.Pose.Position, flying.Pose.Position)
			}
		}
		for _, ago := range []time.Duration{facade.MaxLookBack + time.Millisecond, -time.Hour} {
			if _, ok := g.ReplicaAt(bob.ID(), g.Now().Add(-ago)); ok || len(ids(g, ago)) > 0 {
				t.Errorf("something is known of %v ago", ago)
			}
		}
		if _, ok := g.ReplicaAt(bob.ID(), time.Time{}); ok {
			t.Error("something is known of the zero time")
		}
	}
	s.must(bob.Teleport("cellar", at(0, 0)))
	if was, ok := b.ReplicaAt(bob.ID(), b.Now().Add(-drawnBack)); ok {
		t.Errorf("it is said to have been at %v in %q", was.Pose.Position, was.Scene)
	}
}
