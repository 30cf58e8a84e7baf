package virtual

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"
)

type firing struct {
	log *[]instant
}

func (f firing) fire(h *Host) { *f.log = append(*f.log, h.now()) }

func TestEventsOfAllHostsFireInOrderOfTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, _ := New(1, Path{})
		hosts := []*Host{{network: n}, {network: n}, {network: n}}
		var fired, want []instant
		t.Repeat(map[string]func(*rapid.T){
			"cause": func(t *rapid.T) {
				at := n.now + instant(rapid.Int64Range(1, 20).Draw(t, "wait"))
				hosts[0].cause(at, hosts[rapid.IntRange(0, 2).Draw(t, "host")], firing{&fired})
				want = append(want, at)
				slices.Sort(want)
			},
			"advance": func(t *rapid.T) {
				n.Advance(instant(rapid.Int64Range(0, 10).Draw(t, "by")).sub(0))
				if due, _ := slices.BinarySearch(want, n.now+1); !slices.Equal(fired, want[:due]) {
					t.Fatalf("by %d there have fired %v, want %v", n.now, fired, want[:due])
				}
			},
		})
	})
}
