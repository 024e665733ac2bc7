// Package check knows the memory that checked kernels may use, and explains their faults.
//
// A kernel that is built with checks asks this package about each address that it doesn't know yet.
// It gets either the bounds of the object and its shadow memory, to use without asking again, or a report such as:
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
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/interval"
)

// Object is a buffer, a variable or a block of the device's heap.
type Object struct {
	Start, Size uint64
	Kind        string // such as "device buffer"
	Name        string // quoted, or empty
	Constant    bool

	variable, heap, array, local, buffer, host bool
	hostVisible                                bool // it is a buffer that the host uses directly

	shadow  shadow
	history history
	freed   atomic.Bool
	aliased atomic.Bool  // see aliased.go
	release func() error // of a freed one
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

// AddBuffer makes one of the host's allocations known. It starts uninitialised,
// unless the host or an imported C function may write to it, which the checks would not see.
func AddBuffer(start, size uint64, kind string, hostVisible, hasImports bool) {
	seesAllWrites := !hostVisible && !hasImports
	add(&Object{Start: start, Size: size, Kind: kind, buffer: true, hostVisible: hostVisible, shadow: newShadow(size, seesAllWrites)})
}

// AddArray makes a variable-length array known.
func AddArray(start, size uint64) {
	add(&Object{Start: start, Size: size, Kind: "variable-length array", array: true, shadow: newShadow(size, true)})
}

// AddBlock makes a block of the device's heap known.
func AddBlock(start, size uint64) {
	add(&Object{Start: start, Size: size, Kind: "heap block", heap: true, shadow: newShadow(size, true)})
}

// add makes memory known. An empty allocation counts as one byte, as its address is its own all the same.
func add(o *Object) {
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
	if !found || o.Start != start || o.freed.Load() {
		return fmt.Errorf("no memory is allocated at %#x", start)
	}
	o.freed.Store(true)
	o.release = release
	table.quarantine = append(table.quarantine, o)
	table.quarantineBytes += o.Size

	errs := []error{o.shadow.discard()}
	for len(table.quarantine) > mostObjects || table.quarantineBytes > mostBytes && len(table.quarantine) > 1 {
		oldest := table.quarantine[0]
		table.quarantine = table.quarantine[1:]
		table.quarantineBytes -= oldest.Size
		table.objects.Delete(oldest.Start)
		errs = append(errs, oldest.release(), oldest.shadow.free())
	}
	return errors.Join(errs...)
}

// BlockSize returns the size of a block that a kernel is about to free or resize.
func BlockSize(start uint64) (uint64, error) {
	o := nearest(start, nil)
	switch {
	case !o.heap || o.Start != start:
		return 0, fmt.Errorf("free of %#x, which malloc did not return", start)
	case o.freed.Load():
		return 0, fmt.Errorf("second free of %v", o)
	}
	return o.Size, nil
}

// FreeBlock is Free for what a kernel passes to free.
func FreeBlock(start uint64, release func() error) error {
	if _, err := BlockSize(start); err != nil {
		return err
	}
	return Free(start, release)
}

// liveObject returns the object that holds an address, or nil. It needs the table's lock.
func liveObject(address uint64) *Object {
	entry, found := table.objects.Find(address)
	if !found || entry.Value.freed.Load() {
		return nil
	}
	return entry.Value
}

// nearest returns the object that an address is in or closest to, among the table's and others.
// If there is none at all, it returns an empty one.
func nearest(address uint64, others []*Object) *Object {
	table.RLock()
	defer table.RUnlock()
	below, _ := table.objects.Previous(address)
	above, _ := table.objects.Next(address)
	var best *Object
	for _, o := range slices.Concat(others, []*Object{below.Value, above.Value}) {
		if o != nil && (best == nil || o.distance(address) < best.distance(address)) {
			best = o
		}
	}
	if best == nil {
		return &Object{}
	}
	return best
}
