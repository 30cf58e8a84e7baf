package operator

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
)

// Limits of a stored value, in bytes.
const (
	MaxKeySize   = 1024
	MaxValueSize = 1 << 20
)

// A scan reads this many values at a time.
const scanPage = 256

var errTxOver = fmt.Errorf("%w: the transaction has ended", facade.ErrClosed)

// A Tx is one transaction over an operator's values, entities and tasks. It sees its own changes, and nobody else does
// until it has succeeded. Once its handler has returned or overrun, it reads nothing and its changes are ErrClosed. It
// copies the bytes that it is given and that it returns.
type Tx struct {
	operator *Operator
	// When it began, on the node's clock and on the calendar.
	now, date seam.Time

	// A handler that has overrun may still be running.
	mu      sync.Mutex
	earlier *batch
	changes changes
	// The static entities that it has read.
	found map[ident.EntityID]*record
	// Whether it has ended, and what the store has failed with.
	over   bool
	err    error
	ctx    context.Context
	cancel context.CancelFunc
}

func (o *Operator) begin(earlier *batch) *Tx {
	now := o.engine.Now()
	return &Tx{operator: o, now: now, date: o.date(now), earlier: earlier}
}

func (tx *Tx) end() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.over = true; tx.cancel != nil {
		tx.cancel()
	}
}

// conclude ends the transaction with its handler's error, or else adds its changes to those that await the disk. A read that
// has failed comes first, since the handler has then judged by what is not so.
func (tx *Tx) conclude(b *batch, err error) error {
	if tx.end(); tx.err != nil {
		return crash{tx.operator.storeError(tx.err)}
	}
	if err == nil {
		b.absorb(&tx.changes)
	}
	return err
}

// do runs one call of the transaction's, unless that is over.
func (tx *Tx) do(call func() error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.over {
		return errTxOver
	}
	return call()
}

func (tx *Tx) read(call func()) {
	_ = tx.do(func() error {
		call()
		return nil
	})
}

// Now is when the transaction began, by the wall clock of the node's machine. It goes back if that is set back.
func (tx *Tx) Now() time.Time { return tx.operator.epoch.Add(time.Duration(tx.date)) }

// Context is cancelled when the transaction ends, so that a handler which has overrun can stop.
func (tx *Tx) Context() context.Context {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.ctx == nil {
		if tx.ctx, tx.cancel = context.WithCancel(context.Background()); tx.over {
			tx.cancel()
		}
	}
	return tx.ctx
}

// OnCommit has a function called once the transaction has taken effect, for what cannot be rolled back, such as
// facade.Node.Send. A crash in between skips it. It may call Operator.Update, but must not close the operator or its node.
// No request or task runs meanwhile, so start a goroutine for anything slow.
func (tx *Tx) OnCommit(call func()) {
	tx.read(func() { tx.changes.callbacks = append(tx.changes.callbacks, call) })
}

// unsavedRows are those that have taken effect and are not on disk yet, the oldest first.
func (o *Operator) unsavedRows() (layers [2]map[store.Record][]byte) {
	if layers[1] = o.unsaved.rows; o.saving != nil {
		layers[0] = o.saving.rows
	}
	return layers
}

// layers are all the rows that come before the disk's, the oldest first.
func (tx *Tx) layers() [4]map[store.Record][]byte {
	unsaved := tx.operator.unsavedRows()
	return [...]map[store.Record][]byte{unsaved[0], unsaved[1], tx.earlier.rows, tx.changes.rows}
}

func (tx *Tx) unsavedRow(table store.Table, key []byte) (value []byte, ok bool) {
	layers := tx.layers()
	for _, layer := range slices.Backward(layers[:]) {
		if value, ok = layer[store.Record{Table: table, Key: string(key)}]; ok {
			break
		}
	}
	return value, ok
}

func (tx *Tx) get(table store.Table, key []byte) []byte {
	if value, ok := tx.unsavedRow(table, key); ok {
		return bytes.Clone(value)
	}
	value, err := tx.operator.store.Get(table, key)
	tx.err = cmp.Or(tx.err, err)
	return value
}

// Get returns a stored value, or nil if there is none. Values are for the operator alone: no player sees them.
func (tx *Tx) Get(key string) (value []byte) {
	tx.read(func() { value = tx.get(store.Values, []byte(key)) })
	return value
}

// Put stores a value, or with nil deletes it.
func (tx *Tx) Put(key string, value []byte) error {
	switch {
	case key == "":
		return fmt.Errorf("%w: the key is empty", facade.ErrInvalid)
	case len(key) > MaxKeySize || len(value) > MaxValueSize:
		return fmt.Errorf("%w: key %.40q has %d bytes and its value %d, and the limits are %d and %d",
			facade.ErrTooLarge, key, len(key), len(value), MaxKeySize, MaxValueSize)
	}
	return tx.do(func() error {
		tx.changes.put(store.Values, []byte(key), bytes.Clone(value))
		return nil
	})
}

// Scan yields the values whose keys have a prefix, in the order of those.
func (tx *Tx) Scan(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for from := prefix; ; {
			var page map[string][]byte
			var next string
			tx.read(func() { page, next = tx.page(store.Values, prefix, from) })
			for _, key := range slices.Sorted(maps.Keys(page)) {
				if page[key] != nil && !yield(key, page[key]) {
					return
				}
			}
			if from = next; next == "" {
				return
			}
		}
	}
}

// page returns the rows from one key up to the next page's first, which is empty at the end.
func (tx *Tx) page(table store.Table, prefix, from string) (page map[string][]byte, next string) {
	page = map[string][]byte{}
	tx.err = cmp.Or(tx.err, tx.operator.store.Scan(table, []byte(prefix), []byte(from), func(key, value []byte) bool {
		if len(page) == scanPage {
			next = string(key)
			return false
		}
		page[string(key)] = bytes.Clone(value)
		return true
	}))
	for _, layer := range tx.layers() {
		for row, value := range layer {
			if key := row.Key; row.Table == table && strings.HasPrefix(key, prefix) && key >= from && (next == "" || key < next) {
				page[key] = bytes.Clone(value)
			}
		}
	}
	return page, next
}
