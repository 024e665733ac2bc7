// Package handle gives Go objects numbers that C code can hold in place of pointers.
//
// C may not keep Go's pointers, and a C caller may pass a handle that is stale or
// of the wrong type. With a Table such a handle is simply not found, so the API can
// return an error instead of crashing. A look-up takes no lock and doesn't allocate.
//
//	var kernels handle.Table[*kernel]
//	h := kernels.Add(k)
//	k, ok := kernels.Get(h) // true until kernels.Remove(h)
package handle

import (
	"iter"
	"sync"
	"sync/atomic"
)

// A handle is a marker bit, a serial number and the index of a slot, from the top bit down.
//
// The marker keeps a handle from being zero, and puts it far from any mapped memory, so Go's
// garbage collector ignores one that is held in a C pointer type. All tables draw on one counter of
// serial numbers, which is how a handle of another table, or of a slot's earlier object, is told apart.
// The counter wraps after 2^34 handles.
const (
	marker    = 1 << 62
	indexBits = 28
	maxSlots  = 1 << indexBits
)

var lastSerial atomic.Uintptr

func newHandle(index uint32) uintptr {
	serial := (lastSerial.Add(1) << indexBits) & (marker - 1)
	return marker | serial | uintptr(index)
}

func indexOf(handle uintptr) uint32 { return uint32(handle & (maxSlots - 1)) }

// Table maps handles to values. The zero value is an empty table. It is safe for concurrent use.
type Table[V comparable] struct {
	// slots is read without the lock. When it is full, a larger copy replaces it.
	slots atomic.Pointer[[]atomic.Pointer[entry[V]]]

	mu   sync.Mutex // held for every change
	free []uint32   // indexes of the empty slots
}

// entry never changes once it is in a slot.
type entry[V comparable] struct {
	handle uintptr
	value  V
}

// Add returns a new handle for a value. A handle is never zero.
func (t *Table[V]) Add(value V) uintptr {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.free) == 0 {
		t.grow()
	}
	last := len(t.free) - 1
	index := t.free[last]
	t.free = t.free[:last]
	handle := newHandle(index)
	t.currentSlots()[index].Store(&entry[V]{handle, value})
	return handle
}

// Get returns the value of a handle. If the handle is not live in this table, it returns the zero V and false.
func (t *Table[V]) Get(handle uintptr) (value V, ok bool) {
	if slots := t.slots.Load(); slots != nil && int(indexOf(handle)) < len(*slots) {
		if e := (*slots)[indexOf(handle)].Load(); e != nil && e.handle == handle {
			return e.value, true
		}
	}
	return value, false
}

// Remove is Get that also ends the handle. Of several callers that race, just one gets the value.
func (t *Table[V]) Remove(handle uintptr) (value V, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok = t.Get(handle)
	if ok {
		t.currentSlots()[indexOf(handle)].Store(nil)
		t.free = append(t.free, indexOf(handle))
	}
	return value, ok
}

// All yields the handles and their values, in no particular order. The table may
// change meanwhile; a handle that is added or removed then may or may not be yielded.
func (t *Table[V]) All() iter.Seq2[uintptr, V] {
	return func(yield func(uintptr, V) bool) {
		slots := t.currentSlots()
		for i := range slots {
			e := slots[i].Load()
			if e == nil {
				continue
			}
			if !yield(e.handle, e.value) {
				return
			}
		}
	}
}

func (t *Table[V]) currentSlots() []atomic.Pointer[entry[V]] {
	if slots := t.slots.Load(); slots != nil {
		return *slots
	}
	return nil
}

// grow doubles the number of slots. The caller holds t.mu.
func (t *Table[V]) grow() {
	old := t.currentSlots()
	if len(old) == maxSlots {
		panic("handle: more than 2^28 live handles in one table")
	}
	slots := make([]atomic.Pointer[entry[V]], max(2*len(old), 16))
	for i := range old {
		slots[i].Store(old[i].Load())
	}
	for i := len(old); i < len(slots); i++ {
		t.free = append(t.free, uint32(i))
	}
	t.slots.Store(&slots)
}
