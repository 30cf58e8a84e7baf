package scenario

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

// A wanderer keeps a heading for between these many seconds. The paper on Badumna leaves that open.
const shortestLeg, longestLeg = 1.0, 5.0

// A wander is a random walk at one speed, in a square with a corner at the origin. It bounces off
// the walls, which keeps the square evenly filled.
type wander struct{ side, speed float64 }

func (w wander) path(random *rand.Rand, start course.Vec, from, until time.Duration) *course.Path {
	here := course.Waypoint{At: from, Position: start}
	waypoints := []course.Waypoint{here}
	for here.At < until {
		velocity := course.Heading(anyAngle(random)).Scale(w.speed)
		for left := between(random, shortestLeg, longestLeg); left > 0; {
			toWallX, toWallY := w.toWall(here.Position.X, velocity.X), w.toWall(here.Position.Y, velocity.Y)
			run := min(left, toWallX, toWallY)
			here.At += max(1, time.Duration(run*float64(time.Second)))
			here.Position = here.Position.Add(velocity.Scale(run))
			if run == toWallX {
				velocity.X = -velocity.X
			}
			if run == toWallY {
				velocity.Y = -velocity.Y
			}
			if left -= run; left == 0 {
				here.Turns++
			}
			waypoints = append(waypoints, here)
		}
	}
	return course.NewPath(waypoints)
}

// toWall returns the seconds until a wall is met along one axis.
func (w wander) toWall(position, velocity float64) float64 {
	switch {
	case velocity > 0:
		return max(0, (w.side-position)/velocity)
	case velocity < 0:
		return max(0, -position/velocity)
	}
	return math.Inf(1)
}
