package course

import (
	"testing"
	"time"
)

func TestPathRunsStraightBetweenWaypointsAndRestsOutside(t *testing.T) {
	path := NewPath([]Waypoint{
		{At: time.Second, Position: Vec{X: 1}},
		{At: 3 * time.Second, Position: Vec{X: 5}, Turns: 1},
		{At: 4 * time.Second, Position: Vec{X: 5, Z: -8}, Turns: 2},
	})
	// Out of order, so that the remembered leg is wrong in both directions.
	for _, c := range []struct {
		at   time.Duration
		want State
	}{
		{3500 * time.Millisecond, State{Vec{X: 5, Z: -4}, Vec{Z: -8}, 1}},
		{2 * time.Second, State{Vec{X: 3}, Vec{X: 2}, 0}},
		{-time.Hour, State{Position: Vec{X: 1}}},
		{3 * time.Second, State{Vec{X: 5}, Vec{Z: -8}, 1}},
		{4 * time.Second, State{Position: Vec{X: 5, Z: -8}, Turns: 2}},
	} {
		if got := path.At(c.at); got != c.want {
			t.Errorf("at %v: got %+v, want %+v", c.at, got, c.want)
		}
	}
}
