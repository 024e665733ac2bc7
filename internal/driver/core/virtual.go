package core

// Virtual memory. A reserved range is one region, however it is mapped, as a kernel may run from one mapping into the next.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// VirtualMemQueryPageSize is zeVirtualMemQueryPageSize. Programs ask about a size of zero too.
func (c *Context) VirtualMemQueryPageSize(d *Device, _ uintptr, out *uintptr) error {
	if _, err := c.mapper("virtual memory"); err != nil {
		return err
	}
	*out = pageSize
	return c.checkDevice(d)
}

// VirtualMemReserve is zeVirtualMemReserve.
func (c *Context) VirtualMemReserve(hint, size uintptr, out *uintptr) error {
	mapper, err := c.mapper("virtual memory")
	if err != nil {
		return err
	}
	if size%pageSize != 0 {
		return Because(spec.ResultErrorUnsupportedSize, fmt.Errorf("%d is not a multiple of the page size, %d", size, pageSize))
	}
	if err := checkPages(size); err != nil {
		return err
	}
	reservation, err := mapper.Reserve(hint&^(pageSize-1), int(size))
	if err != nil {
		return allocationFailure(backend.HostMemory, err)
	}
	address := reservation.Address()
	pages := &pageTable{backend: reservation, extents: []extent{{start: address, end: address + size}}, shielded: c.strict}
	r := &region{address: address, size: size, context: c, kind: backend.DeviceMemory, origin: reserved, memory: pages}
	if c.strict {
		r.shield = &shield{cover: pages.setShielded}
	}
	if err := r.insert(); err != nil {
		return allocationFailure(backend.HostMemory, errors.Join(err, r.free()))
	}
	*out = address
	return nil
}

// VirtualMemFree is zeVirtualMemFree.
func (c *Context) VirtualMemFree(address, size uintptr) error {
	if err := checkPages(size, address); err != nil {
		return err
	}
	if r := c.allocationAt(address); r != nil && r.origin == reserved && r.size != size {
		return Because(errArgument, fmt.Errorf("a range is freed whole, and this one has %d bytes at %#x", r.size, r.address))
	}
	r, err := c.claim(address, reserved)
	if err != nil {
		return err
	}
	return r.remove()
}

// editPages is pageTable.edit, for a range that the client names.
func (c *Context) editPages(address, size uintptr, change func(*pageTable, []extent) error) error {
	if err := checkPages(size, address); err != nil {
		return err
	}
	r := c.allocationAt(address)
	if r == nil || r.origin != reserved || size > r.address+r.size-address {
		return Because(errArgument, fmt.Errorf("the %d bytes at %#x are not within one range from zeVirtualMemReserve", size, address))
	}
	t := r.memory.(*pageTable)
	return t.edit(address, size, func(extents []extent) error { return change(t, extents) })
}

// VirtualMemMap is zeVirtualMemMap.
func (c *Context) VirtualMemMap(address, size uintptr, p *PhysicalMem, offset uintptr, access spec.MemoryAccessAttribute) error {
	if err := checkPages(size, offset); err != nil {
		return err
	}
	switch {
	case int(access) >= len(protections):
		return errEnumeration
	case p.context != c:
		return errForeignMemory
	case offset > p.size || size > p.size-offset:
		return Because(errArgument, fmt.Errorf("%d bytes at offset %d are past the end of the physical memory, which has %d", size, offset, p.size))
	}
	return c.editPages(address, size, func(t *pageTable, extents []extent) error {
		if i := slices.IndexFunc(extents, func(e extent) bool { return e.mapping != nil }); i >= 0 {
			return Because(errArgument, fmt.Errorf("the page at %#x is mapped already", extents[i].start))
		}
		at, length := t.place(address, address+size)
		if err := t.backend.Map(at, length, p.file, int(offset)); err != nil {
			return allocationFailure(p.kind, err)
		}
		m := &mapping{physical: p, start: address, offset: offset}
		for i := range extents {
			extents[i].mapping = m
			extents[i].access = access
		}
		return t.protect(extent{address, address + size, m, access})
	})
}

// VirtualMemUnmap is zeVirtualMemUnmap.
func (c *Context) VirtualMemUnmap(address, size uintptr) error {
	return c.editPages(address, size, func(t *pageTable, extents []extent) error {
		if err := t.backend.Unmap(t.place(address, address+size)); err != nil {
			return err
		}
		for i := range extents {
			extents[i].mapping = nil
			extents[i].access = spec.MemoryAccessAttributeNone
		}
		return nil
	})
}

// VirtualMemSetAccessAttribute is zeVirtualMemSetAccessAttribute.
func (c *Context) VirtualMemSetAccessAttribute(address, size uintptr, access spec.MemoryAccessAttribute) error {
	if int(access) >= len(protections) {
		return errEnumeration
	}
	return c.editPages(address, size, func(t *pageTable, extents []extent) (err error) {
		for i := range extents {
			extents[i].access = access
			err = errors.Join(err, t.protect(extents[i]))
		}
		return err
	})
}

// VirtualMemGetAccessAttribute is zeVirtualMemGetAccessAttribute.
func (c *Context) VirtualMemGetAccessAttribute(address, size uintptr, access *spec.MemoryAccessAttribute, alike *uintptr) error {
	return c.editPages(address, size, func(_ *pageTable, extents []extent) error {
		*access = extents[0].access
		*alike = size
		if i := slices.IndexFunc(extents, func(e extent) bool { return e.access != *access }); i >= 0 {
			*alike = extents[i].start - address
		}
		return nil
	})
}
