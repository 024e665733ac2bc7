package core

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/support/memfile"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// PhysicalMem is a ze_physical_mem_handle_t. It is a file in memory, so its mappings can outlive it.
type PhysicalMem struct {
	handle  spec.PhysicalMemHandle
	context *Context
	kind    backend.MemoryKind
	size    uintptr
	id      uint64
	file    *os.File
}

// lastMemoryID numbers allocations and physical memory together, as zeMemGetAllocProperties gives either.
var lastMemoryID atomic.Uint64

var pageSize = uintptr(os.Getpagesize())

// mapper returns the back end as one that can map files. what names the feature, for the error.
func (c *Context) mapper(what string) (full.Mapper, error) {
	if m, ok := c.backend.(full.Mapper); ok {
		return m, nil
	}
	return nil, Because(errUnsupported, errors.New("only the CPU device has "+what))
}

// checkPages takes the size of a range of pages, and its addresses or offsets.
func checkPages(size uintptr, starts ...uintptr) error {
	if size == 0 || size > maxTransfer {
		return spec.ResultErrorUnsupportedSize
	}
	for _, n := range append(starts, size) {
		if n%pageSize != 0 {
			return Because(spec.ResultErrorUnsupportedAlignment, fmt.Errorf("%#x is not a multiple of the page size, %d", n, pageSize))
		}
	}
	return nil
}

// PhysicalMemCreate is zePhysicalMemCreate.
func (c *Context) PhysicalMemCreate(device spec.DeviceHandle, desc *spec.PhysicalMemDesc, out *spec.PhysicalMemHandle) (err error) {
	p := &PhysicalMem{context: c, kind: backend.DeviceMemory, size: desc.Size, id: lastMemoryID.Add(1)}
	if desc.Flags == spec.PhysicalMemFlagAllocateOnHost {
		p.kind = backend.HostMemory
	}
	if _, err := c.mapper("virtual memory"); err != nil {
		return err
	}
	switch {
	case device != c.device.handle && (device != 0 || p.kind == backend.DeviceMemory):
		return errNullHandle
	case desc.Flags > spec.PhysicalMemFlagAllocateOnHost:
		return errEnumeration
	case uint64(p.size) > c.device.info.MaxAllocSize:
		return allocationFailure(p.kind, fmt.Errorf("the largest allocation has %d bytes", c.device.info.MaxAllocSize))
	}
	if err := checkPages(p.size); err != nil {
		return err
	}
	p.file, err = memfile.Zeros(int(p.size))
	if err != nil {
		return allocationFailure(p.kind, err)
	}
	if c.strict {
		if err := p.poison(); err != nil {
			return allocationFailure(p.kind, errors.Join(err, p.file.Close()))
		}
	}
	p.handle = physicalMems.add(p)
	c.physicalLock.Lock()
	defer c.physicalLock.Unlock()
	c.physical[p] = true
	*out = p.handle
	return nil
}

func (p *PhysicalMem) poison() error {
	part := bytes.Repeat([]byte{poison}, int(min(p.size, 1<<20)))
	for offset := uintptr(0); offset < p.size; offset += uintptr(len(part)) {
		if _, err := p.file.WriteAt(part[:min(uintptr(len(part)), p.size-offset)], int64(offset)); err != nil {
			return err
		}
	}
	return nil
}

var errForeignMemory = Because(errArgument, errors.New("the physical memory is of another context"))

// PhysicalMemDestroy is zePhysicalMemDestroy.
func (c *Context) PhysicalMemDestroy(p *PhysicalMem) error {
	if p.context != c {
		return errForeignMemory
	}
	if err := physicalMems.remove(p.handle); err != nil {
		return err
	}
	c.physicalLock.Lock()
	defer c.physicalLock.Unlock()
	delete(c.physical, p)
	return p.file.Close()
}

// PhysicalMemGetProperties is zePhysicalMemGetProperties.
func (c *Context) PhysicalMemGetProperties(p *PhysicalMem, properties *spec.PhysicalMemProperties) error {
	if p.context != c {
		return errForeignMemory
	}
	properties.Id = p.id
	properties.Size = uint64(p.size)
	return c.device.answerExtensions(properties.PNext, nil)
}

func (c *Context) physicalMemory() []*PhysicalMem {
	c.physicalLock.Lock()
	defer c.physicalLock.Unlock()
	return slices.Collect(maps.Keys(c.physical))
}
