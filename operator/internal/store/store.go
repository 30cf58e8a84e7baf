// Package store is an operator's file: a bbolt database whose every record carries a checksum.
//
// Format 1 has a bucket for each Table, and "meta". A record is its value, then the CRC-32C of its table, key and value.
// The bucket "meta" holds "format" in decimal, and "seal": the count of commits and the sum of all those checksums.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// Format rises only with a migration from each earlier one.
const Format = 1

// A Table is one kind of record.
type Table string

// The tables.
const (
	// Facts are about the store itself.
	Facts    Table = "facts"
	Values   Table = "values"
	Entities Table = "entities"
	Tasks    Table = "tasks"
	Bans     Table = "bans"
	// Receipts are by peer and request key, and ReceiptLog names them in the order of their coming.
	Receipts   Table = "receipts"
	ReceiptLog Table = "receipt-log"
)

var (
	tables                   = []Table{Facts, Values, Entities, Tasks, Bans, Receipts, ReceiptLog}
	meta, formatKey, sealKey = []byte("meta"), []byte("format"), []byte("seal")
	castagnoli               = crc32.MakeTable(crc32.Castagnoli)
)

// The ways for a store to fail.
var (
	ErrDamaged = errors.New("damaged")
	ErrLocked  = errors.New("locked")
	// ErrInDoubt means that a commit has failed but may be on disk all the same.
	ErrInDoubt = errors.New("the last write is in doubt")
)

// A Store is safe for concurrent use.
type Store struct {
	db *bbolt.DB
	// Where the next start will look, and what was there at this one.
	path string
	file fs.FileInfo
}

// A seal ties all records together, so that one which has gone missing is noticed.
type seal struct{ commits, sum uint64 }

func readSeal(tx *bbolt.Tx) (s seal) {
	if b := tx.Bucket(meta).Get(sealKey); len(b) == 16 {
		s = seal{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}
	}
	return s
}

func (s seal) bytes() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, s.commits), s.sum)
}

func checksum(table Table, key, value []byte) uint32 {
	return crc32.Update(crc32.Update(crc32.Checksum([]byte(table), castagnoli), castagnoli, key), castagnoli, value)
}

// split returns no value for a record that is absent or cut short.
func split(record []byte) (value []byte, sum uint32) {
	if end := len(record) - crc32.Size; end >= 0 {
		return record[:end:end], binary.BigEndian.Uint32(record[end:])
	}
	return nil, 0
}

// Get returns nil for a key that is absent.
func (s *Store) Get(table Table, key []byte) (value []byte, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		value, _ = split(bytes.Clone(tx.Bucket([]byte(table)).Get(key)))
		return nil
	})
	return value, err
}

// Scan visits the records from a key on, in order, until visit returns false. It must copy what it keeps.
func (s *Store) Scan(table Table, from []byte, visit func(key, value []byte) bool) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(table)).Cursor()
		for key, record := cursor.Seek(from); key != nil; key, record = cursor.Next() {
			if value, _ := split(record); !visit(key, value) {
				break
			}
		}
		return nil
	})
}

// A Writer gathers one commit. After an error it does nothing, and the commit fails.
type Writer struct {
	tx   *bbolt.Tx
	seal seal
	err  error
}

// Commit returns once all that write has put is on disk. With an error other than ErrInDoubt, none of it is.
func (s *Store) Commit(write func(*Writer)) error {
	if there, err := os.Stat(s.path); err != nil || !os.SameFile(there, s.file) {
		return errors.New("its file has been moved, replaced or deleted; put it back, or take a backup before the operator stops")
	}
	var w Writer
	err := s.db.Update(func(tx *bbolt.Tx) error {
		w = Writer{tx: tx, seal: readSeal(tx)}
		w.seal.commits++
		if write(&w); w.err != nil {
			return w.err
		}
		return tx.Bucket(meta).Put(sealKey, w.seal.bytes())
	})
	if err == nil || w.tx == nil {
		return err
	}
	return errors.Join(err, s.db.View(func(tx *bbolt.Tx) error {
		if readSeal(tx).commits >= w.seal.commits {
			return ErrInDoubt
		}
		return nil
	}))
}

// Put sets a record, or with a nil value deletes it.
func (w *Writer) Put(table Table, key, value []byte) {
	if w.err != nil {
		return
	}
	bucket := w.tx.Bucket([]byte(table))
	_, old := split(bucket.Get(key))
	if w.seal.sum -= uint64(old); value == nil {
		w.err = bucket.Delete(key)
		return
	}
	sum := checksum(table, key, value)
	w.seal.sum += uint64(sum)
	w.err = bucket.Put(key, binary.BigEndian.AppendUint32(value[:len(value):len(value)], sum))
}

// Ends returns a table's first record and its last key, or nothing.
func (w *Writer) Ends(table Table) (firstKey, firstValue, lastKey []byte) {
	cursor := w.tx.Bucket([]byte(table)).Cursor()
	firstKey, record := cursor.First()
	if firstKey == nil {
		return nil, nil, nil
	}
	firstValue, _ = split(record)
	lastKey, _ = cursor.Last()
	return bytes.Clone(firstKey), bytes.Clone(firstValue), bytes.Clone(lastKey)
}

// Size is that of the data, which the file may exceed.
func (s *Store) Size() (size int64) {
	_ = s.db.View(func(tx *bbolt.Tx) error {
		size = tx.Size()
		return nil
	})
	return size
}

// Backup writes the store as it is at one moment, while commits go on. No page is reused while the store is being read,
// so a slow writer is served from a copy. Without room for one, the store cannot grow either.
func (s *Store) Backup(to io.Writer) error {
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

func (s *Store) writeTo(to io.Writer) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(to)
		return err
	})
}

// Close waits for a backup that is under way.
func (s *Store) Close() error {
	if err := s.db.Close(); err != nil {
		return fmt.Errorf("closing the store: %w", err)
	}
	return nil
}
