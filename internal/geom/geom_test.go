package geom

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"
)

func TestToUndoesThenByTheShortestWay(t *testing.T) {
	turns := rapid.Custom(func(t *rapid.T) Quat {
		part := rapid.Float64Range(-7, 7)
		return Turn(Vec{part.Draw(t, "x"), part.Draw(t, "y"), part.Draw(t, "z")})
	})
	rapid.Check(t, func(t *rapid.T) {
		q, r := turns.Draw(t, "q"), turns.Draw(t, "r")
		if turn := q.To(r); turn.Length() > math.Pi+1e-9 || math.Abs(q.Then(Turn(turn)).dot(r)) < 1-1e-12 {
			t.Fatalf("%v does not lead from one to the other", turn)
		}
	})
}

func TestUnitTakesAnyFiniteSize(t *testing.T) {
	for _, size := range []float64{0, 5e-324, 1, math.MaxFloat64} {
		if q, ok := (Quat{X: size, W: size}).Unit(); !ok || math.Abs(q.dot(q)-1) > 1e-12 {
			t.Errorf("size %g gave %v", size, q)
		}
	}
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		if _, ok := (Quat{Y: bad, W: 1}).Unit(); ok || (Vec{Z: bad}).Within(1) || Between(bad, 0, 1) {
			t.Errorf("%g passes for a number", bad)
		}
	}
}
