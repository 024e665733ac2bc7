package opencl

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// allocation implements backend.Memory.
type allocation struct {
	context *context
	base    uintptr // as the runtime gave it
	address uintptr // aligned
	forHost bool
	holders atomic.Int32 // its owner, and each running launch that has listed it
}

func (c *context) Alloc(kind backend.MemoryKind, size, align int) (backend.Memory, error) {
	a, err := c.allocate(kind, size, align)
	if err != nil {
		return nil, err
	}
	return a, nil
}

// allocate gives shared memory the same home as host memory, so it never migrates.
func (c *context) allocate(kind backend.MemoryKind, size, align int) (*allocation, error) {
	if err := cl.CheckAlive(); err != nil {
		return nil, err
	}
	const runtimeAlign = 128 // that of OpenCL's largest type, and the most that a runtime can be asked for
	padding := 0
	if align > runtimeAlign {
		padding = align
	}
	a := &allocation{context: c, forHost: kind != backend.DeviceMemory}
	base, err := c.pointers.Alloc(c.shared, size+padding, a.forHost)
	if err != nil {
		return nil, err
	}
	a.base = base
	a.address = uintptr(spirv.AlignUp(uint64(base), uint64(max(padding, 1))))
	a.holders.Store(1)
	c.memoryLock.Lock()
	defer c.memoryLock.Unlock()
	c.allocations.Insert(uint64(a.address), uint64(a.address)+uint64(size), a)
	return a, nil
}

func (a *allocation) Address() uintptr { return a.address }

func (a *allocation) Free() error {
	c := a.context
	c.memoryLock.Lock()
	c.allocations.Delete(uint64(a.address))
	c.memoryLock.Unlock()
	return a.release()
}

func (a *allocation) release() error {
	holders := a.holders.Add(-1)
	if holders > 0 || cl.CheckAlive() != nil {
		return nil
	}
	return a.context.pointers.Free(a.context.shared, a.base)
}

// holdAll returns every allocation, for a launch that must list them. The runtime
// takes them all to be in use, so none is freed until releaseAll.
func (c *context) holdAll() (held []*allocation) {
	c.memoryLock.RLock()
	defer c.memoryLock.RUnlock()
	for a := range c.allocations.Values() {
		a.holders.Add(1)
		held = append(held, a)
	}
	return held
}

func releaseAll(held []*allocation) (err error) {
	for _, a := range held {
		err = errors.Join(err, a.release())
	}
	return err
}

// find returns the allocation that holds a range, or nil if the range is the host's own memory.
func (c *context) find(address uintptr, size int) (*allocation, error) {
	begin, end := uint64(address), uint64(address)+uint64(size)
	c.memoryLock.RLock()
	entry, found := c.allocations.Overlap(begin, end)
	c.memoryLock.RUnlock()
	if end < begin || found && (begin < entry.Begin || end > entry.End) {
		return nil, fmt.Errorf("invalid memory access: the %d bytes at %#x are not within one allocation", size, address)
	}
	return entry.Value, nil
}
