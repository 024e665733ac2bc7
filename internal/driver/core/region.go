package core

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/support/interval"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// region is a range of addresses that the driver knows: an allocation, a range of virtual memory, or in strict mode a module's variables.
type region struct {
	address, size uintptr
	context       *Context
	kind          backend.MemoryKind
	device        spec.DeviceHandle // that the client named, or zero
	id            uint64
	memory        backend.Memory         // nil for a module's variables
	shield        *shield                // nil if the host may touch it
	viewed        atomic.Pointer[region] // of an image's descriptor: the client's memory that holds its texels, or nil
	resident      atomic.Bool
	origin        origin
	export        export
	claimed       atomic.Bool // the client has freed it, but commands may still be using it
}

// origin says which call made a region, and so which one ends it.
type origin int

const (
	allocated origin = iota
	imported
	reserved
)

var freeingCalls = [...]string{allocated: "zeMemFree", imported: "zeMemCloseIpcHandle", reserved: "zeVirtualMemFree"}

// regions holds every live region. All contexts and back ends share the host's address space.
var regions struct {
	sync.RWMutex
	byAddress interval.Map[*region]
}

func (r *region) isAllocation() bool { return r.memory != nil }

// regionAt returns the region that holds an address, or nil.
func regionAt(address uintptr) *region {
	regions.RLock()
	defer regions.RUnlock()
	entry, _ := regions.byAddress.Find(uint64(address))
	return entry.Value
}

// regions returns those of the context's regions that match.
func (c *Context) regions(match func(*region) bool) (found []*region) {
	regions.RLock()
	defer regions.RUnlock()
	for r := range regions.byAddress.Values() {
		if r.context == c && match(r) {
			found = append(found, r)
		}
	}
	return found
}

func (r *region) insert() error {
	regions.Lock()
	defer regions.Unlock()
	r.id = lastMemoryID.Add(1)
	if !regions.byAddress.Insert(uint64(r.address), uint64(r.address+r.size), r) {
		return fmt.Errorf("the back end gave %d bytes at %#x, which are in use", r.size, r.address)
	}
	return nil
}

// remove ends the region, and frees it if it is an allocation.
func (r *region) remove() error {
	regions.Lock()
	entry, _ := regions.byAddress.Find(uint64(r.address))
	if entry.Value == r {
		regions.byAddress.Delete(uint64(r.address))
	}
	regions.Unlock()
	if entry.Value != r {
		return errors.New("the memory was freed already")
	}
	return r.free()
}

// free is for a region that is not among regions.
func (r *region) free() (err error) {
	if r.shield != nil {
		err = r.shield.retire()
	}
	if r.isAllocation() {
		err = errors.Join(err, r.export.close(), r.memory.Free())
	}
	return err
}
