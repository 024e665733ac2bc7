package opencl

import (
	"errors"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// allocation implements backend.Memory.
type allocation struct {
	device  *device
	context *cl.Context
	address uintptr
	holders atomic.Int32 // its owner, and each running launch that has listed it
}

// Alloc gives shared memory the same home as host memory, so it never migrates.
func (d *device) Alloc(kind backend.MemoryKind, size int) (backend.Memory, error) {
	context, err := d.liveContext()
	if err != nil {
		return nil, err
	}
	address, err := d.pointers.Alloc(context, size, kind != backend.DeviceMemory)
	if err != nil {
		return nil, err
	}
	a := &allocation{device: d, context: context, address: address}
	a.holders.Store(1)
	d.memoryLock.Lock()
	defer d.memoryLock.Unlock()
	d.allocations[a] = true
	return a, nil
}

func (a *allocation) Address() uintptr { return a.address }

func (a *allocation) Free() error {
	d := a.device
	d.memoryLock.Lock()
	delete(d.allocations, a)
	d.memoryLock.Unlock()
	return a.release()
}

func (a *allocation) release() error {
	holders := a.holders.Add(-1)
	if holders > 0 || cl.CheckAlive() != nil {
		return nil
	}
	return a.device.pointers.Free(a.context, a.address)
}

// holdAll returns every allocation, for a launch that must list them. The runtime
// takes them all to be in use, so none is freed until releaseAll.
func (d *device) holdAll() (held []*allocation) {
	d.memoryLock.RLock()
	defer d.memoryLock.RUnlock()
	for a := range d.allocations {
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
