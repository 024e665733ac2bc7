package ze

/*
#include "calls.h"
static void *zo_pointer(zo_address address) { return (void *)address; }
*/
import "C"

import (
	"runtime"
	"unsafe"
)

var (
	deviceDesc = C.ze_device_mem_alloc_desc_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC}
	hostDesc   = C.ze_host_mem_alloc_desc_t{stype: C.ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}
)

// relax lets an allocation be over the device's usual limit.
func relax(desc *C.ze_device_mem_alloc_desc_t, pins *runtime.Pinner) {
	relaxed := &C.ze_relaxed_allocation_limits_exp_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, flags: C.ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
	}
	pins.Pin(relaxed)
	desc.pNext = unsafe.Pointer(relaxed)
}

// AllocDevice allocates memory that only the device may touch.
func (c *Context) AllocDevice(size, align int, relaxed bool) (uint64, error) {
	var address C.zo_address
	desc := deviceDesc
	if relaxed {
		var pins runtime.Pinner
		defer pins.Unpin()
		relax(&desc, &pins)
	}
	r := C.zoMemAllocDevice(c.device.t, c.h, &desc, C.size_t(size), C.size_t(align), c.device.h, &address)
	return uint64(address), check("zeMemAllocDevice", r)
}

// AllocHost allocates host memory that the device can reach.
func (c *Context) AllocHost(size, align int) (uint64, error) {
	var address C.zo_address
	desc := hostDesc
	r := C.zoMemAllocHost(c.device.t, c.h, &desc, C.size_t(size), C.size_t(align), &address)
	return uint64(address), check("zeMemAllocHost", r)
}

// AllocShared allocates memory that moves between the two.
func (c *Context) AllocShared(size, align int, relaxed bool) (uint64, error) {
	var address C.zo_address
	onDevice, onHost := deviceDesc, hostDesc
	if relaxed {
		var pins runtime.Pinner
		defer pins.Unpin()
		relax(&onDevice, &pins)
	}
	defer watchFaultHandler().adapt()
	r := C.zoMemAllocShared(c.device.t, c.h, &onDevice, &onHost, C.size_t(size), C.size_t(align), c.device.h, &address)
	return uint64(address), check("zeMemAllocShared", r)
}

// Free releases an allocation at once.
func (c *Context) Free(address uint64) error {
	return check("zeMemFree", C.zoMemFree(c.device.t, c.h, C.zo_address(address)))
}

// Pointer returns the address of host or shared memory as a pointer.
func Pointer(address uint64) unsafe.Pointer { return C.zo_pointer(C.zo_address(address)) }
