// Package recent provides a bounded map that keeps what has lately been set. It imports nothing of Throng's.
package recent

// A Map has two generations of entries. Its zero value is empty.
type Map[K comparable, V any] struct{ newer, older map[K]V }

// Get reports false for a key that was never set, or has been forgotten.
func (m *Map[K, V]) Get(key K) (V, bool) {
	if value, ok := m.newer[key]; ok {
		return value, true
	}
	value, ok := m.older[key]
	return value, ok
}

// Set ages the map if the newer generation is full. So it always has the last so many keys, and at most twice as many.
func (m *Map[K, V]) Set(key K, value V, generation int) {
	if _, known := m.newer[key]; !known && len(m.newer) >= generation {
		m.Age()
	}
	if m.newer == nil {
		m.newer = map[K]V{}
	}
	m.newer[key] = value
}

// Age forgets the keys that have not been set since the last time.
func (m *Map[K, V]) Age() { m.newer, m.older = nil, m.newer }

// Len counts the entries of both generations, which may share keys.
func (m *Map[K, V]) Len() int { return len(m.newer) + len(m.older) }
