package core

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/support/memfile"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

const sharingMemory = "memory that processes can share"

// export is the file behind an allocation, from its first IPC handle until it is freed.
type export struct {
	mu     sync.Mutex
	file   *os.File // or nil
	handle spec.IpcMemHandle
	closed bool
}

func (x *export) close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed = true
	if x.file == nil {
		return nil
	}
	return x.file.Close()
}

func memoryHandle(file *os.File, kind backend.MemoryKind, offset, size uintptr, out *spec.IpcMemHandle) error {
	h, err := newIPCHandle(memoryMagic, file)
	if err != nil {
		return err
	}
	h.flags = uint32(kind)
	h.offset = uint64(offset)
	h.size = uint64(size)
	out.Data = *h.bytes()
	return nil
}

// MemGetIpcHandle is zeMemGetIpcHandle. The handle is for the whole allocation or mapping that holds the address.
func (c *Context) MemGetIpcHandle(address uintptr, out *spec.IpcMemHandle) error {
	mapper, err := c.mapper(sharingMemory)
	if err != nil {
		return err
	}
	if p := physicalMems.find(spec.PhysicalMemHandle(address)); p != nil && p.context == c {
		return memoryHandle(p.file, p.kind, 0, p.size, out)
	}
	r := c.allocationAt(address)
	switch {
	case r == nil:
		return Because(errArgument, fmt.Errorf("%#x is not in the context's memory", address))
	case r.origin == imported:
		return Because(errArgument, errors.New("memory from zeMemOpenIpcHandle has no handle of its own; pass on the one that opened it"))
	case r.origin == reserved:
		return r.memory.(*pageTable).ipcHandle(address, out)
	}
	return r.ipcHandle(mapper, out)
}

func (r *region) ipcHandle(mapper full.Mapper, out *spec.IpcMemHandle) error {
	x := &r.export
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return errArgument
	}
	if x.file == nil {
		if err := r.moveToFile(mapper); err != nil {
			return allocationFailure(backend.HostMemory, err)
		}
	}
	*out = x.handle
	return nil
}

// moveToFile needs the export's lock.
func (r *region) moveToFile(mapper full.Mapper) error {
	file, err := memfile.New(nil)
	if err != nil {
		return err
	}
	err = r.shield.without(func() error {
		offset, err := mapper.Export(r.memory, file)
		if err != nil {
			return err
		}
		return memoryHandle(file, r.kind, uintptr(offset), r.size, &r.export.handle)
	})
	if err != nil {
		return errors.Join(err, file.Close())
	}
	r.export.file = file
	return nil
}

func (t *pageTable) ipcHandle(address uintptr, out *spec.IpcMemHandle) error {
	e := t.mappedAt(address)
	if e.mapping == nil || physicalMems.find(e.mapping.physical.handle) == nil {
		return Because(errArgument, fmt.Errorf("%#x is not mapped, or its physical memory was destroyed", address))
	}
	m := e.mapping
	return memoryHandle(m.physical.file, m.physical.kind, m.offset+e.start-m.start, e.end-e.start, out)
}

// MemGetIpcHandleWithProperties is zeMemGetIpcHandleWithProperties.
func (c *Context) MemGetIpcHandleWithProperties(address, next uintptr, out *spec.IpcMemHandle) error {
	const stype = spec.StructureTypeIpcMemHandleTypeExtDesc
	if err := CheckDescriptor(next, stype); err != nil {
		return err
	}
	if desc := findExtension[spec.IpcMemHandleTypeExtDesc](next, stype); desc != nil && desc.TypeFlags > spec.IpcMemHandleTypeFlagDefault {
		return Because(errUnsupported, errors.New("an IPC handle works only on this machine, and not over a fabric"))
	}
	return c.MemGetIpcHandle(address, out)
}

// MemPutIpcHandle is zeMemPutIpcHandle. A handle holds nothing of its own: its descriptor is the allocation's.
func (c *Context) MemPutIpcHandle(handle spec.IpcMemHandle) error {
	_, err := readIPCHandle(handle.Data, memoryMagic)
	return err
}

// MemOpenIpcHandle is zeMemOpenIpcHandle. The flags are hints for a cache.
func (c *Context) MemOpenIpcHandle(d *Device, handle spec.IpcMemHandle, flags spec.IpcMemoryFlags, out *uintptr) (err error) {
	mapper, err := c.mapper(sharingMemory)
	if err != nil {
		return err
	}
	h, err := readIPCHandle(handle.Data, memoryMagic)
	switch {
	case err != nil:
		return err
	case d != c.device:
		return errNullHandle
	case flags > spec.IpcMemoryFlagBiasCached|spec.IpcMemoryFlagBiasUncached:
		return errEnumeration
	case int(h.flags) >= len(memoryTypes):
		return errArgument
	}
	file, err := h.open(h.size)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	r := &region{size: uintptr(h.size), context: c, kind: backend.MemoryKind(h.flags), origin: imported}
	if r.kind != backend.HostMemory {
		r.device = d.handle
	}
	r.memory, err = mapper.Import(r.kind, file, int(h.offset), int(h.size))
	if err != nil {
		return allocationFailure(r.kind, err)
	}
	return r.publish(out)
}

// MemCloseIpcHandle is zeMemCloseIpcHandle.
func (c *Context) MemCloseIpcHandle(address uintptr) error {
	r, err := c.claim(address, imported)
	if err != nil {
		return err
	}
	return r.remove()
}
