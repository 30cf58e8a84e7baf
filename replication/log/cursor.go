package log

import (
	"errors"
	"slices"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/proto"
)

// An unreliable event is told from a repeat while it is among this many of the latest.
const postedWindow = 64

// The ways in which a batch can be of no use.
var (
	ErrMalformed = errors.New("malformed batch")
	ErrAhead     = errors.New("batch that starts beyond its receiver")
)

// A Cursor is how far a receiver has one stream, whichever routes have brought it. Its zero value has nothing.
type Cursor struct {
	State
	Events
}

// State is a stream's properties at one position. It never changes.
type State struct {
	Position   uint64
	Properties *property.Set
	// By their numbers.
	names []string
}

// Events is which of a stream's events have come.
type Events struct {
	// All the reliable ones up to the first number have, and the stream is known to have had the second.
	received, known uint64
	// Those beyond the gap, in order.
	early []uint64
	// The latest unreliable one, and a bit for that and each before it.
	posted, seen uint64
}

// After returns the state with a batch applied. That is the same state if the batch has nothing later.
func (s State) After(batch *proto.Batch) (State, error) {
	switch {
	case batch.GetTo() <= s.Position:
		return s, nil
	case batch.GetFrom() > s.Position:
		return s, ErrAhead
	case batch.GetFrom() == 0:
		s = State{}
	}
	names, values := batch.GetNames(), batch.GetValues()
	next := State{Position: batch.GetTo(), Properties: s.Properties, names: s.names}
	if len(names) > 0 {
		next.names = slices.Clone(s.names)
	}
	// A name may have moved to another number, so all that lose theirs go first.
	var renamed, changes []property.Entry
	for _, code := range batch.GetChanged() {
		number := int(code >> numberShift)
		if code&namedFlag != 0 {
			switch {
			case len(names) == 0 || number > len(next.names) || number >= limits.Properties:
				return s, ErrMalformed
			case number == len(next.names):
				next.names = append(next.names, names[0])
			default:
				renamed, next.names[number] = append(renamed, property.Entry{Name: next.names[number]}), names[0]
			}
			names = names[1:]
		}
		if number >= len(next.names) || code&deletedFlag == 0 && len(values) == 0 {
			return s, ErrMalformed
		}
		change := property.Entry{Name: next.names[number]}
		if code&deletedFlag == 0 {
			change.Value, values = append([]byte{}, values[0]...), values[1:]
		}
		changes = append(changes, change)
	}
	if len(changes) == 0 {
		return next, nil
	}
	var err error
	next.Properties, err = s.Properties.With(append(renamed, changes...)...)
	return next, err
}

// Received is how many of the first reliable events have all come.
func (e *Events) Received() uint64 { return e.received }

// Any reports whether there has been an event of either kind.
func (e *Events) Any() bool { return e.known+e.posted > 0 }

// Gap reports whether a reliable event is known to be missing.
func (e *Events) Gap() bool { return e.known > e.received }

// Expect takes a source's word of how many reliable events there have been.
func (e *Events) Expect(count uint64) { e.known = max(e.known, count) }

// Take notes a reliable event, and reports false if it has come before.
func (e *Events) Take(number uint64) bool {
	i, held := slices.BinarySearch(e.early, number)
	if held || number <= e.received {
		return false
	}
	e.Expect(number)
	e.early = slices.Insert(e.early, i, number)
	e.Skip(e.received)
	return true
}

// Skip gives up on the reliable events up to a number, and returns how many of them had not come.
func (e *Events) Skip(number uint64) (missed uint64) {
	if number > e.received {
		missed, e.received = number-e.received, number
	}
	for ; len(e.early) > 0 && e.early[0] <= e.received+1; e.early = e.early[1:] {
		if e.early[0] <= number {
			missed--
		}
		e.received = max(e.received, e.early[0])
	}
	e.Expect(e.received)
	return missed
}

// SkipAll is Skip for all that are known.
func (e *Events) SkipAll() (missed uint64) { return e.Skip(e.known) }

// TakePosted notes an unreliable event, and reports false if it may have come before.
func (e *Events) TakePosted(number uint64) bool {
	if number > e.posted {
		e.posted, e.seen = number, e.seen<<(number-e.posted)
	}
	behind := e.posted - number
	fresh := behind < postedWindow && e.seen>>behind&1 == 0
	e.seen |= 1 << behind
	return fresh
}
