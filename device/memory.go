package device

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// MemoryKind says where memory lives and who may touch it.
type MemoryKind string

// The kinds of memory.
const (
	DeviceMemory MemoryKind = "device" // the host reaches it only by copies
	HostMemory   MemoryKind = "host"   // stays on the host, and kernels can reach it
	SharedMemory MemoryKind = "shared" // moves to whichever side touches it
)

// alignment is that of OpenCL's widest type, double16.
const alignment = 128

const maxAlignment = 1 << 30

// Memory is a range of bytes that kernels can reach: an allocation, a global,
// or part of either. It is a small value, like a slice.
type Memory struct {
	device     *Device
	allocation *allocation // or nil
	module     *Module     // of a global, else nil
	address    uint64
	size       int
}

// allocation is what Alloc returned: a part of one of the pool's blocks.
type allocation struct {
	block   *block
	address uint64
	size    int
	freed   atomic.Bool
}

// kindsInUse counts a device's host and shared allocations, so that a launch sets only the
// indirect-access flags that it may need. The flags are costly: for a kernel with the flag for
// shared memory, Intel's driver migrates all the shared memory of the process to the card.
type kindsInUse struct {
	host, shared atomic.Int64
	unknown      atomic.Bool // the user has the context, and may allocate from it
}

func (u *kindsInUse) add(kind MemoryKind, change int64) {
	switch kind {
	case HostMemory:
		u.host.Add(change)
	case SharedMemory:
		u.shared.Add(change)
	}
}

// access returns the indirect-access flags for a launch. Globals are device memory, so that flag is always set.
func (u *kindsInUse) access() spec.KernelIndirectAccessFlags {
	access := spec.KernelIndirectAccessFlagDevice
	unknown := u.unknown.Load()
	if unknown || u.host.Load() > 0 {
		access |= spec.KernelIndirectAccessFlagHost
	}
	if unknown || u.shared.Load() > 0 {
		access |= spec.KernelIndirectAccessFlagShared
	}
	return access
}

// Alloc allocates size bytes, aligned for any type. Their contents are undefined.
// Memory that was freed earlier is reused without a call to the driver.
func (d *Device) Alloc(kind MemoryKind, size int) (Memory, error) {
	return d.AllocAligned(kind, size, alignment)
}

// AllocAligned is Alloc at a multiple of align, a power of two.
func (d *Device) AllocAligned(kind MemoryKind, size, align int) (Memory, error) {
	a, err := d.alloc(kind, size, align)
	if err != nil {
		return Memory{}, fmt.Errorf("allocate %d bytes of %s memory: %w", size, kind, err)
	}
	return Memory{device: d, allocation: a, address: a.address, size: size}, nil
}

func (d *Device) alloc(kind MemoryKind, size, align int) (*allocation, error) {
	limits := &d.adapter.limits
	limit := limits.MaxAlloc
	if limits.RelaxedLimits && kind != HostMemory {
		limit = max(limit, limits.Memory)
	}
	switch {
	case kind != DeviceMemory && kind != HostMemory && kind != SharedMemory:
		return nil, invalidf("no such kind of memory")
	case size <= 0:
		return nil, invalidf("the size must be positive")
	case align <= 0 || align&(align-1) != 0 || align > maxAlignment:
		return nil, invalidf("the alignment is %d; expected a power of two up to %d", align, maxAlignment)
	case uint64(size) > limit:
		return nil, errkind.Errorf(ErrOutOfResources, "the device's limit is %d", limit)
	}
	r := request{kind, size, max(align, alignment)}
	a, err := d.allocate(r)
	if errors.Is(err, ErrOutOfResources) {
		d.releaseFreedMemory()
		a, err = d.allocate(r)
	}
	if err == nil {
		d.inUse.add(kind, 1)
	}
	return a, err
}

// Lookup returns the whole allocation that holds an address, if there is one.
func (d *Device) Lookup(address uint64) (Memory, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.pool.find(address)
	if a == nil || a.freed.Load() {
		return Memory{}, false
	}
	return Memory{device: d, allocation: a, address: a.address, size: a.size}, true
}

// MemoryAt returns the range at an address that came from the device, such as a
// pointer that a kernel stored. Nothing checks that the range is valid.
func (d *Device) MemoryAt(address uint64, size int) Memory {
	return Memory{device: d, address: address, size: max(size, 0)}
}

// Address returns the device's address of the first byte.
func (m Memory) Address() uint64 { return m.address }

// Kind returns the kind of the allocation. A global, and a range from MemoryAt, count as device memory.
func (m Memory) Kind() MemoryKind {
	if m.allocation == nil {
		return DeviceMemory
	}
	return m.allocation.block.kind
}

// Size returns the number of bytes.
func (m Memory) Size() int { return m.size }

// Slice returns size bytes from offset. Like slicing, it panics if they are out of range.
func (m Memory) Slice(offset, size int) Memory {
	if offset < 0 || size < 0 || size > m.size-offset {
		panic(fmt.Sprintf("device: %d bytes from offset %d are outside memory of %d bytes", size, offset, m.size))
	}
	m.address += uint64(offset)
	m.size = size
	return m
}

// checkUsable returns an error if m can't be used on d.
func (m *Memory) checkUsable(d *Device) error {
	switch {
	case m.device == nil:
		return invalidf("the memory was never allocated")
	case m.device != d:
		return invalidf("the memory belongs to another device")
	case m.allocation != nil && m.allocation.freed.Load():
		return errkind.Errorf(ErrClosed, "the memory was freed")
	case m.module != nil && m.module.closed.Load():
		return errkind.Errorf(ErrClosed, "the global's module was unloaded")
	}
	return nil
}
