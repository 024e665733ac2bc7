package plain

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// allocation implements backend.Memory.
type allocation struct {
	device  *device
	memory  backend.Memory
	address uintptr // aligned
	forHost bool
}

func (c *context) Alloc(kind backend.MemoryKind, size, align int) (backend.Memory, error) {
	a, err := c.allocate(kind, size, align)
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (d *device) allocate(kind backend.MemoryKind, size, align int) (*allocation, error) {
	padding := 0
	if align > backend.Alignment {
		padding = align
	}
	memory, err := d.hardware.Alloc(kind, size+padding)
	if err != nil {
		return nil, err
	}
	base := memory.Address()
	if base == 0 || base%backend.Alignment != 0 {
		return nil, errors.Join(fmt.Errorf("the back end allocated at %#x, which is null or not aligned to %d bytes", base, backend.Alignment), memory.Free())
	}
	a := &allocation{device: d, memory: memory, forHost: kind != backend.DeviceMemory}
	a.address = uintptr(spirv.AlignUp(uint64(base), uint64(max(padding, 1))))
	d.memoryLock.Lock()
	defer d.memoryLock.Unlock()
	d.allocations.Insert(uint64(a.address), uint64(a.address)+uint64(size), a)
	return a, nil
}

func (a *allocation) Address() uintptr { return a.address }

func (a *allocation) Free() error {
	d := a.device
	d.memoryLock.Lock()
	d.allocations.Delete(uint64(a.address))
	d.memoryLock.Unlock()
	return a.memory.Free()
}

// find returns the allocation that holds a range, or nil if the range is the host's own memory.
func (d *device) find(address uintptr, size int) (*allocation, error) {
	begin, end := uint64(address), uint64(address)+uint64(size)
	d.memoryLock.RLock()
	entry, found := d.allocations.Overlap(begin, end)
	d.memoryLock.RUnlock()
	if end < begin || found && (begin < entry.Begin || end > entry.End) {
		return nil, fmt.Errorf("invalid memory access: the %d bytes at %#x are not within one allocation", size, address)
	}
	return entry.Value, nil
}
