package facade_test

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

var kick = facade.Pose{Position: facade.Vec{X: 5}, Velocity: facade.Vec{Y: 10}}

func TestAKickShowsAtOnceAndGoesOnUnbroken(t *testing.T) {
	s := newStage(t)
	a, b, c := s.trio()
	ball := a.ball(facade.EntityConfig{Pose: at(5, 0), StaysClaimable: true}, b, c)
	for _, kicker := range []person{b, c, a} {
		s.must(kicker.ClaimWith(ball.ID(), kick))
		for start := kicker.Now(); kicker.Now().Sub(start) < time.Second; s.step() {
			want := kick.Position.Add(kick.Velocity.Scale(kicker.Now().Sub(start).Seconds()))
			shown, _ := kicker.Replica(ball.ID())
			if own, ok := kicker.Entity(ball.ID()); ok {
				shown = own.Replica()
			}
			if was, _ := kicker.ReplicaAt(ball.ID(), kicker.Now()); shown.Pose.Position.Distance(want) > 1e-6 || was.Pose.Position.Distance(want) > 1e-6 {
				t.Fatalf("the kicker has it at %v and %v, and not at %v", shown.Pose.Position, was.Pose.Position, want)
			}
		}
		if !kicker.owns(ball.ID()) {
			t.Fatal("the ball has not stayed claimable:", kicker.failure())
		}
	}
}

func TestAKickThatIsRefusedIsUndone(t *testing.T) {
	s := newStage(t)
	a, alice, b, _ := s.pair()
	s.must(b.ClaimWith(alice.ID(), kick))
	if b.errorOf(alice) != 5 {
		t.Errorf("it shows %g from the truth", b.errorOf(alice))
	}
	s.run(time.Second)
	if s.refused(b.failure(), facade.ErrRefused); b.errorOf(alice) > 1e-9 {
		t.Errorf("it stays %g from the truth", b.errorOf(alice))
	}
	s.refused(a.ClaimWith(alice.ID(), kick), facade.ErrInvalid)
	s.refused(b.ClaimWith(alice.ID(), at(1e300, 0)), facade.ErrInvalid)
}

func TestAGameMayKeepItsPhysicsInItsOwnPose(t *testing.T) {
	s := newStage(t)
	g, _ := s.player(0, 0)
	ball := g.spawn(facade.EntityConfig{Pose: kick})
	s.watch(time.Second, func() {
		pose := ball.Replica().Pose
		pose.Velocity.Y -= 4 * frame.Seconds()
		s.must(ball.Move(pose))
	})
	if speed := ball.Replica().Pose.Velocity.Y; speed < 5.99 || speed > 6.01 {
		t.Errorf("it has slowed to %g", speed)
	}
}
