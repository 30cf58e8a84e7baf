// Package property holds an entity's properties as sets that never change, so that a replica can be kept, and two sets can be
// compared to find what to send or report. It imports only from internal.
package property

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
)

// A Set is sorted by name. Nil is the empty set.
type Set struct {
	entries []Entry
	size    int
}

// An Entry is a property, or with a nil Value its deletion.
type Entry struct {
	Name  string
	Value []byte
}

// CheckName checks any name that a game chooses. What names the argument in the error.
func CheckName(what, name string) error {
	if len(name) > limits.Name {
		return fmt.Errorf("%w: %s has %d bytes, and the limit is %d", failure.ErrTooLarge, what, len(name), limits.Name)
	}
	if !utf8.ValidString(name) {
		return fmt.Errorf("%w: %s %q is not UTF-8", failure.ErrInvalid, what, name)
	}
	return nil
}

// Get returns nil for a property that is not set.
func (s *Set) Get(name string) []byte {
	if i, ok := find(s.list(), name); ok {
		return s.entries[i].Value
	}
	return nil
}

// All yields the properties by name.
func (s *Set) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, entry := range s.list() {
			if !yield(entry.Name, entry.Value) {
				return
			}
		}
	}
}

// Size is the bytes of all names and values.
func (s *Set) Size() int {
	if s == nil {
		return 0
	}
	return s.size
}

// Footprint is about the memory that the set takes, which for small properties is far more than their Size.
func (s *Set) Footprint() int { return s.Size() + perEntry*len(s.list()) }

const perEntry = 56

// With returns the set after some changes, whose values it keeps.
func (s *Set) With(changes ...Entry) (*Set, error) {
	// Every property may be deleted and another take its place.
	if len(changes) > 2*limits.Properties {
		return nil, errTooMany(len(changes))
	}
	next := &Set{entries: slices.Clone(s.list())}
	for _, change := range changes {
		if err := change.check(); err != nil {
			return nil, err
		}
		// A game that appends to a shared value must not write behind it.
		change.Value = slices.Clip(change.Value)
		switch i, found := find(next.entries, change.Name); {
		case found && change.Value == nil:
			next.entries = slices.Delete(next.entries, i, i+1)
		case found:
			next.entries[i] = change
		case change.Value != nil:
			next.entries = slices.Insert(next.entries, i, change)
		}
	}
	for _, entry := range next.entries {
		next.size += len(entry.Name) + len(entry.Value)
	}
	if len(next.entries) > limits.Properties {
		return nil, errTooMany(len(next.entries))
	}
	if next.size > limits.PropertyBytes {
		return nil, fmt.Errorf("%w: the properties would have %d bytes in all, and the limit is %d",
			failure.ErrTooLarge, next.size, limits.PropertyBytes)
	}
	return next, nil
}

// Beside returns the set with some private properties added, or without them if there is no room.
func (s *Set) Beside(private Privates) *Set {
	if len(private) == 0 {
		return s
	}
	if all, err := s.With(private.entries()...); err == nil {
		return all
	}
	return s
}

// Holds reports whether a change would change nothing.
func (s *Set) Holds(change Entry) bool {
	value := s.Get(change.Name)
	return (value == nil) == (change.Value == nil) && string(value) == string(change.Value)
}

// Since returns the changes that make s out of old.
func (s *Set) Since(old *Set) []Entry {
	if s == old {
		return nil
	}
	var changes []Entry
	for _, entry := range old.list() {
		if s.Get(entry.Name) == nil {
			changes = append(changes, Entry{Name: entry.Name})
		}
	}
	for _, entry := range s.list() {
		if !old.Holds(entry) {
			changes = append(changes, entry)
		}
	}
	return changes
}

func (s *Set) list() []Entry {
	if s == nil {
		return nil
	}
	return s.entries
}

func (e Entry) check() error {
	if err := CheckName("a property's name", e.Name); err != nil {
		return err
	}
	if len(e.Value) > limits.Value {
		return fmt.Errorf("%w: property %q has %d bytes, and the limit is %d", failure.ErrTooLarge, e.Name, len(e.Value), limits.Value)
	}
	return nil
}

func errTooMany(count int) error {
	return fmt.Errorf("%w: %d properties, and the limit is %d", failure.ErrTooLarge, count, limits.Properties)
}

func find(entries []Entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
}
