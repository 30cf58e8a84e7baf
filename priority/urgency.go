package priority

import (
	"math"
	"time"
)

// Urgency ranks the poses that wait for upstream: the highest goes first. It grows with the wait, so none starves.
// A prediction's error grows with the square of the wait and looks smaller with distance, so a receiver that is four
// times as far is updated half as often. Twice the weight is twice as often.
func Urgency(wait time.Duration, distance, weight float64) float64 {
	return float64(wait) * weight / math.Sqrt(distance)
}
