package store

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/throng/throng/internal/newfile"
)

// A new file is filled in commits of about this many bytes, which bbolt holds in memory.
const buildStep = 8 << 20

// Backup implements Store. No page is reused while the store is being read, so a slow writer is served from a copy. That must
// not take the room that the commits need.
func (s *File) Backup(to io.Writer) error {
	if free, known := freeBytes(s.file); known && free < uint64(2*s.Size()+leastRoom) {
		return s.writeTo(to)
	}
	spool, err := os.CreateTemp(filepath.Dir(s.path), ".backup-*")
	if err != nil {
		return s.writeTo(to)
	}
	_ = os.Remove(spool.Name()) // Where an open file can be removed, even a crash leaves none behind.
	discard := func() { _, _ = spool.Close(), os.Remove(spool.Name()) }
	if s.writeTo(spool) != nil {
		discard()
		return s.writeTo(to)
	}
	defer discard()
	_, err = io.Copy(to, io.NewSectionReader(spool, 0, math.MaxInt64))
	return err
}

func (s *File) writeTo(to io.Writer) error {
	return s.view(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(to)
		return err
	})
}

// Copy makes a new store of a backup that it has found to be whole.
func Copy(path string, backup io.Reader) error {
	return newfile.Create(path, func(draft *os.File) error {
		if _, err := io.Copy(draft, backup); err != nil {
			return err
		}
		return Check(draft.Name(), nil)
	})
}

// Build makes a new file of another store's records. Validate reads them back before the file takes its place, unless it is nil.
func Build(path string, from Reader, validate func(Reader) error) error {
	return newfile.Create(path, func(draft *os.File) error {
		if err := initialise(draft); err != nil {
			return err
		}
		db, err := bbolt.Open(draft.Name(), 0, &bbolt.Options{NoSync: true})
		if err != nil {
			return err
		}
		if err := errors.Join(fill(db, from), db.Close()); err != nil || validate == nil {
			return err
		}
		return Check(draft.Name(), validate)
	})
}

func fill(db *bbolt.DB, from Reader) error {
	var rows []Row
	size := 0
	flush := func() error {
		defer func() { rows, size = nil, 0 }()
		return db.Update(func(tx *bbolt.Tx) error {
			for _, table := range tables {
				tx.Bucket([]byte(table)).FillPercent = 0.9 // The keys come in order.
			}
			_, err := put(tx, rows)
			return err
		})
	}
	for row, err := range All(from) {
		if err == nil && size >= buildStep {
			err = flush()
		}
		if err != nil {
			return err
		}
		rows, size = append(rows, Row{row.Table, append([]byte{}, row.Key...), append([]byte{}, row.Value...)}), size+len(row.Key)+len(row.Value)
	}
	return flush()
}
