package omptarget

import (
	"github.com/tidwall/btree"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/support/interval"
)

// mapping is a range of host memory that has a counterpart on a device. The
// target's lock guards it.
type mapping struct {
	begin, end uint64
	base       uint64        // the host address of the array or structure that the range is part of
	device     uint64        // the device address that corresponds to begin
	memory     device.Memory // the allocation, if a construct made it
	name       *byte         // as in Item
	origin     origin

	count    int                        // the reference count of plain map clauses
	holds    int                        // the reference count of clauses with ompx_hold
	attached *btree.Map[uint64, uint64] // the attached pointers in it: from a pointer's host address to its value on the device

	// The step that created the mapping, and the last steps that changed count and holds.
	created, counted, held uint64
	owner                  *construct // the construct whose copies other steps must wait for, or nil
}

// origin says what made a mapping. Only a map clause's has reference counts; the others stay until they are removed.
type origin uint8

const (
	mapped     origin = iota // a map clause
	declared                 // declare target
	associated               // omp_target_associate_ptr
)

// translate returns the device counterpart of a host address.
func (m *mapping) translate(address uint64) uint64 { return m.device + (address - m.begin) }

func (m *mapping) holdsAll(begin, end uint64) bool { return m.begin <= begin && end <= m.end }

func (m *mapping) unreferenced() bool { return m.origin == mapped && m.count+m.holds == 0 }

// item describes the mapping for a message.
func (m *mapping) item() *Item { return &Item{begin: m.begin, size: m.end - m.begin, name: m.name} }

// table is a set of mappings that don't overlap.
type table struct{ ranges interval.Map[*mapping] }

// insert adds a mapping. The caller has made sure that it overlaps no other.
func (t *table) insert(m *mapping) { t.ranges.Insert(m.begin, m.end, m) }

func (t *table) remove(m *mapping) { t.ranges.Delete(m.begin) }

// overlap returns the first mapping that shares a byte with a range, or nil.
func (t *table) overlap(begin, end uint64) *mapping {
	entry, _ := t.ranges.Overlap(begin, end)
	return entry.Value
}

// match returns the mapping that a pointer refers to, or nil. That is the mapping which the
// pointer points into, or else a neighbour whose extended address range holds the pointer.
// The extended range reaches from a mapping to its base: for map(a[10:5]), it starts at a.
func (t *table) match(pointer uint64) *mapping {
	if next, found := t.ranges.Next(pointer); found && min(next.Begin, next.Value.base) <= pointer {
		return next.Value
	}
	if previous, found := t.ranges.Previous(pointer); found && pointer <= previous.Value.base {
		return previous.Value
	}
	return nil
}

// find returns the mapping that an item overlaps, or for an empty item the one that it points to.
func (t *table) find(it *Item) *mapping {
	if it.size == 0 {
		return t.match(it.begin)
	}
	return t.overlap(it.begin, it.end())
}
