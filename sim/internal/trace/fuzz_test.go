package trace

import (
	"math"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte("t,id,x,y\n0,ann,1,2\n1,ann,3,4\n"), "")
	f.Add([]byte("\uFEFF# frames\r\nid;frame;east;y;z\r\n\"b;b\";0;1,5;2;0\r\n\"b;b\";1;3;4;0\r\n"), "t=frame,x=east,z=")
	f.Add([]byte("1 0 1 2\n1 1 3 4\n"), "id=1,t=2,x=3,y=4")
	f.Fuzz(func(t *testing.T, data []byte, columns string) {
		r, err := Options{Columns: columns}.check()
		if err != nil {
			return
		}
		tracks, _ := r.parse(data)
		for _, track := range tracks {
			for i, point := range track.Waypoints {
				if at := point.Position; i > 0 && point.At <= track.Waypoints[i-1].At || !(math.Abs(at.X+at.Y+at.Z) < math.MaxFloat64) {
					t.Fatalf("%q has the waypoints %v", track.ID, track.Waypoints)
				}
			}
		}
	})
}
