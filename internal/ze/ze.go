// Package ze is the cgo binding to Level Zero. It calls through a table of
// function pointers, so that the system's loader and a driver linked into the
// program look the same. It has no policy.
package ze

/*
#cgo CFLAGS: -Wall -Werror
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "calls.h"
#include "driver.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/staticlink"
)

// Lookup returns the C function for a name such as "zeInit", or nil.
type Lookup func(name string) unsafe.Pointer

// ErrStatic is OpenLibrary's error in a program that can't host a loader or a driver.
var ErrStatic = errors.New("a statically linked program can't open a Level Zero loader or driver")

// open loads a shared library for good: drivers don't survive unloading.
func open(path string) (unsafe.Pointer, error) {
	if staticlink.IsStatic() {
		return nil, ErrStatic
	}
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()
	handle := C.dlopen(cString(path), C.RTLD_NOW|C.RTLD_LOCAL)
	if handle == nil {
		return nil, errors.New(C.GoString(C.dlerror()))
	}
	return handle, nil
}

// OpenLibrary opens a loader, or a driver without one.
func OpenLibrary(path string) (Lookup, error) {
	handle, err := open(path)
	if err != nil {
		return nil, err
	}
	// Only a loader has this call. A driver's tables are its interface, whatever else it exports.
	lookup := func(name string) unsafe.Pointer { return C.dlsym(handle, cString(name)) }
	if lookup("zelLoaderGetVersions") == nil && lookup("zeGetGlobalProcAddrTable") != nil {
		lookup = func(name string) unsafe.Pointer { return C.zo_driver_entry(handle, cString(name)) }
	}
	if lookup("zeInit") == nil {
		return nil, fmt.Errorf("%s is not a Level Zero driver: it gives no zeInit", path)
	}
	return lookup, nil
}

// cString returns s in Go's memory, for the length of one call.
func cString(s string) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.SliceData(append([]byte(s), 0))))
}

// API is one table of calls. A call that it lacks answers "unsupported".
type API struct{ t *C.zo_table }

// Bind looks up every call.
func Bind(lookup Lookup) API {
	const count = C.sizeof_zo_table / unsafe.Sizeof(uintptr(0))
	fields := new([count]uintptr) // C's addresses, which Go's pointer checks needn't scan on each call
	for i, name := range unsafe.Slice(C.zo_names(), count) {
		fields[i] = uintptr(lookup(C.GoString(name)))
	}
	return API{(*C.zo_table)(unsafe.Pointer(fields))}
}

// Init starts the drivers. After a failure no other call is safe: the loaders crash.
func (a API) Init() error {
	defer watchFaultHandler().adapt()
	return check("zeInit", C.zoInit(a.t, C.ZE_INIT_FLAG_GPU_ONLY))
}

type item interface {
	C.ze_driver_handle_t | C.ze_device_handle_t | C.ze_command_queue_group_properties_t | *C.char |
		C.ze_device_memory_properties_t | C.ze_driver_extension_properties_t
}

// enumerate makes a query that is asked once for the count and again for the
// items, each of which starts as blank.
func enumerate[T item](name string, blank T, query func(*C.uint32_t, *T) C.ze_result_t) ([]T, error) {
	var count C.uint32_t
	if err := check(name, query(&count, nil)); err != nil || count == 0 {
		return nil, err
	}
	items := make([]T, count)
	for i := range items {
		items[i] = blank
	}
	err := check(name, query(&count, &items[0]))
	return items[:min(int(count), len(items))], err
}

// fetch is enumerate for bytes.
func fetch(name string, query func(*C.size_t, unsafe.Pointer) C.ze_result_t) ([]byte, error) {
	var size C.size_t
	if err := check(name, query(&size, nil)); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	err := check(name, query(&size, unsafe.Pointer(&data[0])))
	return data[:min(int(size), len(data))], err
}
