package ze

import (
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// deviceDesc describes device memory. With relaxed, the allocation may be over the device's usual limit.
func deviceDesc(relaxed bool, pins *runtime.Pinner) *spec.DeviceMemAllocDesc {
	desc := &spec.DeviceMemAllocDesc{Stype: spec.StructureTypeDeviceMemAllocDesc}
	if relaxed {
		desc.PNext = chain(&spec.RelaxedAllocationLimitsExpDesc{
			Stype: spec.StructureTypeRelaxedAllocationLimitsExpDesc,
			Flags: spec.RelaxedAllocationLimitsExpFlagMaxSize,
		}, pins)
	}
	return desc
}

func hostDesc() *spec.HostMemAllocDesc {
	return &spec.HostMemAllocDesc{Stype: spec.StructureTypeHostMemAllocDesc}
}

// AllocDevice allocates memory that only the device may touch.
func (c *Context) AllocDevice(size, align int, relaxed bool) (uint64, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	var address uintptr
	result := c.device.t.MemAllocDevice(c.h, deviceDesc(relaxed, &pins), uintptr(size), uintptr(align), c.device.h, &address)
	return uint64(address), check("zeMemAllocDevice", result)
}

// AllocHost allocates host memory that the device can reach.
func (c *Context) AllocHost(size, align int) (uint64, error) {
	var address uintptr
	result := c.device.t.MemAllocHost(c.h, hostDesc(), uintptr(size), uintptr(align), &address)
	return uint64(address), check("zeMemAllocHost", result)
}

// AllocShared allocates memory that moves between the two.
func (c *Context) AllocShared(size, align int, relaxed bool) (uint64, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	handler := watchFaultHandler()
	defer handler.adapt()
	var address uintptr
	result := c.device.t.MemAllocShared(c.h, deviceDesc(relaxed, &pins), hostDesc(), uintptr(size), uintptr(align), c.device.h, &address)
	return uint64(address), check("zeMemAllocShared", result)
}

// Free releases an allocation at once.
func (c *Context) Free(address uint64) error {
	return check("zeMemFree", c.device.t.MemFree(c.h, uintptr(address)))
}

// Pointer returns the address of host or shared memory as a pointer.
func Pointer(address uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }
