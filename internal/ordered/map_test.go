package ordered

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"
)

func TestMapMatchesAList(t *testing.T) {
	type item struct{ key, value int }
	rapid.Check(t, func(t *rapid.T) {
		var m Map[int, int]
		var list []*item
		change := func(t *rapid.T) {
			key, value := rapid.IntRange(0, 12).Draw(t, "key"), rapid.Int().Draw(t, "value")
			i := slices.IndexFunc(list, func(it *item) bool { return it.key == key })
			if m.Has(key) != (i >= 0) || i >= 0 && m.Get(key) != list[i].value || i < 0 && m.Get(key) != 0 {
				t.Fatalf("key %d is read wrongly", key)
			}
			if rapid.Bool().Draw(t, "delete") {
				if m.Delete(key); i >= 0 {
					list = slices.Delete(list, i, i+1)
				}
			} else if m.Set(key, value); i >= 0 {
				list[i].value = value
			} else {
				list = append(list, &item{key, value})
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"change": change,
			"change while iterating": func(t *rapid.T) {
				ahead := slices.Clone(list)
				for key, value := range m.All() {
					if len(ahead) == 0 || *ahead[0] != (item{key, value}) {
						t.Fatalf("yielded %d out of turn", key)
					}
					change(t)
					ahead = slices.DeleteFunc(ahead[1:], func(it *item) bool { return !slices.Contains(list, it) })
				}
				if len(ahead) > 0 {
					t.Fatalf("skipped %d", ahead[0].key)
				}
			},
			"": func(t *rapid.T) {
				if m.Len() != len(list) || len(m.entries) > 2*len(list) {
					t.Fatalf("%d entries in %d places, want %d", m.Len(), len(m.entries), len(list))
				}
			},
		})
	})
}

func TestTrimDeletesTheOldest(t *testing.T) {
	var m Map[int, int]
	for _, key := range []int{3, 1, 4, 2} {
		m.Set(key, key)
	}
	if m.Trim(4); m.Len() != 4 {
		t.Fatalf("%d are left of 4 that fit", m.Len())
	}
	if m.Trim(2); m.Len() != 2 || !m.Has(4) || !m.Has(2) {
		t.Errorf("%d are left, and not the newest two", m.Len())
	}
}
