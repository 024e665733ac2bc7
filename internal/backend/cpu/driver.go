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
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/settings"
)

func entry(name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.zecpu_lookup(cName)
}

// variant is Lookup for a driver that differs in what zeDriverGet gives.
func variant(name, suffix string) unsafe.Pointer {
	if name == "zeDriverGet" {
		name += suffix
	}
	return entry(name)
}

// Lookup returns the C function for a name such as "zeInit", or nil.
func Lookup(name string) unsafe.Pointer { return entry(name) }

// LookupStrict is Lookup for the driver in strict mode, whatever the environment says.
func LookupStrict(name string) unsafe.Pointer { return variant(name, "Strict") }

// zeoffloadDriverLookup is Lookup for libze_cpu.so, which finds it by this name.
//
//export zeoffloadDriverLookup
func zeoffloadDriverLookup(name *C.char) unsafe.Pointer { return variant(C.GoString(name), "Loaded") }

type result = C.ze_result_t

// The results that most calls can give.
const (
	success     result = C.ZE_RESULT_SUCCESS
	nullHandle  result = C.ZE_RESULT_ERROR_INVALID_NULL_HANDLE
	nullPointer result = C.ZE_RESULT_ERROR_INVALID_NULL_POINTER
	badArgument result = C.ZE_RESULT_ERROR_INVALID_ARGUMENT
	badSize     result = C.ZE_RESULT_ERROR_INVALID_SIZE
	badEnum     result = C.ZE_RESULT_ERROR_INVALID_ENUMERATION
	badEvent    result = C.ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT
	notReady    result = C.ZE_RESULT_NOT_READY
	unsupported result = C.ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
	unlinked    result = C.ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED
	inUse       result = C.ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE
)

// explain keeps err for zeDriverGetLastErrorDescription on this thread, and returns code.
func explain(code result, err error) result {
	text := C.CString(err.Error())
	defer C.free(unsafe.Pointer(text))
	C.zecpu_set_last_error(text)
	return code
}

// driver is one personality of the driver, with its one device.
type driver struct {
	handle C.ze_driver_handle_t
	device C.ze_device_handle_t
	strict bool
	loaded bool // by a loader, and so one of the system's drivers
}

var drivers = func() (all []*driver) {
	for i := range 4 {
		all = append(all, &driver{C.ze_driver_handle_t(C.malloc(1)), C.ze_device_handle_t(C.malloc(1)), i&1 != 0, i&2 != 0})
	}
	return all
}()

func findDriver(match func(*driver) bool) *driver {
	if i := slices.IndexFunc(drivers, match); i >= 0 {
		return drivers[i]
	}
	return nil
}

func driverOf(handle C.ze_driver_handle_t) *driver {
	return findDriver(func(d *driver) bool { return d.handle == handle })
}

func driverOfDevice(device C.ze_device_handle_t) *driver {
	return findDriver(func(d *driver) bool { return d.device == device })
}

type item interface {
	C.ze_driver_handle_t | C.ze_device_handle_t | *C.char | C.ze_driver_extension_properties_t
}

// answer serves a query that is asked once for the count and again for the items.
func answer[T item](count *C.uint32_t, out *T, items ...T) result {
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

// A request for GPUs only is accepted, as standing in for one is the driver's purpose.
//
//export zecpuInit
func zecpuInit(flags C.ze_init_flags_t) result {
	if flags == C.ZE_INIT_FLAG_VPU_ONLY {
		return C.ZE_RESULT_ERROR_UNINITIALIZED
	}
	return checkSettings()
}

var complain sync.Once // a loader may initialise a driver several times

// checkSettings prints the reason too, as a program has no driver yet to ask for it.
func checkSettings() result {
	_, err := settings.Read()
	if err == nil {
		return success
	}
	complain.Do(func() { fmt.Fprintf(os.Stderr, "zeoffload: %v\n", err) })
	return explain(C.ZE_RESULT_ERROR_UNINITIALIZED, err)
}

//export zecpuInitDrivers
func zecpuInitDrivers(count *C.uint32_t, out *C.ze_driver_handle_t, desc *C.zecpu_init_desc) result {
	const gpu = 1
	switch {
	case desc == nil:
		return nullPointer
	case desc.flags&gpu == 0:
		return answer(count, out)
	}
	if code := checkSettings(); code != success {
		return code
	}
	return zecpuDriverGetLoaded(count, out)
}

func answerDriver(count *C.uint32_t, out *C.ze_driver_handle_t, strict, loaded bool) result {
	return answer(count, out, findDriver(func(d *driver) bool { return d.strict == strict && d.loaded == loaded }).handle)
}

//export zecpuDriverGet
func zecpuDriverGet(count *C.uint32_t, out *C.ze_driver_handle_t) result {
	return answerDriver(count, out, settings.Current().Strict, false)
}

//export zecpuDriverGetStrict
func zecpuDriverGetStrict(count *C.uint32_t, out *C.ze_driver_handle_t) result {
	return answerDriver(count, out, true, false)
}

//export zecpuDriverGetLoaded
func zecpuDriverGetLoaded(count *C.uint32_t, out *C.ze_driver_handle_t) result {
	return answerDriver(count, out, settings.Current().Strict, true)
}

// masked reports whether ZE_AFFINITY_MASK hides device 0, which is its own only sub-device.
func masked() bool {
	mask := os.Getenv("ZE_AFFINITY_MASK")
	return mask != "" && !slices.ContainsFunc(strings.Split(mask, ","), func(entry string) bool {
		entry = strings.TrimSpace(entry)
		return entry == "0" || entry == "0.0"
	})
}

//export zecpuDeviceGet
func zecpuDeviceGet(handle C.ze_driver_handle_t, count *C.uint32_t, devices *C.ze_device_handle_t) result {
	switch d := driverOf(handle); {
	case d == nil:
		return nullHandle
	case d.loaded && masked():
		return answer(count, devices)
	default:
		return answer(count, devices, d.device)
	}
}

//export zecpuDeviceGetSubDevices
func zecpuDeviceGetSubDevices(device C.ze_device_handle_t, count *C.uint32_t, devices *C.ze_device_handle_t) result {
	if driverOfDevice(device) == nil {
		return nullHandle
	}
	return answer(count, devices)
}

// store answers a query for one value.
func store[T C.uint32_t | C.uint8_t | C.ze_api_version_t | C.ze_device_handle_t | C.ze_context_handle_t](out *T, value T) result {
	if out == nil {
		return nullPointer
	}
	*out = value
	return success
}
