package cell

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	_ "github.com/throng/throng/internal/seeded"
)

func TestTouchedAgainstEveryCellAround(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]float64{0.5, 7, 1000}).Draw(t, "size")
		home := rapid.Int64Range(-1e6, 1e6).Draw(t, "home")
		along := func(axis string) float64 { return (float64(home) + rapid.Float64Range(-1, 1).Draw(t, axis)) * size }
		centre, radius := geom.Vec{X: along("x"), Y: along("y"), Z: along("z")}, rapid.Float64Range(0, 2).Draw(t, "radius")*size
		got := slices.Collect(touched("", centre, radius, size))
		nearest := func(coordinate float64, cell int64) float64 {
			return min(max(coordinate, (float64(cell)-0.5)*size), (float64(cell)+0.5)*size)
		}
		const span, rounding = 9, 1e-6
		found := 0
		for i := range int64(span * span * span) {
			at := index{"", home - span/2 + i%span, home - span/2 + i/span%span, home - span/2 + i/span/span}
			distance := centre.Distance(geom.Vec{X: nearest(centre.X, at.x), Y: nearest(centre.Y, at.y), Z: nearest(centre.Z, at.z)})
			listed := slices.Contains(got, at)
			if listed {
				found++
			}
			if math.Abs(distance-radius) > rounding*size && listed != (distance < radius) {
				t.Fatalf("cell %v is %v away; listed: %t", at, distance, listed)
			}
		}
		if found != len(got) {
			t.Fatalf("%v has a cell twice, or one far away", got)
		}
	})
}

func TestKeysTellCellsScenesAndWorldsApart(t *testing.T) {
	keys := map[ident.Key]bool{}
	for _, world := range []string{"meadow", "moor"} {
		for _, at := range []index{{}, {scene: "attic"}, {x: 1}, {y: 1}, {z: 1}, {x: -1}} {
			keys[at.key(ident.WorldOf(world, nil))] = true
		}
	}
	if len(keys) != 12 {
		t.Errorf("12 cells have %d keys", len(keys))
	}
}
