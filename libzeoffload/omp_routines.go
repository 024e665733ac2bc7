package libzeoffload

// #include "omp_calls.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget"
)

// ompStatus returns a routine's result: 0, or -1 after it has printed the error. With
// OMP_TARGET_OFFLOAD=mandatory, a bad device number ends the program instead.
func ompStatus(routine string, err error) C.int {
	if err == nil {
		return 0
	}
	err = fmt.Errorf("%s: %w", routine, err)
	if _, noDevice := errors.AsType[*omptarget.DeviceError](err); noDevice && omp().Mandatory() {
		ompCheck(err)
	}
	ompReport(err)
	return -1
}

// ompCheckQuery handles a query's error. A device that doesn't exist just makes the answer "no". Any other error ends the program.
func ompCheckQuery(err error) {
	if _, noDevice := errors.AsType[*omptarget.DeviceError](err); !noDevice {
		ompCheck(err)
	}
}

//export zeo_omp_num_devices
func zeo_omp_num_devices() C.int {
	defer ompRecover()
	return C.int(omp().NumDevices())
}

//export zeo_omp_is_host
func zeo_omp_is_host(number C.int) C.int {
	defer ompRecover()
	return ompBool(omp().IsHost(int(number)))
}

//export zeo_omp_uuid
func zeo_omp_uuid(number C.int, uuid *C.uint8_t) C.int {
	defer ompRecover()
	properties, ok := omp().Properties(int(number))
	*(*[16]byte)(unsafe.Pointer(uuid)) = properties.UUID
	return ompBool(ok)
}

//export zeo_omp_alloc
func zeo_omp_alloc(kind C.int, size C.size_t, number C.int) C.uint64_t {
	defer ompRecover()
	kinds := [...]device.MemoryKind{
		C.ZEO_OMP_DEVICE_MEMORY: device.DeviceMemory,
		C.ZEO_OMP_HOST_MEMORY:   device.HostMemory,
		C.ZEO_OMP_SHARED_MEMORY: device.SharedMemory,
	}
	address, err := omp().Alloc(kinds[kind], uint64(size), int(number))
	ompStatus("omp_target_alloc", err)
	return C.uint64_t(address)
}

//export zeo_omp_free
func zeo_omp_free(address C.uint64_t, number C.int) {
	defer ompRecover()
	if err := omp().Free(uint64(address), int(number)); err != nil {
		ompCheck(fmt.Errorf("omp_target_free: %w", err))
	}
}

//export zeo_omp_mapped
func zeo_omp_mapped(address C.uint64_t, number C.int) C.uint64_t {
	defer ompRecover()
	mapped, err := omp().MappedPointer(uint64(address), int(number))
	ompCheckQuery(err)
	return C.uint64_t(mapped)
}

//export zeo_omp_accessible
func zeo_omp_accessible(address C.uint64_t, size C.size_t, number C.int) C.int {
	defer ompRecover()
	accessible, err := omp().Accessible(uint64(address), uint64(size), int(number))
	ompCheckQuery(err)
	return ompBool(accessible)
}

//export zeo_omp_associate
func zeo_omp_associate(host, onDevice C.uint64_t, size C.size_t, number C.int) C.int {
	defer ompRecover()
	return ompStatus("omp_target_associate_ptr", omp().Associate(uint64(host), uint64(onDevice), uint64(size), int(number)))
}

//export zeo_omp_disassociate
func zeo_omp_disassociate(host C.uint64_t, number C.int) C.int {
	defer ompRecover()
	return ompStatus("omp_target_disassociate_ptr", omp().Disassociate(uint64(host), int(number)))
}

//export zeo_omp_fill
func zeo_omp_fill(address C.uint64_t, value C.uint8_t, size C.size_t, number C.int) {
	defer ompRecover()
	ompStatus("omp_target_memset", omp().Fill(uint64(address), byte(value), uint64(size), int(number)))
}

//export zeo_omp_copy
func zeo_omp_copy(dst, src *C.zeo_omp_array, elementSize C.size_t, dimensions C.int, volume *C.size_t) C.int {
	defer ompRecover()
	list := func(first *C.size_t) []uint64 { return unsafe.Slice((*uint64)(unsafe.Pointer(first)), dimensions) }
	array := func(a *C.zeo_omp_array) omptarget.Array {
		return omptarget.Array{Address: uint64(a.address), Device: int(a.device), Offsets: list(a.offsets), Extent: list(a.extent)}
	}
	return ompStatus("omp_target_memcpy", omp().Copy(array(dst), array(src), uint64(elementSize), list(volume)))
}

//export zeo_omp_new_interop
func zeo_omp_new_interop(where unsafe.Pointer, number, withList C.int, out *C.zeo_omp_interop) C.int {
	defer ompRecover()
	i, err := omp().NewInterop((*omptarget.Location)(where), int(number), withList != 0)
	ompCheck(err)
	if i != nil {
		*out = C.zeo_omp_interop{
			self:    C.uintptr_t(cgo.NewHandle(i)),
			driver:  C.uintptr_t(i.Driver),
			device:  C.uintptr_t(i.Device),
			context: C.uintptr_t(i.Context),
			list:    C.uintptr_t(i.List),
			number:  C.int(i.Number),
			vendor:  C.uint32_t(i.VendorID),
		}
	}
	return ompBool(i != nil)
}

//export zeo_omp_use_interop
func zeo_omp_use_interop(where unsafe.Pointer, self C.uintptr_t, destroy C.int) {
	defer ompRecover()
	handle := cgo.Handle(self)
	i := handle.Value().(*omptarget.Interop)
	at := (*omptarget.Location)(where)
	if destroy == 0 {
		ompCheck(i.Use(at))
		return
	}
	handle.Delete()
	ompCheck(i.Destroy(at))
}
