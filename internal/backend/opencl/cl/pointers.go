package cl

// #include "calls.h"
import "C"

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

const (
	memReadWrite = 1 << 0
	blocking     = 1
)

// Pointers is a way to have memory whose addresses mean the same to a device and to the host.
// OpenCL has two, with different calls for the same things.
type Pointers interface {
	// Alloc returns memory that is aligned for any type. With forHost set, the host may use it directly.
	Alloc(c *Context, size int, forHost bool) (address uintptr, err error)
	Free(c *Context, address uintptr) error
	// Copy copies between addresses of this memory or of the host's own, and waits. The ranges must not overlap.
	Copy(q *Queue, dst, src uintptr, size int) error
	SetPointer(k *Kernel, index int, address uintptr) error
	// NeedsList reports whether a kernel must be told of each allocation that it may reach by a pointer in memory.
	NeedsList() bool
	// Expose lets a kernel follow such pointers: to the allocations that are listed or, if no list is needed, to all.
	Expose(k *Kernel, allocations []uintptr) error
}

func setExecInfo[T uint32 | uintptr](k *Kernel, what C.uint32_t, values ...T) error {
	size := C.size_t(len(values)) * C.size_t(unsafe.Sizeof(values[0]))
	return check("clSetKernelExecInfo", C.zoclSetKernelExecInfo(k.table, k.handle, what, size, unsafe.Pointer(&values[0])))
}

// SVM is the shared virtual memory of OpenCL 2.0. What the host is to use is fine-grained, and the rest is coarse-grained.
type SVM struct {
	Atomics bool // the device can share atomics with the host
	System  bool // it can use any of the host's memory
}

// Alloc implements Pointers.
func (s SVM) Alloc(c *Context, size int, forHost bool) (uintptr, error) {
	const fineGrained, atomics = 1 << 10, 1 << 11
	flags := C.uint64_t(memReadWrite)
	if forHost {
		flags |= fineGrained
	}
	if forHost && s.Atomics {
		flags |= atomics
	}
	address := C.zoclSVMAlloc(c.table, c.handle, flags, C.size_t(size), 0)
	if address == 0 {
		return 0, errkind.Errorf(errkind.ErrOutOfResources, "clSVMAlloc: no memory for %d bytes", size)
	}
	return uintptr(address), nil
}

// Free implements Pointers.
func (SVM) Free(c *Context, address uintptr) error {
	C.zoclSVMFree(c.table, c.handle, C.uintptr_t(address))
	return nil
}

// Copy implements Pointers.
func (SVM) Copy(q *Queue, dst, src uintptr, size int) error {
	return check("clEnqueueSVMMemcpy", C.zoclEnqueueSVMMemcpy(q.table, q.handle, blocking, C.uintptr_t(dst), C.uintptr_t(src), C.size_t(size), 0, nil, nil))
}

// SetPointer implements Pointers.
func (SVM) SetPointer(k *Kernel, index int, address uintptr) error {
	return check("clSetKernelArgSVMPointer", C.zoclSetKernelArgSVMPointer(k.table, k.handle, C.uint32_t(index), C.uintptr_t(address)))
}

// NeedsList implements Pointers.
func (s SVM) NeedsList() bool { return !s.System }

// Expose implements Pointers.
func (SVM) Expose(k *Kernel, allocations []uintptr) error {
	const svmPointers = 0x11B6
	if len(allocations) == 0 { // older runtimes refuse an empty list
		return nil
	}
	return setExecInfo(k, svmPointers, allocations...)
}

// USM is the unified shared memory of the extension cl_intel_unified_shared_memory. Only its host and
// device allocations are used. Its shared ones migrate in a handler of SIGSEGV, which Go can't live with.
type USM struct{}

// HasUSM reports whether the device's platform has the calls that USM makes.
func (d *Device) HasUSM() bool {
	t := d.table
	return d.HasExtension("cl_intel_unified_shared_memory") && t.HostMemAllocINTEL != nil && t.DeviceMemAllocINTEL != nil &&
		t.MemBlockingFreeINTEL != nil && t.SetKernelArgMemPointerINTEL != nil && t.EnqueueMemcpyINTEL != nil
}

// Alloc implements Pointers.
func (USM) Alloc(c *Context, size int, forHost bool) (uintptr, error) {
	var status C.int32_t
	if forHost {
		address := C.zoclHostMemAllocINTEL(c.table, c.handle, nil, C.size_t(size), 0, &status)
		return uintptr(address), check("clHostMemAllocINTEL", status)
	}
	address := C.zoclDeviceMemAllocINTEL(c.table, c.handle, c.device.handle, nil, C.size_t(size), 0, &status)
	return uintptr(address), check("clDeviceMemAllocINTEL", status)
}

// Free implements Pointers.
func (USM) Free(c *Context, address uintptr) error {
	return check("clMemBlockingFreeINTEL", C.zoclMemBlockingFreeINTEL(c.table, c.handle, C.uintptr_t(address)))
}

// Copy implements Pointers.
func (USM) Copy(q *Queue, dst, src uintptr, size int) error {
	return check("clEnqueueMemcpyINTEL", C.zoclEnqueueMemcpyINTEL(q.table, q.handle, blocking, C.uintptr_t(dst), C.uintptr_t(src), C.size_t(size), 0, nil, nil))
}

// SetPointer implements Pointers.
func (USM) SetPointer(k *Kernel, index int, address uintptr) error {
	return check("clSetKernelArgMemPointerINTEL", C.zoclSetKernelArgMemPointerINTEL(k.table, k.handle, C.uint32_t(index), C.uintptr_t(address)))
}

// NeedsList implements Pointers.
func (USM) NeedsList() bool { return false }

// Expose implements Pointers.
func (USM) Expose(k *Kernel, _ []uintptr) error {
	const indirectHostAccess, indirectDeviceAccess = 0x4200, 0x4201
	if err := setExecInfo[uint32](k, indirectHostAccess, 1); err != nil {
		return err
	}
	return setExecInfo[uint32](k, indirectDeviceAccess, 1)
}
