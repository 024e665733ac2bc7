package device

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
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

// Memory is a range of bytes that kernels can reach: an allocation, a global,
// or part of either. It is a small value, like a slice.
type Memory struct {
	device     *Device
	allocation *allocation // or nil
	module     *Module     // of a global, else nil
	address    uint64
	size       int
}

type allocation struct {
	kind    MemoryKind
	address uint64
	size    int
	host    unsafe.Pointer // nil for device memory
	freed   atomic.Bool
}

// Alloc allocates size bytes, aligned for any type. Their contents are undefined.
func (d *Device) Alloc(kind MemoryKind, size int) (Memory, error) {
	m, err := d.alloc(kind, size)
	if err != nil {
		return Memory{}, fmt.Errorf("allocate %d bytes of %s memory: %w", size, kind, err)
	}
	return m, nil
}

func (d *Device) alloc(kind MemoryKind, size int) (Memory, error) {
	var allocate func(size, align int) (uint64, error)
	switch kind {
	case DeviceMemory:
		allocate = d.context.AllocDevice
	case HostMemory:
		allocate = d.context.AllocHost
	case SharedMemory:
		allocate = d.context.AllocShared
	default:
		return Memory{}, invalidf("no such kind of memory")
	}
	if size <= 0 {
		return Memory{}, invalidf("the size must be positive")
	}
	if limit := d.adapter.limits.MaxAlloc; uint64(size) > limit {
		return Memory{}, errkind.Errorf(ErrOutOfResources, "the device's limit is %d", limit)
	}
	if err := d.admit(); err != nil {
		return Memory{}, err
	}
	defer d.creating.Done()
	address, err := allocate(size, alignment)
	if errors.Is(err, ErrOutOfResources) && d.anyDeferred.Load() {
		for _, q := range d.allQueues() {
			_ = q.drain() // the queue keeps a failure for its own next Wait
		}
		address, err = allocate(size, alignment)
	}
	if err != nil {
		return Memory{}, err
	}
	a := &allocation{kind: kind, address: address, size: size}
	if kind != DeviceMemory {
		a.host = ze.Pointer(address)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.allocations[a] = struct{}{}
	return Memory{device: d, allocation: a, address: address, size: size}, nil
}

// MemoryAt returns the range at an address that came from the device, such as a
// pointer that a kernel stored. Nothing checks that the range is valid.
func (d *Device) MemoryAt(address uint64, size int) Memory {
	return Memory{device: d, address: address, size: max(size, 0)}
}

// Address returns the device's address of the first byte.
func (m Memory) Address() uint64 { return m.address }

// Size returns the number of bytes.
func (m Memory) Size() int { return m.size }

// Slice returns size bytes from offset. Like slicing, it panics if they are out of range.
func (m Memory) Slice(offset, size int) Memory {
	if offset < 0 || size < 0 || size > m.size-offset {
		panic(fmt.Sprintf("device: %d bytes from offset %d are outside memory of %d bytes", size, offset, m.size))
	}
	m.address, m.size = m.address+uint64(offset), size
	return m
}

// usable reports why m can't be used on d.
func (m *Memory) usable(d *Device) error {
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

// deferredFree is an allocation that waits for the work that was queued before its Free.
type deferredFree struct {
	allocation *allocation
	fences     []fence
}

// fence is a number of commands in a queue.
type fence struct {
	queue *Queue
	count uint64
}

func (f fence) pending() bool { return f.queue.done.Load() < f.count }

// Free releases a whole allocation. It doesn't block: work that is already
// queued may still use the memory, which goes back to the driver after that.
func (m Memory) Free() error {
	a, d := m.allocation, m.device
	switch {
	case a == nil || m.address != a.address || m.size != a.size:
		return invalidf("free memory: it is not a whole allocation")
	case a.freed.Swap(true):
		return errkind.Errorf(ErrClosed, "free memory: it was freed already")
	}
	// A kernel can reach any memory through pointers, so every queue counts.
	var fences []fence
	for _, q := range d.allQueues() {
		if f := q.fence(); f.pending() {
			fences = append(fences, f)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.anyDeferred.Store(true) // before the last look, so that a Wait that ends now sees it
	if slices.ContainsFunc(fences, fence.pending) {
		d.deferred = append(d.deferred, deferredFree{a, fences})
		return nil
	}
	d.anyDeferred.Store(len(d.deferred) > 0)
	return d.free(a)
}

// free needs d.mu.
func (d *Device) free(a *allocation) error {
	if _, live := d.allocations[a]; !live { // Close got there first
		return nil
	}
	delete(d.allocations, a)
	return during("free memory", d.context.Free(a.address))
}

// reclaim performs the deferred frees whose work is done.
func (d *Device) reclaim() {
	if !d.anyDeferred.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deferred = slices.DeleteFunc(d.deferred, func(f deferredFree) bool {
		if slices.ContainsFunc(f.fences, fence.pending) {
			return false
		}
		if err := d.free(f.allocation); d.freeErr == nil {
			d.freeErr = err
		}
		return true
	})
	d.anyDeferred.Store(len(d.deferred) > 0)
}
