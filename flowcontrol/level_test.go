package flowcontrol

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestLevelFillsTheCapacityOrFitsAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		demands, capacity, wanted := make([]float64, random.IntN(20)), 1000*random.Float64(), 0.0
		for i := range demands {
			if demands[i] = 100 * random.Float64(); random.IntN(20) == 0 {
				demands[i] = math.Inf(1)
			}
			wanted += demands[i]
		}
		level, given := fairLevel(demands, capacity), 0.0
		for _, demand := range demands {
			given += min(demand, level)
		}
		if math.Abs(given-min(wanted, capacity)) > 1e-6 || math.IsInf(level, 1) != (wanted <= capacity) {
			t.Fatalf("the level %g gives %g of %g to %g", level, given, capacity, demands)
		}
	}
}
