// Package check knows the memory that checked kernels may use, and explains their faults.
//
// A kernel that is built with checks asks this package about each address that it doesn't know yet.
// It gets either the bounds of the object, to use without asking again, or a report such as:
//
//	out of bounds: write of 4 bytes at 0x7f0000001010
//	  work-item (4,0,0), local id (0,0,0) in group (1,0,0), in fill at fill.cl:3
//	  the address is 0 bytes past the end of the device buffer of 16 bytes at 0x7f0000001000
package check

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/internal/support/interval"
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

// distance is zero for an address in the object, and one for the bytes just before and after it.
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
	objects interval.Map[*Object]
	// Freed memory is held back for a while, so that a stale pointer still finds its object.
	quarantine      []*Object
	quarantineBytes uint64
}

// Add makes memory known. An empty allocation counts as one byte, as its address is its own all the same.
func Add(o *Object) {
	table.Lock()
	defer table.Unlock()
	table.objects.Insert(o.Start, o.Start+max(o.Size, 1), o)
}

// Free marks the object at start as freed. release is called when it leaves the quarantine.
func Free(start uint64, release func() error) error {
	const mostObjects, mostBytes = 1024, 256 << 20
	table.Lock()
	defer table.Unlock()
	entry, found := table.objects.Find(start)
	o := entry.Value
	if !found || o.Start != start || o.freed {
		return fmt.Errorf("no memory is allocated at %#x", start)
	}
	o.freed = true
	o.release = release
	table.quarantine = append(table.quarantine, o)
	table.quarantineBytes += o.Size

	var errs []error
	for len(table.quarantine) > mostObjects || table.quarantineBytes > mostBytes && len(table.quarantine) > 1 {
		oldest := table.quarantine[0]
		table.quarantine = table.quarantine[1:]
		table.quarantineBytes -= oldest.Size
		table.objects.Delete(oldest.Start)
		errs = append(errs, oldest.release())
	}
	return errors.Join(errs...)
}

// nearest returns a copy of the object that an address is in or closest to, among the table's and others.
func nearest(address uint64, others []*Object) (best Object, found bool) {
	table.RLock()
	defer table.RUnlock()
	below, _ := table.objects.Previous(address)
	above, _ := table.objects.Next(address)
	for _, o := range slices.Concat(others, []*Object{below.Value, above.Value}) {
		if o != nil && (!found || o.distance(address) < best.distance(address)) {
			best = *o
			found = true
		}
	}
	return best, found
}
