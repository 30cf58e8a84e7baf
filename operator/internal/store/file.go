package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"
)

var (
	meta, formatKey, sealKey = []byte("meta"), []byte("format"), []byte("seal")
	castagnoli               = crc32.MakeTable(crc32.Castagnoli)
)

// A File is a Store in a bbolt database, with a bucket for each Table. A record is its value, then the CRC-32C of its table,
// key and value. The bucket "meta" holds "format" in decimal, and "seal".
type File struct {
	db   *bbolt.DB
	file *os.File
	// Where the next start will look.
	path     string
	pageSize uint64

	committing sync.Mutex
	// mu is held to begin a transaction, and guards the meta pages: that of the last commit, and the one that the next
	// leaves alone. They differ only in a store that was made from a backup.
	mu         sync.Mutex
	head, kept head
	// The size of the data, and that of the file.
	size   atomic.Int64
	extent int64
	// The bytes of the largest commit that has failed since the disk last had room.
	refused atomic.Int64

	lost     atomic.Pointer[error]
	rescuing sync.Once
	// bbolt has panicked with its locks held, and cannot be closed.
	jammed atomic.Bool
	// The check of the static entities that Open has left for later, and whether to give that up.
	checking sync.WaitGroup
	closing  atomic.Bool
}

// A seal ties all records together, so that one which has gone missing is noticed. It has the sum of all their checksums, and
// that of the static entities' alone.
type seal struct{ commits, sum, staticSum uint64 }

func readSeal(tx *bbolt.Tx) seal { return parseSeal(tx.Bucket(meta).Get(sealKey)) }

func parseSeal(b []byte) (s seal) {
	if len(b) == 16 || len(b) == 24 {
		s.commits, s.sum = binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])
	}
	if len(b) == 24 {
		s.staticSum = binary.BigEndian.Uint64(b[16:])
	}
	return s
}

func (s seal) bytes() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, s.commits), s.sum), s.staticSum)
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

// checked returns a record's value. The file may have changed since it was opened.
func (s *File) checked(table Table, key, record []byte) ([]byte, error) {
	value, sum := split(record)
	if record != nil && (value == nil || sum != checksum(table, key, value)) {
		return nil, s.lose(fmt.Errorf("one of its %s fails its checksum", table))
	}
	return value, nil
}

// read passes over a table that the store's format lacks.
func (s *File) read(table Table, use func(*bbolt.Cursor) error) error {
	return s.view(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(table))
		if bucket == nil && table.static() {
			return nil
		}
		return use(bucket.Cursor())
	})
}

// Get implements Reader.
func (s *File) Get(table Table, key []byte) (value []byte, err error) {
	err = s.read(table, func(cursor *bbolt.Cursor) error {
		value, err = s.checked(table, key, bytes.Clone(cursor.Bucket().Get(key)))
		return err
	})
	return value, err
}

// Last implements Reader.
func (s *File) Last(table Table) (key, value []byte, err error) {
	err = s.read(table, func(cursor *bbolt.Cursor) error {
		last, record := cursor.Last()
		key = bytes.Clone(last)
		value, err = s.checked(table, key, bytes.Clone(record))
		return err
	})
	return key, value, err
}

// Scan implements Reader.
func (s *File) Scan(table Table, prefix, from []byte, visit Visit) error {
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	return s.read(table, func(cursor *bbolt.Cursor) error { return s.scan(table, cursor, prefix, from, visit) })
}

func (s *File) scan(table Table, cursor *bbolt.Cursor, prefix, from []byte, visit Visit) error {
	for key, record := cursor.Seek(from); key != nil && bytes.HasPrefix(key, prefix); key, record = cursor.Next() {
		if value, err := s.checked(table, key, record); err != nil || !visit(key, value) {
			return err
		}
	}
	return nil
}

// Gather implements Reader.
func (s *File) Gather(table Table, prefixes [][]byte, most int, visit func(prefix int, key, value []byte)) error {
	return s.read(table, func(cursor *bbolt.Cursor) error {
		s.prefetch(cursor.Bucket(), prefixes)
		defer s.unmap(cursor.Bucket().Tx())
		for i, prefix := range prefixes {
			left := most
			err := s.scan(table, cursor, prefix, prefix, func(key, value []byte) bool {
				visit(i, key, value)
				left--
				return left > 0
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Commit implements Store.
func (s *File) Commit(write func(*Writer)) error {
	return s.commit(func(*bbolt.Tx) ([]Row, error) {
		var w Writer
		write(&w)
		return w.Rows(), nil
	})
}

func (s *File) commit(prepare func(*bbolt.Tx) ([]Row, error)) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if err := s.checkFile(); err != nil {
		return err
	}
	var number uint64
	var size int64
	err := s.transact(true, func(tx *bbolt.Tx) error {
		number = readSeal(tx).commits + 1
		rows, err := prepare(tx)
		if err == nil {
			size, err = put(tx, rows)
		}
		if err != nil {
			return err
		}
		return tx.Commit()
	})
	if err == nil {
		if err = cmp.Or(s.advanceHead(), s.checkFile()); errors.Is(err, errMoved) {
			return nil // The commit has moved with it.
		}
		return err
	}
	if number == 0 || s.Lost() != nil {
		return err
	}
	s.noteGrowth()
	s.refused.Store(max(s.refused.Load(), size, 1))
	return errors.Join(err, s.view(func(tx *bbolt.Tx) error {
		if readSeal(tx).commits >= number {
			return ErrInDoubt
		}
		return nil
	}))
}

// put writes rows and the next seal, and returns their size.
func put(tx *bbolt.Tx, rows []Row) (size int64, err error) {
	next := readSeal(tx)
	next.commits++
	for _, row := range rows {
		bucket, sum := tx.Bucket([]byte(row.Table)), uint32(0)
		_, old := split(bucket.Get(row.Key))
		if row.Value == nil {
			err = bucket.Delete(row.Key)
		} else {
			sum, size = checksum(row.Table, row.Key, row.Value), size+int64(len(row.Key)+len(row.Value))
			err = bucket.Put(row.Key, binary.BigEndian.AppendUint32(slices.Clip(row.Value), sum))
		}
		if err != nil {
			return size, err
		}
		if next.sum += uint64(sum) - uint64(old); row.Table.static() {
			next.staticSum += uint64(sum) - uint64(old)
		}
	}
	return size, tx.Bucket(meta).Put(sealKey, next.bytes())
}

// Size is that of the data, which the file may exceed.
func (s *File) Size() int64 { return s.size.Load() }

// Close waits for a backup that is under way.
func (s *File) Close() error {
	s.closing.Store(true)
	if s.checking.Wait(); s.jammed.Load() {
		return nil
	}
	if err := s.db.Close(); err != nil {
		return fmt.Errorf("closing the store: %w", err)
	}
	return nil
}
