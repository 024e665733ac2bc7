package ze

/*
#include <dlfcn.h>
#include "calls.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/staticlink"
)

// ErrStatic is OpenLibrary's error in a program that can't host a loader or a driver.
var ErrStatic = errors.New("a statically linked program can't open a Level Zero loader or driver")

// open loads a shared library for good: drivers don't survive unloading.
func open(path string) (unsafe.Pointer, error) {
	if staticlink.IsStatic() {
		return nil, ErrStatic
	}
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()
	handle := C.dlopen((*C.char)(unsafe.Pointer(cString(path))), C.RTLD_NOW|C.RTLD_LOCAL)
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
	lookup := func(name string) unsafe.Pointer {
		return C.dlsym(handle, (*C.char)(unsafe.Pointer(cString(name))))
	}
	// A driver's dispatch tables are its interface, whatever else it exports. A loader has such tables too.
	isLoader := lookup("zelLoaderGetVersions") != nil
	if !isLoader && lookup("zeGetGlobalProcAddrTable") != nil {
		lookup = func(name string) unsafe.Pointer {
			return C.zo_driver_entry(handle, (*C.char)(unsafe.Pointer(cString(name))))
		}
	}
	if lookup("zeInit") == nil {
		return nil, fmt.Errorf("%s is not a Level Zero driver: it gives no zeInit", path)
	}
	return lookup, nil
}
