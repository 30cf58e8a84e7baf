package course

import (
	"testing"
	"time"
)

func FuzzGobDecode(f *testing.F) {
	sent, err := NewPath([]Waypoint{{}, {At: time.Second, Position: Vec{X: 1}}}).GobEncode()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sent)
	f.Fuzz(func(t *testing.T, data []byte) {
		var path Path
		if path.GobDecode(data) != nil {
			return
		}
		for _, point := range path.waypoints {
			if got := path.At(point.At); got.Turns != point.Turns {
				t.Errorf("at %v the path is %+v, not %+v", point.At, got, point)
			}
		}
	})
}
