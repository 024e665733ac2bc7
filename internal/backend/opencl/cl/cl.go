// Package cl is the binding to OpenCL. It opens the ICD loader at run time, so building
// needs neither OpenCL's headers nor its library.
//
//	devices, _ := cl.Devices()
//	context, _ := devices[0].NewContext()
//	program, _ := context.Build(spirv, "")
//	kernel, _ := program.NewKernel("scale")
//
// It adds no policy. As in OpenCL, only a kernel's arguments are not safe for concurrent use.
package cl

/*
#cgo CFLAGS: -Wall -Werror
#cgo LDFLAGS: -ldl
#include "calls.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/staticlink"
)

const loaderName = "libOpenCL.so.1"

// Devices returns every device of every platform, in the loader's order. It looks for them once in a process.
// If there is none, the error says why.
func Devices() ([]*Device, error) { return found() }

var found = sync.OnceValues(func() (devices []*Device, err error) {
	if staticlink.IsStatic() {
		return nil, errors.New("this program is statically linked, and so can't open the OpenCL ICD loader")
	}
	starting(func() { devices, err = discover(loaderName) })
	return devices, err
})

func discover(loader string) ([]*Device, error) {
	var core C.zocl_table
	if message := C.zocl_open(cString(loader), &core); message != nil {
		return nil, fmt.Errorf("no OpenCL ICD loader (%s); install ocl-icd-libopencl1, or your system's package of %s", C.GoString(message), loaderName)
	}
	platforms := list(func(n C.uint32_t, ids *unsafe.Pointer, count *C.uint32_t) C.int32_t {
		return C.zoclGetPlatformIDs(&core, n, ids, count)
	})
	if len(platforms) == 0 {
		return nil, errors.New("the ICD loader finds no OpenCL platform; install a vendor's runtime, or name its .icd file in OCL_ICD_VENDORS")
	}
	var devices []*Device
	var names []string
	for _, platform := range platforms {
		const platformName, allTypes = 0x0902, 0xffffffff
		table := core
		C.zocl_extend(&table, platform)
		name := text(func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
			return C.zoclGetPlatformInfo(&table, platform, platformName, n, out, size)
		})
		names = append(names, name)
		ids := list(func(n C.uint32_t, ids *unsafe.Pointer, count *C.uint32_t) C.int32_t {
			return C.zoclGetDeviceIDs(&table, platform, allTypes, n, ids, count)
		})
		for _, id := range ids {
			devices = append(devices, &Device{Platform: name, table: &table, handle: id})
		}
	}
	if len(devices) == 0 {
		return nil, fmt.Errorf("no OpenCL platform has a device (%s)", strings.Join(names, "; "))
	}
	return devices, nil
}

// list asks for the number of some handles, and then for the handles. A failure gives none.
func list(ask func(n C.uint32_t, ids *unsafe.Pointer, count *C.uint32_t) C.int32_t) []unsafe.Pointer {
	var count C.uint32_t
	if ask(0, nil, &count) != 0 || count == 0 {
		return nil
	}
	ids := make([]unsafe.Pointer, count)
	if ask(count, &ids[0], nil) != 0 {
		return nil
	}
	return ids
}

// query is one of OpenCL's clGet…Info calls, with all but its last three arguments given.
type query func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t

// answer is empty if the runtime doesn't know the query.
func answer(ask query) []byte {
	var size C.size_t
	if ask(0, nil, &size) != 0 || size == 0 {
		return nil
	}
	data := make([]byte, size)
	if ask(size, pointer(data), nil) != 0 {
		return nil
	}
	return data
}

func text(ask query) string { return strings.Trim(string(answer(ask)), "\x00 \n") }

// number reads an integer of up to 64 bits on a little-endian host. It is zero if the runtime doesn't know the query.
func number(ask query) uint64 {
	var value uint64
	if ask(8, unsafe.Pointer(&value), nil) != 0 {
		return 0
	}
	return value
}

func pointer(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

func cString(s string) *C.char { return (*C.char)(pointer(append([]byte(s), 0))) }

var statusNames = map[C.int32_t]string{
	-2: "CL_DEVICE_NOT_AVAILABLE", -3: "CL_COMPILER_NOT_AVAILABLE", -4: "CL_MEM_OBJECT_ALLOCATION_FAILURE",
	-5: "CL_OUT_OF_RESOURCES", -6: "CL_OUT_OF_HOST_MEMORY", -8: "CL_MEM_COPY_OVERLAP", -11: "CL_BUILD_PROGRAM_FAILURE",
	-14: "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", -30: "CL_INVALID_VALUE", -42: "CL_INVALID_BINARY",
	-43: "CL_INVALID_BUILD_OPTIONS", -44: "CL_INVALID_PROGRAM", -45: "CL_INVALID_PROGRAM_EXECUTABLE",
	-46: "CL_INVALID_KERNEL_NAME", -49: "CL_INVALID_ARG_INDEX", -50: "CL_INVALID_ARG_VALUE", -51: "CL_INVALID_ARG_SIZE",
	-52: "CL_INVALID_KERNEL_ARGS", -54: "CL_INVALID_WORK_GROUP_SIZE", -55: "CL_INVALID_WORK_ITEM_SIZE",
	-56: "CL_INVALID_GLOBAL_OFFSET", -59: "CL_INVALID_OPERATION", -61: "CL_INVALID_BUFFER_SIZE", -63: "CL_INVALID_GLOBAL_WORK_SIZE",
}

// check makes an error of a call's status. A lack of memory matches errkind.ErrOutOfResources.
func check(call string, status C.int32_t) error {
	const allocationFailure, outOfResources, outOfHostMemory, badBufferSize = -4, -5, -6, -61
	switch status {
	case 0:
		return nil
	case allocationFailure, outOfResources, outOfHostMemory, badBufferSize:
		return errkind.Errorf(errkind.ErrOutOfResources, "%s: %s", call, statusNames[status])
	}
	if name, known := statusNames[status]; known {
		return fmt.Errorf("%s: %s", call, name)
	}
	return fmt.Errorf("%s: OpenCL error %d", call, status)
}
