// Package interval maps disjoint ranges of addresses to values. It answers the
// question that every memory manager here asks: which object holds this address?
//
//	var buffers interval.Map[string]
//	buffers.Insert(0x1000, 0x1100, "weights")
//	entry, found := buffers.Find(0x1040) // {0x1000, 0x1100, "weights"}, true
package interval

import (
	"iter"
	"math"

	"github.com/tidwall/btree"
)

// Entry is the half-open range [Begin, End) and its value.
type Entry[V comparable] struct {
	Begin, End uint64
	Value      V
}

// Map is a set of entries that don't overlap. The zero value is an empty map.
//
// Each operation takes logarithmic time, and look-ups don't allocate. A Map has
// no lock: look-ups may run concurrently with each other, but not with a change.
type Map[V comparable] struct {
	byEnd btree.Map[uint64, stored[V]]
}

// stored is an entry without its end, which is its key in the tree.
type stored[V comparable] struct {
	begin uint64
	value V
}

// Len returns the number of entries.
func (m *Map[V]) Len() int { return m.byEnd.Len() }

// Insert adds the range [begin, end). If the range is empty or overlaps an
// entry, Insert changes nothing and returns false.
func (m *Map[V]) Insert(begin, end uint64, value V) bool {
	if _, taken := m.Overlap(begin, end); taken || begin >= end {
		return false
	}
	m.byEnd.Set(end, stored[V]{begin, value})
	return true
}

// Delete removes the entry that holds an address, and returns it.
func (m *Map[V]) Delete(address uint64) (Entry[V], bool) {
	entry, found := m.Find(address)
	if found {
		m.byEnd.Delete(entry.End)
	}
	return entry, found
}

// Find returns the entry that holds an address.
func (m *Map[V]) Find(address uint64) (Entry[V], bool) {
	if entry, found := m.Next(address); found && entry.Begin <= address {
		return entry, true
	}
	return Entry[V]{}, false
}

// Overlap returns the lowest entry that shares an address with [begin, end).
// An empty range overlaps nothing.
func (m *Map[V]) Overlap(begin, end uint64) (Entry[V], bool) {
	if entry, found := m.Next(begin); found && max(entry.Begin, begin) < end {
		return entry, true
	}
	return Entry[V]{}, false
}

// Next returns the entry that holds an address, or else the nearest one above it.
func (m *Map[V]) Next(address uint64) (entry Entry[V], found bool) {
	if address == math.MaxUint64 { // no range can end above it
		return entry, false
	}
	m.byEnd.Ascend(address+1, func(end uint64, s stored[V]) bool {
		entry = Entry[V]{s.begin, end, s.value}
		found = true
		return false
	})
	return entry, found
}

// Previous returns the nearest entry that lies wholly below an address.
func (m *Map[V]) Previous(address uint64) (entry Entry[V], found bool) {
	m.byEnd.Descend(address, func(end uint64, s stored[V]) bool {
		entry = Entry[V]{s.begin, end, s.value}
		found = true
		return false
	})
	return entry, found
}

// Values yields the values in order of address. The loop must not change the map.
func (m *Map[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.byEnd.Scan(func(_ uint64, s stored[V]) bool { return yield(s.value) })
	}
}
