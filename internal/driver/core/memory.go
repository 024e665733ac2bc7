package core

import (
	"errors"
	"os"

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
	r := &region{address: memory.Address(), size: size, context: c, kind: kind, device: device, memory: memory}
	if c.strict {
		err = r.poisonAndShield()
	}
	if err == nil {
		err = r.insert()
	}
	if err != nil {
		return allocationFailure(kind, errors.Join(err, r.free()))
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
	if r := regionAt(address); r != nil && r.context == c && r.isAllocation() {
		return r
	}
	return nil
}

// MemFree is zeMemFree.
func (c *Context) MemFree(address uintptr) error {
	r := c.allocationAt(address)
	if r == nil || r.address != address {
		return errArgument
	}
	return r.remove()
}

var memoryTypes = [...]spec.MemoryType{
	backend.DeviceMemory: spec.MemoryTypeDevice,
	backend.HostMemory:   spec.MemoryTypeHost,
	backend.SharedMemory: spec.MemoryTypeShared,
}

// MemGetAllocProperties is zeMemGetAllocProperties.
func (c *Context) MemGetAllocProperties(address uintptr, p *spec.MemoryAllocationProperties, device *spec.DeviceHandle) error {
	*p = spec.MemoryAllocationProperties{Stype: p.Stype, PNext: p.PNext, Type: spec.MemoryTypeUnknown, PageSize: uint64(os.Getpagesize())}
	var owner spec.DeviceHandle
	if r := c.allocationAt(address); r != nil {
		p.Type = memoryTypes[r.kind]
		p.Id = r.id
		owner = r.device
	}
	if device != nil {
		*device = owner
	}
	return c.device.answerExtensions(p.PNext, nil)
}

// MemGetAddressRange is zeMemGetAddressRange.
func (c *Context) MemGetAddressRange(address uintptr, base, size *uintptr) error {
	r := c.allocationAt(address)
	if r == nil {
		return errArgument
	}
	if base != nil {
		*base = r.address
	}
	if size != nil {
		*size = r.size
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
