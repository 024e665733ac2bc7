package core

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// MemAllocDevice is zeMemAllocDevice.
func (c *Context) MemAllocDevice(_ *spec.DeviceMemAllocDesc, size, align uintptr, d *Device, out *uintptr) error {
	return c.allocate(backend.DeviceMemory, d.handle, size, align, out)
}

// MemAllocHost is zeMemAllocHost.
func (c *Context) MemAllocHost(_ *spec.HostMemAllocDesc, size, align uintptr, out *uintptr) error {
	return c.allocate(backend.HostMemory, 0, size, align, out)
}

// MemAllocShared is zeMemAllocShared.
func (c *Context) MemAllocShared(_ *spec.DeviceMemAllocDesc, _ *spec.HostMemAllocDesc, size, align uintptr, device spec.DeviceHandle, out *uintptr) error {
	return c.allocate(backend.SharedMemory, device, size, align, out)
}

func (c *Context) allocate(kind backend.MemoryKind, device spec.DeviceHandle, size, align uintptr, out *uintptr) error {
	const maxAlign = 1 << 30
	switch {
	case device != 0 && device != c.device.handle:
		return errNullHandle
	case size == 0 || uint64(size) > c.device.info.MaxAllocSize:
		return spec.ResultErrorUnsupportedSize
	case align&(align-1) != 0 || align > maxAlign:
		return spec.ResultErrorUnsupportedAlignment
	}
	memory, err := c.backend.Alloc(kind, int(size), int(align))
	if err != nil {
		return allocationFailure(kind, err)
	}
	r := &region{size: size, context: c, kind: kind, device: device, memory: memory}
	return r.publish(out)
}

// publish gives the client a region whose memory is new or imported. It frees the memory if it fails.
func (r *region) publish(out *uintptr) (err error) {
	r.address = r.memory.Address()
	if r.context.strict {
		err = r.poisonAndShield()
	}
	if err == nil {
		err = r.insert()
	}
	if err != nil {
		return allocationFailure(r.kind, errors.Join(err, r.free()))
	}
	*out = r.address
	return nil
}

func allocationFailure(kind backend.MemoryKind, reason error) error {
	if kind == backend.HostMemory {
		return Because(spec.ResultErrorOutOfHostMemory, reason)
	}
	return Because(spec.ResultErrorOutOfDeviceMemory, reason)
}

// allocationAt returns the context's allocation that holds an address, or nil.
func (c *Context) allocationAt(address uintptr) *region {
	if r := regionAt(address); r != nil && r.context == c && r.isAllocation() && !r.claimed.Load() {
		return r
	}
	return nil
}

// claim finds the region that a client frees. The client can't name it again.
func (c *Context) claim(address uintptr, from origin) (*region, error) {
	r := c.allocationAt(address)
	switch {
	case r == nil || r.address != address:
		return nil, errArgument
	case r.origin != from:
		return nil, Because(errArgument, fmt.Errorf("the memory at %#x is freed by %s", address, freeingCalls[r.origin]))
	case r.claimed.Swap(true):
		return nil, errArgument
	}
	return r, nil
}

// MemFree is zeMemFree.
func (c *Context) MemFree(address uintptr) error {
	r, err := c.claim(address, allocated)
	if err != nil {
		return err
	}
	return r.remove()
}

var memoryTypes = [...]spec.MemoryType{
	backend.DeviceMemory: spec.MemoryTypeDevice,
	backend.HostMemory:   spec.MemoryTypeHost,
	backend.SharedMemory: spec.MemoryTypeShared,
}

// allocation is what the queries say of an address.
type allocation struct {
	address, size uintptr
	kind          backend.MemoryKind
	id            uint64
	device        spec.DeviceHandle
}

// describeAllocation describes, in virtual memory, the mapping that holds an address.
func (c *Context) describeAllocation(address uintptr) (_ allocation, found bool) {
	r := c.allocationAt(address)
	switch {
	case r == nil:
		return allocation{}, false
	case r.origin != reserved:
		return allocation{r.address, r.size, r.kind, r.id, r.device}, true
	}
	e := r.memory.(*pageTable).mappedAt(address)
	if e.mapping == nil {
		return allocation{}, false
	}
	a := allocation{address: e.start, size: e.end - e.start, kind: e.mapping.physical.kind, id: e.mapping.physical.id}
	if a.kind == backend.DeviceMemory {
		a.device = c.device.handle
	}
	return a, true
}

// MemGetAllocProperties is zeMemGetAllocProperties.
func (c *Context) MemGetAllocProperties(address uintptr, p *spec.MemoryAllocationProperties, device *spec.DeviceHandle) error {
	*p = spec.MemoryAllocationProperties{Stype: p.Stype, PNext: p.PNext, Type: spec.MemoryTypeUnknown, PageSize: uint64(pageSize)}
	a, found := c.describeAllocation(address)
	if found {
		p.Type = memoryTypes[a.kind]
		p.Id = a.id
	}
	if device != nil {
		*device = a.device
	}
	return c.device.answerExtensions(p.PNext, nil)
}

// MemGetAddressRange is zeMemGetAddressRange.
func (c *Context) MemGetAddressRange(address uintptr, base, size *uintptr) error {
	a, found := c.describeAllocation(address)
	if !found {
		return errArgument
	}
	if base != nil {
		*base = a.address
	}
	if size != nil {
		*size = a.size
	}
	return nil
}

// MakeMemoryResident is zeContextMakeMemoryResident. All memory is always resident, except in strict mode.
func (c *Context) MakeMemoryResident(d *Device, address, _ uintptr) error {
	return c.setResident(d, address, true)
}

// EvictMemory is zeContextEvictMemory.
func (c *Context) EvictMemory(d *Device, address, _ uintptr) error {
	return c.setResident(d, address, false)
}

func (c *Context) setResident(d *Device, address uintptr, resident bool) error {
	if err := c.checkDevice(d); err != nil {
		return err
	}
	if r := regionAt(address); r != nil {
		r.resident.Store(resident)
	}
	return nil
}

type direction int

const (
	toDevice direction = iota
	toHost
)

// transfer is a copy of the driver's own, between data and device memory that no command is writing.
func (c *Context) transfer(address uintptr, data []byte, way direction) error {
	queue, err := c.backend.NewQueue()
	if err != nil {
		return err
	}
	var pins runtime.Pinner
	pins.Pin(&data[0])
	defer pins.Unpin()
	dst, src := address, addressOf(data)
	if way == toHost {
		dst, src = src, dst
	}
	var cover *shield
	if r := regionAt(address); r != nil {
		cover = r.shield
	}
	err = cover.without(func() error { return queue.Copy(dst, src, len(data)) })
	return errors.Join(err, queue.Close())
}
