// Package ordered provides a map that iterates the same way in every run, as the core must. It imports nothing of Throng's.
package ordered

import "iter"

// A Map yields its entries in the order of their insertion. Its zero value is empty.
type Map[K comparable, V any] struct {
	index   map[K]int
	entries []entry[K, V]
	// Deleted entries are squeezed out only while nobody is iterating.
	iterators int
}

type entry[K comparable, V any] struct {
	key   K
	value V
	live  bool
}

// Len counts the entries.
func (m *Map[K, V]) Len() int { return len(m.index) }

// Get returns the zero value for a key that is absent.
func (m *Map[K, V]) Get(key K) V {
	if i, ok := m.index[key]; ok {
		return m.entries[i].value
	}
	var zero V
	return zero
}

// Has reports whether a key is present.
func (m *Map[K, V]) Has(key K) bool {
	_, ok := m.index[key]
	return ok
}

// Set keeps the place of a key that is present.
func (m *Map[K, V]) Set(key K, value V) {
	if i, ok := m.index[key]; ok {
		m.entries[i].value = value
		return
	}
	if m.index == nil {
		m.index = map[K]int{}
	}
	m.index[key] = len(m.entries)
	m.entries = append(m.entries, entry[K, V]{key, value, true})
}

// Delete removes a key, if present.
func (m *Map[K, V]) Delete(key K) {
	if i, ok := m.index[key]; ok {
		delete(m.index, key)
		m.entries[i] = entry[K, V]{}
		m.squeeze()
	}
}

// Trim deletes the oldest keys until no more than so many are left.
func (m *Map[K, V]) Trim(most int) {
	if m.Len() <= most {
		return
	}
	for oldest := range m.All() {
		if m.Delete(oldest); m.Len() <= most {
			return
		}
	}
}

// All allows changes as it goes. It skips what was deleted, and what was added since it began.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		m.iterators++
		for i := range len(m.entries) {
			if e := &m.entries[i]; e.live && !yield(e.key, e.value) {
				break
			}
		}
		m.iterators--
		m.squeeze()
	}
}

func (m *Map[K, V]) squeeze() {
	if m.iterators > 0 || len(m.entries) <= 2*len(m.index) {
		return
	}
	kept := m.entries[:0]
	for _, e := range m.entries {
		if e.live {
			m.index[e.key] = len(kept)
			kept = append(kept, e)
		}
	}
	clear(m.entries[len(kept):])
	m.entries = kept
}
