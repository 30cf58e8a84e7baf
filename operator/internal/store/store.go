package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/throng/throng/internal/ident"
)

// Format rises only with a migration from each earlier one. Format 1 lacks the tables of static entities.
const Format = 2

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
	// Statics are the entities that stay on disk, by place. The other two give that place by id, and by kind.
	Statics     Table = "statics"
	StaticIDs   Table = "static-ids"
	StaticKinds Table = "static-kinds"
)

var tables = []Table{Facts, Values, Entities, Tasks, Bans, Receipts, ReceiptLog, Statics, StaticIDs, StaticKinds}

func (t Table) static() bool { return t == Statics || t == StaticIDs || t == StaticKinds }

// The ways for a store to fail.
var (
	ErrDamaged = errors.New("damaged")
	ErrLocked  = errors.New("locked")
	// ErrInDoubt means that a commit has failed but may be on disk all the same.
	ErrInDoubt = errors.New("the last write is in doubt")
	// ErrUnavailable means that a store may work again by itself. A commit that is in doubt can then be repeated.
	ErrUnavailable = errors.New("the database cannot be reached")
)

// A Visit is given a record, and must copy what it keeps.
type Visit func(key, value []byte) (more bool)

// A Reader is a store's records.
type Reader interface {
	// Get returns nil for a key that is absent.
	Get(table Table, key []byte) ([]byte, error)
	// Last returns the record with the highest key, or nil.
	Last(table Table) (key, value []byte, err error)
	// Scan visits in order the records whose keys have a prefix, and are no lower than from.
	Scan(table Table, prefix, from []byte, visit Visit) error
	// Gather visits up to so many records of each prefix, in one round trip.
	Gather(table Table, prefixes [][]byte, most int, visit func(prefix int, key, value []byte)) error
}

// A Store is safe for concurrent use.
type Store interface {
	Reader
	// Commit returns once all that write has put is on disk. After an error none of it is, unless that is ErrInDoubt or the
	// store is lost.
	Commit(write func(*Writer)) error
	// Health says why the next commit may fail, and Lost why the store is of no more use.
	Health() error
	Lost() error
	// Size is in bytes.
	Size() int64
	// Backup writes the store as it is at one moment, as a File, while commits go on.
	Backup(to io.Writer) error
	Close() error
}

// A Record is named by its table and key.
type Record struct {
	Table Table
	Key   string
}

// A Row is a record with its value.
type Row struct {
	Table      Table
	Key, Value []byte
}

// A Writer gathers one commit.
type Writer struct{ rows []Row }

// Put sets a record, or with a nil value deletes it. It keeps the bytes.
func (w *Writer) Put(table Table, key, value []byte) { w.rows = append(w.rows, Row{table, key, value}) }

// Rows returns the last word on each record. They are sorted, since a B-tree takes many new keys quickly only in their order.
func (w *Writer) Rows() []Row {
	order := func(a, b Row) int { return cmp.Or(cmp.Compare(a.Table, b.Table), bytes.Compare(a.Key, b.Key)) }
	slices.Reverse(w.rows)
	slices.SortStableFunc(w.rows, order)
	return slices.CompactFunc(w.rows, func(a, b Row) bool { return order(a, b) == 0 })
}

// All yields each record, whose bytes last until the next. An error comes last.
func All(from Reader) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		more := true
		for _, table := range tables {
			err := from.Scan(table, nil, nil, func(key, value []byte) bool {
				more = yield(Row{table, key, value}, nil)
				return more
			})
			if !more {
				return
			} else if err != nil {
				yield(Row{}, err)
				return
			}
		}
	}
}

// A Summary is the same for two stores only if they hold the same.
type Summary struct {
	Records int
	Digest  [sha256.Size]byte
}

// Summarise reads all of a store.
func Summarise(from Reader) (s Summary, err error) {
	hash := sha256.New()
	for row, err := range All(from) {
		if err != nil {
			return s, err
		}
		s.Records++
		_, _ = hash.Write(ident.Transcript(string(row.Table), row.Key, row.Value)) // It never fails.
	}
	hash.Sum(s.Digest[:0])
	return s, nil
}
