package ordered

import (
	"iter"
	"slices"
)

// Numbered is a map for keys that the node counts up from one itself, as it does connections, which are looked up for
// every packet. A lookup reads memory once, where the built-in map reads it five times. Its zero value is empty.
type Numbered[K ~uint64, V any] struct {
	// A power of two in length, and probed linearly. A free one has the key zero.
	slots []numberedSlot[K, V]
	count int
}

type numberedSlot[K ~uint64, V any] struct {
	key   K
	value V
}

const (
	fewestSlots = 8
	// goldenRatio spreads keys that are close together, or a stride apart.
	goldenRatio = 0x9e3779b97f4a7c15
)

// Len counts the entries.
func (n *Numbered[K, V]) Len() int { return n.count }

func (n *Numbered[K, V]) wrap(at uint64) uint64 { return at & uint64(len(n.slots)-1) }

func (n *Numbered[K, V]) home(key K) uint64 { return n.wrap(uint64(key) * goldenRatio >> 32) }

// find returns where a key is, or else the free slot where it would go.
func (n *Numbered[K, V]) find(key K) uint64 {
	at := n.home(key)
	for n.slots[at].key != key && n.slots[at].key != 0 {
		at = n.wrap(at + 1)
	}
	return at
}

// Get returns the zero value for a key that is absent.
func (n *Numbered[K, V]) Get(key K) (value V) {
	if n.count == 0 {
		return value
	}
	return n.slots[n.find(key)].value
}

// Has reports whether a key is present.
func (n *Numbered[K, V]) Has(key K) bool { return n.count > 0 && n.slots[n.find(key)].key != 0 }

// Set takes any key but zero.
func (n *Numbered[K, V]) Set(key K, value V) {
	if 4*n.count >= 3*len(n.slots) {
		n.grow()
	}
	slot := &n.slots[n.find(key)]
	if slot.key == 0 {
		n.count++
	}
	*slot = numberedSlot[K, V]{key, value}
}

func (n *Numbered[K, V]) grow() {
	old := n.slots
	n.slots = make([]numberedSlot[K, V], max(fewestSlots, 2*len(old)))
	for _, slot := range old {
		if slot.key != 0 {
			n.slots[n.find(slot.key)] = slot
		}
	}
}

// Delete removes a key, if present.
func (n *Numbered[K, V]) Delete(key K) {
	if !n.Has(key) {
		return
	}
	// Those that could not be found across the gap move up into it.
	gap := n.find(key)
	for at := n.wrap(gap + 1); n.slots[at].key != 0; at = n.wrap(at + 1) {
		if n.wrap(at-n.home(n.slots[at].key)) >= n.wrap(at-gap) {
			n.slots[gap], gap = n.slots[at], at
		}
	}
	n.slots[gap] = numberedSlot[K, V]{}
	n.count--
}

// All sorts the keys, so it is not for frequent use. It allows changes as it goes, and skips what was deleted and
// what was added since it began.
func (n *Numbered[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		keys := make([]K, 0, n.count)
		for _, slot := range n.slots {
			if slot.key != 0 {
				keys = append(keys, slot.key)
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			if n.Has(key) && !yield(key, n.Get(key)) {
				return
			}
		}
	}
}
