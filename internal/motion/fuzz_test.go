package motion

import (
	"math"
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
)

func FuzzItem(f *testing.F) {
	anchor, some := Anchor{Tolerance: 0.1}, geom.Vec{X: 1, Y: -2, Z: 3}
	packed := anchor.Pack(1, 2, &State{Pose: Pose{Position: some, Velocity: some, Rotation: geom.Turn(some), Spin: some}, Acceleration: some})
	f.Add(AppendItem(nil, 300, time.Second, packed.Bytes()))
	f.Fuzz(func(t *testing.T, data []byte) {
		item, size := ReadItem(data)
		if size == 0 {
			return
		}
		state := anchor.Place(&item.Pose)
		pose := state.Predict(seam.Time(item.Age))
		if _, turned := pose.Rotation.Unit(); size > len(data) || !turned || !pose.Position.Add(pose.Velocity).Add(pose.Spin).Within(math.MaxFloat64) {
			t.Errorf("%d bytes gave %+v", size, pose)
		}
	})
}
