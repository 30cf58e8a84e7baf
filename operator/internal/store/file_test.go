package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/throng/throng/internal/failure"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func valuesOf(s Reader) (map[string]string, error) {
	values := map[string]string{}
	return values, s.Scan(Values, nil, nil, func(key, value []byte) bool {
		values[string(key)] = string(value)
		return true
	})
}

// A check that refused a sound store would stop a world, so it meets trees that grow, split, shrink and merge.
func TestAStoreHoldsWhatAMapDoesAndPassesItsCheck(t *testing.T) {
	path, random, want := filepath.Join(t.TempDir(), "store"), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	must(t, Create(path))
	for round := range 40 {
		s, err := Open(path, nil)
		must(t, err)
		if got, err := valuesOf(s); err != nil || !maps.Equal(got, want) {
			t.Fatalf("round %d: the store has %d values and %v, want %d", round, len(got), err, len(want))
		}
		must(t, s.Commit(func(w *Writer) {
			from := random.IntN(2000)
			for i := range random.IntN(2000) {
				key := fmt.Sprintf("%0100d", (from+i)%2000)
				if round%3 == 2 || random.IntN(4) == 0 {
					w.Put(Values, []byte(key), nil)
					delete(want, key)
				} else {
					value := bytes.Repeat([]byte{byte(round)}, random.IntN(1<<random.IntN(14)))
					w.Put(Values, []byte(key), value)
					want[key] = string(value)
				}
			}
		}))
		must(t, s.Close())
	}
}

func TestACommitFailsIfTheFileIsCutShortUnderIt(t *testing.T) {
	if !canBeCut {
		t.Skip("here an open store cannot be cut short")
	}
	path := filepath.Join(t.TempDir(), "store")
	must(t, Create(path))
	s, err := Open(path, nil)
	must(t, err)
	must(t, s.Commit(func(w *Writer) { w.Put(Values, []byte("map"), make([]byte, 100_000)) }))
	// The pages that it reads are there, and it grows the file again.
	err = s.Commit(func(w *Writer) {
		w.Put(Tasks, []byte("large"), make([]byte, 100_000))
		must(t, os.Truncate(path, s.Size()))
	})
	if must(t, s.Close()); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}

func TestAChangedByteIsRefusedOrHarmless(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store")
	must(t, Create(path))
	s, err := Open(path, nil)
	must(t, err)
	pageSize := s.db.Info().PageSize
	for round := range 3 {
		must(t, s.Commit(func(w *Writer) {
			w.Put(Facts, []byte("round"), []byte{byte(round)})
			for i := range 12 {
				w.Put(Values, fmt.Append(nil, i), bytes.Repeat([]byte{byte(round)}, pageSize/8))
			}
		}))
	}
	want, err := valuesOf(s)
	size := s.Size()
	must(t, errors.Join(err, s.Close(), os.Truncate(path, size)))
	whole, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer func() { must(t, file.Close()) }()

	refused := 0
	for at, b := range whole {
		// Lengths and links are at the start of a page.
		if at%pageSize >= 160 && at%61 != 0 {
			continue
		}
		for _, changed := range []byte{b ^ 0x01, b ^ 0xff, b} {
			_, err := file.WriteAt([]byte{changed}, int64(at))
			if must(t, err); changed == b {
				break
			}
			var got map[string]string
			switch err := Check(path, func(s Reader) (err error) { got, err = valuesOf(s); return err }); {
			case errors.Is(err, ErrDamaged) || errors.Is(err, failure.ErrVersion):
				refused++
			case err != nil || !maps.Equal(got, want):
				t.Fatalf("with byte %d changed to %#x the store reads differently, and the error is %v", at, changed, err)
			}
		}
	}
	if must(t, Check(path, nil)); refused == 0 {
		t.Error("no change was refused")
	}
}
