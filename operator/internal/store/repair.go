package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"go.etcd.io/bbolt"
)

// Repair replaces a torn meta page, in a store that is whole but for that. If the page was the later of the two, the last
// commit is undone, and lost has the records that this had changed. A store that needs no repair is left as it is.
func Repair(path string) (repaired bool, lost []Record, err error) {
	err = inspect(path, nil, func(s *File, torn bool) error {
		if !torn {
			return nil
		}
		var err error
		if lost, err = s.laterCommit(); err != nil {
			return err
		}
		repaired = true
		return s.mendHead()
	})
	if repaired && err == nil {
		err = Check(path, nil)
	}
	return repaired && err == nil, lost, err
}

// mendHead makes the torn page an older copy of the whole one, as in a backup. The reader's lock keeps operators out.
func (s *File) mendHead() error {
	page, older := make([]byte, s.pageSize), s.head
	older.page = 1 - older.page
	native.PutUint64(older.fields[metaCommit:], older.field(metaCommit)-1)
	native.PutUint64(older.fields[metaChecksum:], older.checksum())
	native.PutUint64(page, older.page)
	native.PutUint16(page[8:], metaPage)
	copy(page[pageHeaderSize:], older.fields[:])
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(page, int64(older.page*s.pageSize))
	return errors.Join(err, file.Sync(), file.Close())
}

// laterCommit looks for the root of the next commit among all pages, since a commit writes them before its meta page.
func (s *File) laterCommit() (changed []Record, err error) {
	info, err := s.file.Stat()
	if err != nil {
		return nil, err
	}
	pages := uint64(info.Size()) / s.pageSize
	err = s.view(func(tx *bbolt.Tx) error {
		next, page := readSeal(tx).commits+1, make([]byte, s.pageSize)
		for id := range pages {
			if _, err := s.file.ReadAt(page, int64(id*s.pageSize)); err != nil {
				return err
			}
			if !mayBeRoot(page) {
				continue
			}
			if later := s.sealUnder(id, pages); later.commits == next {
				changed = append(changed, s.changesUnder(id, pages, later, tx)...)
			}
		}
		return nil
	})
	slices.SortFunc(changed, func(a, b Record) int {
		return slices.Compare([]string{string(a.Table), a.Key}, []string{string(b.Table), b.Key})
	})
	return slices.Compact(changed), err
}

// mayBeRoot spares most pages a walk: the root has the tables' names for keys.
func mayBeRoot(page []byte) bool { return bytes.Contains(page, []byte(slices.Min(tables))) }

func (s *File) sealUnder(root, pages uint64) (found seal) {
	w := pageWalk{file: s.file, pageSize: s.pageSize, seen: make([]bool, pages), only: func(Table) bool { return false }, visit: func(r Record, value []byte) error {
		if r == (Record{Table(meta), string(sealKey)}) {
			found = parseSeal(value)
		}
		return nil
	}}
	if w.tree(root, nil) != nil {
		return seal{}
	}
	return found
}

// changesUnder returns none for a tree that is not whole, since that was never committed.
func (s *File) changesUnder(root, pages uint64, want seal, tx *bbolt.Tx) (changed []Record) {
	var total uint64
	later := map[Record]uint32{}
	w := pageWalk{file: s.file, pageSize: s.pageSize, seen: make([]bool, pages), visit: func(r Record, record []byte) error {
		if _, sum := split(record); slices.Contains(tables, r.Table) {
			later[r], total = sum, total+uint64(sum)
		}
		return nil
	}}
	if w.tree(root, nil) != nil || total != want.sum {
		return nil
	}
	for _, table := range tables {
		bucket := tx.Bucket([]byte(table))
		if bucket == nil {
			continue
		}
		cursor := bucket.Cursor()
		for key, record := cursor.First(); key != nil; key, record = cursor.Next() {
			r := Record{table, string(key)}
			laterSum, kept := later[r]
			if _, sum := split(record); !kept || sum != laterSum {
				changed = append(changed, r)
			}
			delete(later, r)
		}
	}
	for r := range later {
		changed = append(changed, r)
	}
	return changed
}

func needsRepair(path string) error {
	return fmt.Errorf("store %s is %w: one of its two meta pages is torn, so its last write may be lost; \"throng operator repair\" or operator.Repair mends it, and says what was lost", path, ErrDamaged)
}
