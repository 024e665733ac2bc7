// Package cpu is a Level Zero driver whose one device is the host's processor.
// It is linked into the program, and Lookup gives its entry points.
//
// The functions exported to C have the signatures of the Level Zero calls that
// they are named after, and follow the specification's words for each.
package cpu

/*
#cgo CFLAGS: -Wall -Werror
#include <stdlib.h>
#include "table.h"
*/
import "C"

import (
	"unsafe"
)

// Lookup returns the C function for a name such as "zeInit", or nil.
func Lookup(name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.zecpu_lookup(cName)
}

type result = C.ze_result_t

// The results that most calls can give.
const (
	success     result = C.ZE_RESULT_SUCCESS
	nullHandle  result = C.ZE_RESULT_ERROR_INVALID_NULL_HANDLE
	nullPointer result = C.ZE_RESULT_ERROR_INVALID_NULL_POINTER
	badArgument result = C.ZE_RESULT_ERROR_INVALID_ARGUMENT
	unsupported result = C.ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
	inUse       result = C.ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE
)

// explain keeps err for zeDriverGetLastErrorDescription on this thread, and returns code.
func explain(code result, err error) result {
	text := C.CString(err.Error())
	defer C.free(unsafe.Pointer(text))
	C.zecpu_set_last_error(text)
	return code
}

var (
	theDriver = C.ze_driver_handle_t(C.malloc(1))
	theDevice = C.ze_device_handle_t(C.malloc(1))
)

// answer serves a query that is asked once for the count and again for the items.
func answer[T C.ze_driver_handle_t | C.ze_device_handle_t | *C.char](count *C.uint32_t, out *T, items ...T) result {
	switch {
	case count == nil:
		return nullPointer
	case *count == 0 || out == nil:
		*count = C.uint32_t(len(items))
	default:
		*count = C.uint32_t(copy(unsafe.Slice(out, *count), items))
	}
	return success
}

// answerBytes is answer for a string or a binary.
func answerBytes(size *C.size_t, out unsafe.Pointer, data []byte) result {
	switch {
	case size == nil:
		return nullPointer
	case *size == 0 || out == nil:
		*size = C.size_t(len(data))
	default:
		*size = C.size_t(copy(unsafe.Slice((*byte)(out), *size), data))
	}
	return success
}

//export zecpuInit
func zecpuInit(C.ze_init_flags_t) result { return success }

//export zecpuDriverGet
func zecpuDriverGet(count *C.uint32_t, drivers *C.ze_driver_handle_t) result {
	return answer(count, drivers, theDriver)
}

//export zecpuDeviceGet
func zecpuDeviceGet(driver C.ze_driver_handle_t, count *C.uint32_t, devices *C.ze_device_handle_t) result {
	if driver != theDriver {
		return nullHandle
	}
	return answer(count, devices, theDevice)
}
