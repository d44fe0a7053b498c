// Package shrink has a map that gives a burst's memory back, which Go's own never does.
package shrink

import "maps"

// minPeak is the size below which a map is not worth rebuilding.
const minPeak = 256

// A Map is rebuilt when it falls to a quarter of its largest size, so the cost of a Delete is
// constant on average. The zero value is empty.
type Map[K comparable, V any] struct {
	entries map[K]V
	peak    int // the most that entries has held
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return len(m.entries) }

// Get returns the value for key, and whether there is one.
func (m *Map[K, V]) Get(key K) (V, bool) {
	value, ok := m.entries[key]
	return value, ok
}

// Set adds or replaces the value for key.
func (m *Map[K, V]) Set(key K, value V) {
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	m.entries[key] = value
	m.peak = max(m.peak, len(m.entries))
}

// Delete removes key, and reports whether it was there.
func (m *Map[K, V]) Delete(key K) bool {
	before := len(m.entries)
	delete(m.entries, key)
	if left := len(m.entries); m.peak >= minPeak && left <= m.peak/4 {
		smaller := make(map[K]V, left) // maps.Clone would keep the size
		maps.Copy(smaller, m.entries)
		m.entries = smaller
		m.peak = left
	}
	return len(m.entries) < before
}

// All yields the entries in no order. The map must not change meanwhile.
func (m *Map[K, V]) All(yield func(K, V) bool) { maps.All(m.entries)(yield) }
