package store

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/throng/throng/internal/failure"
)

var errIncomplete = errors.New("some of its records are missing")

// A scope says which tables to check. Nil: all, and that bbolt's pages add up.
type scope func(Table) bool

func (only scope) has(table Table) bool { return only == nil || only(table) }

// Check reads all of a store, and writes nothing. Validate may be nil.
func Check(path string, validate func(Reader) error) error { return check(path, nil, validate) }

// Peek checks one table and lets read see it, in a time that does not grow with the others.
func Peek(path string, table Table, read func(Reader) error) error {
	return check(path, func(t Table) bool { return t == table }, read)
}

func check(path string, only scope, validate func(Reader) error) error {
	return inspect(path, only, func(s *File, torn bool) error {
		// bbolt would make do with the other page, and perhaps lose a commit in silence.
		if torn {
			return needsRepair(path)
		}
		if validate == nil {
			return nil
		}
		if err := validate(s); err != nil {
			return fmt.Errorf("store %s: %w", path, err)
		}
		return nil
	})
}

// inspect hands over, for reading, a store that is whole but perhaps for one meta page.
func inspect(path string, only scope, use func(s *File, torn bool) error) (err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("store: %w", err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%w: store %s is not a file", failure.ErrInvalid, path)
	case info.Size() == 0:
		return damaged(path, errors.New("it is empty"))
	}
	// bbolt panics at a page that it does not expect, and a disk's read error is a fault in its mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = damaged(path, fmt.Errorf("%.200v", fault))
		}
	}()
	s, torn, err := open(path, bbolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }() // Nothing has been written through it.
	if err := s.checkPages(only); err != nil {
		return explain(path, err)
	}
	if err := s.db.View(func(tx *bbolt.Tx) error { return verify(tx, only, torn) }); errors.Is(err, failure.ErrVersion) {
		return fmt.Errorf("store %s: %w", path, err)
	} else if err != nil {
		return damaged(path, err)
	}
	return use(s, torn)
}

// formatOf is zero for a store that names none.
func formatOf(tx *bbolt.Tx) int {
	format, _ := strconv.Atoi(string(tx.Bucket(meta).Get(formatKey)))
	return format
}

func verify(tx *bbolt.Tx, only scope, torn bool) error {
	if tx.Bucket(meta) == nil {
		return errors.New("it is not a Throng store")
	}
	format := formatOf(tx)
	switch {
	case format < 1:
		return errors.New("it names no format")
	case format > Format:
		return fmt.Errorf("%w: it has format %d, and this program reads up to %d; use a newer Throng", failure.ErrVersion, format, Format)
	}
	var total uint64
	sealed, complete := readSeal(tx), true
	if !only.has(Statics) {
		total = sealed.staticSum
	}
	for _, table := range tables {
		if !only.has(table) || table.static() && format == 1 {
			complete = complete && table.static()
			continue
		}
		bucket := tx.Bucket([]byte(table))
		if bucket == nil {
			return fmt.Errorf("its %s are missing", table)
		}
		err := bucket.ForEach(func(key, record []byte) error {
			value, sum := split(record)
			if total += uint64(sum); value == nil || sum != checksum(table, key, value) {
				return fmt.Errorf("one of its %s fails its checksum", table)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if complete && total != sealed.sum {
		return errIncomplete
	}
	if torn || only != nil {
		return nil // bbolt's own check would stop at a torn page.
	}
	var first error
	for err := range tx.Check() {
		if first == nil {
			first = err
		}
	}
	return first
}

// checkStatics is the part of a large store's check that runs beside its operator. It reads past the mapping, so that the
// whole file does not become the process's memory.
func (s *File) checkStatics() {
	s.committing.Lock()
	unlock := sync.OnceFunc(s.committing.Unlock)
	defer unlock()
	_ = s.view(func(tx *bbolt.Tx) error { // A failure shows in Lost.
		root, want := s.head.field(metaRoot), readSeal(tx).staticSum
		var total uint64
		w := pageWalk{file: s.file, pageSize: s.pageSize, seen: make([]bool, s.head.field(metaPages)), only: Table.static}
		unlock()
		w.visit = func(r Record, record []byte) error {
			switch value, sum := split(record); {
			case s.closing.Load():
				return os.ErrClosed
			case !r.Table.static():
			case value == nil || sum != checksum(r.Table, []byte(r.Key), value):
				return fmt.Errorf("one of its %s fails its checksum", r.Table)
			default:
				total += uint64(sum)
			}
			return nil
		}
		err := w.tree(root, nil)
		if err == nil && total != want {
			err = errIncomplete
		}
		if err == nil || errors.Is(err, os.ErrClosed) {
			return nil
		}
		return s.lose(err)
	})
}
