package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
)

func TestAGatherReadsAheadItsOwnPagesAndFewOthers(t *testing.T) {
	const tiles, perTile = 400, 30
	path, random := filepath.Join(t.TempDir(), "store"), rand.New(rand.NewPCG(1, 2))
	must(t, Create(path))
	s, err := Open(path, nil)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	must(t, s.Commit(func(w *Writer) {
		for i := range tiles * perTile {
			w.Put(Statics, fmt.Appendf(nil, "%04d/%040d", i/perTile, i), fmt.Appendf(nil, "<%300d>", i))
		}
	}))
	for range 20 {
		var prefixes [][]byte
		for _, tile := range random.Perm(tiles + 10)[:1+random.IntN(10)] {
			prefixes = append(prefixes, fmt.Appendf(nil, "%04d/", tile))
		}
		var ahead []byte
		must(t, s.view(func(tx *bbolt.Tx) error {
			s.walkTowards(uint64(tx.Bucket([]byte(Statics)).Root()), prefixes, func(pages []uint64) {
				for _, id := range pages {
					page := make([]byte, s.pageSize)
					_, err := s.file.ReadAt(page, int64(id*s.pageSize))
					must(t, err)
					ahead = append(ahead, page...)
				}
			})
			return nil
		}))
		must(t, s.Gather(Statics, prefixes, perTile, func(_ int, key, value []byte) {
			if !bytes.Contains(ahead, value) {
				t.Fatalf("the page of %s is not read ahead", key)
			}
		}))
		if most := len(prefixes) * (3*perTile*400 + 4*int(s.pageSize)); len(ahead) > most {
			t.Fatalf("%d bytes are read ahead for %d tiles", len(ahead), len(prefixes))
		}
	}
}
