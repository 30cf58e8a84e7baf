package property

import (
	"errors"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
)

func TestSetMatchesAMap(t *testing.T) {
	entries := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Entry {
		return Entry{
			Name:  rapid.SampledFrom([]string{"", "a", "b", "hat", "é"}).Draw(t, "name"),
			Value: rapid.SampledFrom([][]byte{nil, {}, {1}, {1, 2}}).Draw(t, "value"),
		}
	}), 0, 6)
	rapid.Check(t, func(t *rapid.T) {
		var set *Set
		naive := map[string][]byte{}
		for range 10 {
			old, before, changes := set, maps.Clone(naive), entries.Draw(t, "changes")
			for _, change := range changes {
				if naive[change.Name] = change.Value; change.Value == nil {
					delete(naive, change.Name)
				}
			}
			set, _ = old.With(changes...)
			size := 0
			for name, value := range naive {
				size += len(name) + len(value)
			}
			diff := set.Since(old)
			replayed, _ := old.With(diff...)
			for s, want := range map[*Set]map[string][]byte{old: before, set: naive, replayed: naive} {
				if got := maps.Collect(s.All()); !reflect.DeepEqual(got, want) || set.Size() != size {
					t.Fatalf("got %v, want %v; size %d, want %d", got, want, set.Size(), size)
				}
			}
			for _, change := range diff {
				if old.Holds(change) || !set.Holds(change) {
					t.Fatalf("%v is no change", change)
				}
			}
		}
	})
}

func TestLimits(t *testing.T) {
	many := func(count, size int) (entries []Entry) {
		for i := range count {
			entries = append(entries, Entry{Name: strconv.Itoa(i), Value: make([]byte, size)})
		}
		return entries
	}
	for name, c := range map[string]struct {
		changes []Entry
		want    error
	}{
		"most properties": {many(limits.Properties, 0), nil},
		"too many":        {many(limits.Properties+1, 0), failure.ErrTooLarge},
		"largest value":   {many(1, limits.Value), nil},
		"too large":       {many(1, limits.Value+1), failure.ErrTooLarge},
		"too large a sum": {many(limits.PropertyBytes/limits.Value, limits.Value), failure.ErrTooLarge},
		"long name":       {[]Entry{{Name: strings.Repeat("n", limits.Name+1)}}, failure.ErrTooLarge},
		"not UTF-8":       {[]Entry{{Name: "\xff"}}, failure.ErrInvalid},
	} {
		if _, err := (*Set)(nil).With(c.changes...); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
