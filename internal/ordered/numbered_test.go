package ordered

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNumberedMatchesTheBuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, keys := range []uint64{6, 40, 3000} {
		var n Numbered[uint64, int]
		want := map[uint64]int{}
		for step := range 50_000 {
			// It fills and empties by turns.
			if key := 1 + random.Uint64N(keys); random.IntN(10) < 1+8*(step/10_000%2) {
				n.Delete(key)
				delete(want, key)
			} else {
				n.Set(key, step+1)
				want[key] = step + 1
			}
			if key := random.Uint64N(keys); n.Get(key) != want[key] || n.Has(key) != (want[key] != 0) || n.Len() != len(want) {
				t.Fatalf("at step %d, key %d has %d among %d, want %d among %d", step, key, n.Get(key), n.Len(), want[key], len(want))
			}
		}
		var yielded []uint64
		for key := range n.All() {
			yielded = append(yielded, key)
			n.Delete(key + 1)
			delete(want, key+1)
		}
		if !slices.Equal(yielded, slices.Sorted(maps.Keys(want))) {
			t.Errorf("%d keys: yielded %v", keys, yielded)
		}
	}
}
