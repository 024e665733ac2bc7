package omptarget

import (
	"github.com/tidwall/btree"

	"github.com/zeoffload/zeoffload/device"
)

// mapping is a range of host memory that has a counterpart on a device. The
// target's lock guards it.
type mapping struct {
	begin, end uint64
	base       uint64 // of the array or structure that the range is part of
	device     uint64 // the address that corresponds to begin
	memory     device.Memory
	name       *byte
	origin     origin

	count, holds int                        // the references: by plain clauses, and by those with ompx_hold
	attached     *btree.Map[uint64, uint64] // from the host address of a pointer to its value on the device

	created, counted, held uint64     // the last step that did each
	owner                  *construct // whose copies others must wait for, or nil
}

// origin says what made a mapping. Only those of constructs count references.
type origin uint8

const (
	mapped origin = iota
	declared
	associated
)

func (m *mapping) translate(address uint64) uint64 { return m.device + (address - m.begin) }

func (m *mapping) holdsAll(begin, end uint64) bool { return m.begin <= begin && end <= m.end }

func (m *mapping) unreferenced() bool { return m.origin == mapped && m.count+m.holds == 0 }

// item describes the mapping for a message.
func (m *mapping) item() *Item { return &Item{begin: m.begin, size: m.end - m.begin, name: m.name} }

// table is a set of mappings that don't overlap.
type table struct{ byEnd btree.Map[uint64, *mapping] }

func (t *table) insert(m *mapping) { t.byEnd.Set(m.end, m) }
func (t *table) remove(m *mapping) { t.byEnd.Delete(m.end) }

// next returns the first mapping that ends above an address.
func (t *table) next(address uint64) (found *mapping) {
	if address+1 == 0 {
		return nil
	}
	t.byEnd.Ascend(address+1, func(_ uint64, m *mapping) bool {
		found = m
		return false
	})
	return found
}

// overlap returns the first mapping that shares a byte with a range.
func (t *table) overlap(begin, end uint64) *mapping {
	if m := t.next(begin); m != nil && m.begin < end {
		return m
	}
	return nil
}

// match returns the mapping that a pointer refers to: the one that it points
// into, or else one that lies between it and that mapping's base.
func (t *table) match(pointer uint64) (found *mapping) {
	if m := t.next(pointer); m != nil && min(m.begin, m.base) <= pointer {
		return m
	}
	t.byEnd.Descend(pointer, func(_ uint64, m *mapping) bool {
		if pointer <= m.base {
			found = m
		}
		return false
	})
	return found
}

// find returns the mapping that an item touches.
func (t *table) find(it *Item) *mapping {
	if it.size == 0 {
		return t.match(it.begin)
	}
	return t.overlap(it.begin, it.end())
}
