// Package check knows the memory that checked kernels may use, and explains their faults.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// Object is a buffer, a variable or a block of the device's heap.
type Object struct {
	Start, Size uint64
	Kind        string // such as "device buffer"
	Name        string // quoted, or empty
	Constant    bool

	variable, heap, array, local bool
	freed                        bool         // guarded by the table's lock
	release                      func() error // of a freed one
}

func (o *Object) String() string {
	name := o.Kind
	if o.Name != "" {
		name += " " + o.Name
	}
	return fmt.Sprintf("the %s of %s at %#x", name, bytes(o.Size), o.Start)
}

func bytes(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprint(n, " bytes")
}

func (o *Object) holds(address, size uint64) bool {
	return size <= o.Size && address-o.Start <= o.Size-size
}

func (o *Object) distance(address uint64) uint64 {
	if address < o.Start {
		return o.Start - address
	}
	if address-o.Start < o.Size {
		return 0
	}
	return address - o.Start - o.Size + 1
}

// table has the objects of every checked context, as they share one address space.
var table struct {
	sync.RWMutex
	sorted []*Object
	// Freed memory is held back for a while, so that a stale pointer finds it.
	quarantine []*Object
	held       uint64
}

func search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(table.sorted, address, func(o *Object, address uint64) int { return cmp.Compare(o.Start, address) })
}

// Add makes memory known.
func Add(o *Object) {
	table.Lock()
	defer table.Unlock()
	i, _ := search(o.Start)
	table.sorted = slices.Insert(table.sorted, i, o)
}

// Free marks the object at start as freed. release is called when it is forgotten.
func Free(start uint64, release func() error) (err error) {
	const most, mostBytes = 1024, 256 << 20
	table.Lock()
	defer table.Unlock()
	i, found := search(start)
	if !found || table.sorted[i].freed {
		return fmt.Errorf("no memory is allocated at %#x", start)
	}
	o := table.sorted[i]
	o.freed, o.release = true, release
	table.quarantine, table.held = append(table.quarantine, o), table.held+o.Size
	for len(table.quarantine) > most || table.held > mostBytes && len(table.quarantine) > 1 {
		o, table.quarantine = table.quarantine[0], table.quarantine[1:]
		i, _ := search(o.Start)
		table.sorted, table.held = slices.Delete(table.sorted, i, i+1), table.held-o.Size
		err = cmp.Or(o.release(), err)
	}
	return err
}

// nearest returns a copy of the object, among the table's and others, that an address is in or closest to.
func nearest(address uint64, others []*Object) (best Object, found bool) {
	table.RLock()
	defer table.RUnlock()
	i, _ := search(address)
	for _, o := range slices.Concat(others, table.sorted[max(i-1, 0):min(i+1, len(table.sorted))]) {
		if !found || o.distance(address) < best.distance(address) {
			best, found = *o, true
		}
	}
	return best, found
}
