package motion

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"

	"github.com/throng/throng/internal/geom"
)

func TestBlendIsContinuousAndEndsOnThePrediction(t *testing.T) {
	states := rapid.Custom(func(t *rapid.T) State {
		return State{At: start, Acceleration: vectors(10).Draw(t, "acceleration"), Pose: Pose{
			Position: vectors(10).Draw(t, "position"), Velocity: vectors(10).Draw(t, "velocity"),
			Rotation: geom.Turn(vectors(3).Draw(t, "turn")), Spin: vectors(3).Draw(t, "spin"),
		}}
	})
	near := func(a, b Pose, by float64) bool {
		return a.Position.Near(b.Position, by) && a.Velocity.Near(b.Velocity, by) && a.Rotation.To(b.Rotation).Length() <= by
	}
	rapid.Check(t, func(t *rapid.T) {
		var b Blend
		b.Snap(states.Draw(t, "first"))
		now := start
		for range 3 { // A correction may come while the last is still being blended.
			now = now.Add(time.Duration(rapid.IntRange(0, 200).Draw(t, "pause")) * time.Millisecond)
			before, next := b.Draw(now), states.Draw(t, "next")
			b.Steer(now, next)
			end := now.Add(b.span)
			if !near(b.Draw(now), before, 1e-9) || !near(b.Draw(now.Add(time.Microsecond)), before, 1e-3) {
				t.Fatal("the drawing jumps as the correction comes")
			}
			if b.Draw(end) != next.Predict(end) || !near(b.Draw(end.Add(-time.Microsecond)), b.Draw(end), 1e-3) {
				t.Fatal("the blend does not end smoothly on the prediction")
			}
		}
	})
}

func TestSilentOwnersReplicaCoasts(t *testing.T) {
	state := State{Acceleration: geom.Vec{X: 1}, At: start}
	position, velocity := state.Course(start.Add(10 * time.Second))
	if !position.Near(geom.Vec{X: 18}, 1e-9) || velocity.X != accelerationHorizon {
		t.Fatalf("it is at %v, moving at %v", position, velocity)
	}
}
