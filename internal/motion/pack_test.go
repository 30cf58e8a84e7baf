package motion

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
)

func vectors(limit float64) *rapid.Generator[geom.Vec] {
	part := rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(-limit, limit))
	return rapid.Custom(func(t *rapid.T) geom.Vec {
		return geom.Vec{X: part.Draw(t, "x"), Y: part.Draw(t, "y"), Z: part.Draw(t, "z")}
	})
}

func largest(v geom.Vec) float64 { return max(math.Abs(v.X), math.Abs(v.Y), math.Abs(v.Z)) }

func TestPoseRoundTripsWithinItsPrecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anchor := Anchor{Origin: vectors(1e9).Draw(t, "origin"), Tolerance: rapid.Float64Range(1e-3, 100).Draw(t, "tolerance")}
		state := State{Acceleration: vectors(limits.Rate).Draw(t, "acceleration"), Pose: Pose{
			Position: anchor.Origin.Add(vectors(8191*anchor.Tolerance).Draw(t, "offset")),
			Velocity: vectors(limits.Rate).Draw(t, "velocity"),
			Rotation: geom.Turn(vectors(7).Draw(t, "turn")),
			Spin:     vectors(limits.Rate).Draw(t, "spin"),
		}}
		generation, sequence := rapid.Uint8().Draw(t, "generation"), rapid.Uint16Max(MaxSequence).Draw(t, "sequence")
		packed := anchor.Pack(generation, sequence, &state)
		pose, size := Unpack(append(packed.Bytes()[:packed.size:packed.size], 0xff))
		if !anchor.Reaches(state.Position) || size != packed.size || pose.Generation != generation || pose.Sequence != sequence {
			t.Fatalf("read %d of %d bytes as %+v", size, packed.size, pose)
		}
		if _, size := Unpack(packed.Bytes()[:size-1]); size != 0 {
			t.Fatal("a pose that is cut short was read")
		}
		got := anchor.Place(&pose)
		if !got.Position.Sub(state.Position).Within(anchor.Tolerance/32+1e-6) || got.Rotation.To(state.Rotation).Length() > 0.0013 {
			t.Fatalf("got %+v", got)
		}
		for bits, rates := range map[int][2]geom.Vec{
			velocityBits: {state.Velocity, got.Velocity}, accelerationBits: {state.Acceleration, got.Acceleration}, spinBits: {state.Spin, got.Spin},
		} {
			if !rates[0].Sub(rates[1]).Within(max(largest(rates[0]), 1.0/128) / float64(int(1)<<(bits-1)-1)) {
				t.Fatalf("in %d bits, %v came back as %v", bits, rates[0], rates[1])
			}
		}
	})
}

func TestWorstCaseSizes(t *testing.T) {
	// The longest varints of a handle and an age, which a datagram puts before the pose.
	const itemHead = 2 + 3
	anchor, all := Anchor{Tolerance: 0.1}, geom.Vec{X: -800, Y: -800, Z: -800}
	for _, up := range []geom.Vec{{X: 1}, {Y: 1}, {Z: 1}} {
		along := all.Add(up.Scale(800))
		for angle := -7.0; angle < 7; angle += 0.01 {
			state := State{Pose: Pose{Position: along, Velocity: along, Rotation: geom.Turn(up.Scale(angle)), Spin: up}, Acceleration: along}
			if packed := anchor.Pack(255, MaxSequence, &state); itemHead+packed.size > 24 {
				t.Fatalf("a flat pose about %v takes %d bytes", up, itemHead+packed.size)
			}
		}
	}
	state := State{Pose: Pose{Position: all, Velocity: all, Rotation: geom.Turn(all), Spin: all}, Acceleration: all}
	if packed := anchor.Pack(255, MaxSequence, &state); packed.size != MaxPacked {
		t.Fatalf("a full pose takes %d bytes", packed.size)
	}
}

func TestAnyBytesUnpackToAFinitePoseOrNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.Byte(), 0, 2*MaxPacked).Draw(t, "data")
		pose, size := Unpack(data)
		q := pose.state.Rotation
		if size > min(len(data), MaxPacked) || size > 0 && !geom.Between(q.X*q.X+q.Y*q.Y+q.Z*q.Z+q.W*q.W, 1-1e-9, 1+1e-9) {
			t.Fatalf("read %d bytes as %+v", size, pose)
		}
	})
}
