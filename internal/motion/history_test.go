package motion

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
)

const (
	start = seam.Time(time.Hour)
	frame = time.Second / 60
)

// play gives a history three seconds of poses, and shows each state to see.
func play(path func(seconds float64) Pose, see func(*State)) *History {
	h := &History{}
	for at := start; at < start.Add(3*time.Second); at = at.Add(frame) {
		pose := path(seconds(at - start))
		if pose.Rotation, _ = pose.Rotation.Unit(); at == start {
			h.Reset(pose, at)
		} else {
			h.Record(pose, at)
		}
		see(h.State())
	}
	return h
}

func TestRatesAreEstimatedAndLapse(t *testing.T) {
	velocity, spin := geom.Vec{X: 3, Z: -4}, geom.Vec{Y: 2}
	h := play(func(s float64) Pose {
		return Pose{Position: velocity.Scale(s), Rotation: geom.Turn(spin.Scale(s))}
	}, func(*State) {})
	if h.Lapse(h.State().At.Add(frame)); !h.State().Velocity.Near(velocity, 1e-6) || !h.State().Spin.Near(spin, 1e-6) {
		t.Fatalf("estimated %+v", h.State())
	}
	if h.Lapse(h.State().At.Add(300 * time.Millisecond)); !h.State().Still() {
		t.Fatal("the estimate outlived the game's silence")
	}
}

func TestGivenVelocityHoldsAndItsZeroIsAStop(t *testing.T) {
	given := geom.Vec{X: 5}
	h := play(func(s float64) Pose { return Pose{Position: given.Scale(s), Velocity: given} }, func(*State) {})
	last := *h.State()
	if h.Lapse(last.At.Add(time.Minute)); h.State().Velocity != given {
		t.Fatal("the game's velocity lapsed")
	}
	if h.Record(Pose{Position: last.Position.Add(geom.Vec{X: 0.1}), Rotation: geom.Identity}, last.At.Add(2*frame)); !h.State().Still() {
		t.Fatalf("after the stop it predicts %+v", h.State())
	}
}

func TestOneJumpIsNotTakenForSpeed(t *testing.T) {
	for _, speed := range []float64{0, 2} {
		play(func(s float64) Pose { return Pose{Position: geom.Vec{X: speed*s + 500*math.Floor(s/2)}} }, func(state *State) {
			if ahead, _ := state.Course(state.At.Add(time.Second)); !ahead.Near(state.Position, 2.01*speed) {
				t.Fatalf("at speed %g it predicts %+v", speed, state)
			}
		})
	}
}

func TestSecondOrderOnlyWhenItPays(t *testing.T) {
	gravity := geom.Vec{Y: -9.8}
	thrown := play(func(s float64) Pose {
		return Pose{Position: gravity.Scale(s * s / 2), Velocity: gravity.Scale(s)}
	}, func(*State) {})
	if !thrown.State().Acceleration.Near(gravity, 1e-6) {
		t.Errorf("a fall has the acceleration %v", thrown.State().Acceleration)
	}
	random, used := rand.New(rand.NewPCG(1, 0)), 0
	for _, velocityAt := range []func(float64) float64{
		func(float64) float64 { return 5 },
		func(s float64) float64 { return 5 - 10*math.Mod(math.Floor(2*s), 2) },
		func(float64) float64 { return 5 + random.Float64() },
	} {
		play(func(s float64) Pose { return Pose{Velocity: geom.Vec{X: velocityAt(s)}} }, func(state *State) {
			if state.Acceleration != (geom.Vec{}) {
				used++
			}
		})
	}
	if used > 0 {
		t.Errorf("steady, zigzag and noisy movement used second order in %d frames", used)
	}
}
