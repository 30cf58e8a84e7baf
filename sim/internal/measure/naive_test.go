package measure

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"

	"github.com/throng/throng/sim/internal/course"
)

func TestTheGridFindsWhatComparingAllPairsFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		origin := rapid.SampledFrom([]float64{0, -1e9, 1e9}).Draw(t, "origin")
		seconds := func(label string, most int) time.Duration {
			return second * time.Duration(rapid.IntRange(1, most).Draw(t, label))
		}
		coordinate := rapid.Float64Range(-30, 30)
		world := newTruth(rapid.IntRange(1, 30).Draw(t, "peers"))
		for peer := range world.bodies {
			place := course.Vec{X: origin + coordinate.Draw(t, "x"), Y: coordinate.Draw(t, "y"), Z: coordinate.Draw(t, "z")}
			world.spawn(peer, -seconds("age", 8), Entity{
				Path:     course.NewPath([]course.Waypoint{{Position: place}}),
				Radius:   float64(rapid.IntRange(0, 5).Draw(t, "radius")),
				Interest: float64(rapid.IntRange(1, 20).Draw(t, "interest")),
				Grace:    seconds("grace", 4),
			})
		}
		world.place(0)
		for a := range world.bodies {
			var want []int32
			for b := range world.bodies {
				grace := max(world.bodies[a].Grace, world.bodies[b].Grace)
				if world.sees(a, b) && -world.bodies[a].spawned >= grace && -world.bodies[b].spawned >= grace {
					want = append(want, int32(b))
				}
			}
			if got := slices.Sorted(slices.Values(world.counted(a, nil))); !slices.Equal(got, want) {
				t.Fatalf("%d sees %v, want %v", a, got, want)
			}
		}
	})
}

func TestQuantilesAreThoseOfTheSortedValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(1e-9, 1e9), rapid.Just(0.0), rapid.Just(inf)), 1, 300).Draw(t, "values")
		var h histogram
		for _, value := range values {
			h.add(value)
		}
		slices.Sort(values)
		for _, share := range []float64{0.5, 0.99, 1} {
			want := values[int(math.Ceil(share*float64(len(values))))-1]
			if got := h.quantile(share); got < want || got > want*1.001 {
				t.Fatalf("quantile %v is %v, want %v", share, got, want)
			}
		}
	})
}
