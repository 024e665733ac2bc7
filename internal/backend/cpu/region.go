package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
)

// region is an allocation, or in strict mode a module's globals.
type region struct {
	bytes    []byte
	context  *context
	kind     C.ze_memory_type_t
	device   C.ze_device_handle_t // or nil
	id       uint64
	block    *hostmem.Block // nil for globals
	shield   *shield        // nil if the host may touch it
	resident atomic.Bool
}

// regions holds every live region, by address.
var regions struct {
	sync.RWMutex
	sorted []*region
	lastID uint64
}

func (r *region) base() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(r.bytes))) }

// searchRegions needs the lock.
func searchRegions(address uintptr) (int, bool) {
	return slices.BinarySearchFunc(regions.sorted, address, func(r *region, address uintptr) int {
		if address-r.base() < uintptr(len(r.bytes)) {
			return 0
		}
		return cmp.Compare(r.base(), address)
	})
}

// regionAt returns the region that holds an address, or nil.
func regionAt(address uintptr) *region {
	regions.RLock()
	defer regions.RUnlock()
	if i, found := searchRegions(address); found {
		return regions.sorted[i]
	}
	return nil
}

func regionsOf(c *context, match func(*region) bool) (found []*region) {
	regions.RLock()
	defer regions.RUnlock()
	for _, r := range regions.sorted {
		if r.context == c && match(r) {
			found = append(found, r)
		}
	}
	return found
}

func (r *region) insert() {
	regions.Lock()
	defer regions.Unlock()
	regions.lastID++
	r.id = regions.lastID
	i, _ := searchRegions(r.base())
	regions.sorted = slices.Insert(regions.sorted, i, r)
}

// remove ends the region, and frees it if it is an allocation.
func (r *region) remove() (err error) {
	regions.Lock()
	i, found := searchRegions(r.base())
	if found = found && regions.sorted[i] == r; found {
		regions.sorted = slices.Delete(regions.sorted, i, i+1)
	}
	regions.Unlock()
	if !found {
		return errors.New("the memory was freed already")
	}
	if r.shield != nil {
		err = r.shield.retire()
	}
	switch {
	case r.block != nil && r.context.checked:
		err = errors.Join(err, check.Free(uint64(r.base()), r.block.Free))
	case r.block != nil:
		err = errors.Join(err, r.block.Free())
	}
	return err
}
