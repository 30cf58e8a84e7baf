package flowcontrol

import (
	"math"
	"slices"
)

// fairLevel returns the level at which the demands, each cut down to it, add up to the capacity. It is infinite if
// they all fit. It sorts them.
func fairLevel(demands []float64, capacity float64) float64 {
	slices.Sort(demands)
	for i, demand := range demands {
		if level := capacity / float64(len(demands)-i); demand > level {
			return level
		}
		capacity -= demand
	}
	return math.Inf(1)
}
