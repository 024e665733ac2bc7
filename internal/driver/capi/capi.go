// Package capi gives zeoffload's driver the C functions of Level Zero, and puts its core together with the back ends.
//
// The functions are generated from internal/ze/table. Each checks its arguments and calls a method of
// package core. A Go program gets them from Lookup, and a loader gets the same ones from libze_cpu.so:
//
//	adapters, err := device.Discover(capi.Lookup)
package capi

/*
#cgo CFLAGS: -Wall -Werror
#include <stdlib.h>
#include "capi.h"
*/
import "C"

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Lookup returns the C function for a name such as "zeInit", or nil.
func Lookup(name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.zedriver_find(cName)
}

// zeoffloadDriverLookup is Lookup for libze_cpu.so, which finds it by this name.
//
//export zeoffloadDriverLookup
func zeoffloadDriverLookup(name *C.char) unsafe.Pointer { return C.zedriver_find(name) }

// finish turns a call's error into its result. It runs on the
// caller's thread, which is where the description has to be kept.
func finish(err error) uint32 {
	if err == nil {
		return uint32(spec.ResultSuccess)
	}
	return fail(err)
}

func fail(err error) uint32 {
	result, description := explain(err)
	if result != spec.ResultNotReady { // which is no error, and which a client may poll for
		text := C.CString(description)
		defer C.free(unsafe.Pointer(text))
		C.zedriver_set_last_error(text)
	}
	return uint32(result)
}

// serveDriverGetLastErrorDescription takes a null driver too, so that a client can learn why it got none.
func serveDriverGetLastErrorDescription(_ spec.DriverHandle, text **byte) error {
	*(*uintptr)(unsafe.Pointer(text)) = uintptr(unsafe.Pointer(C.zedriver_last_error()))
	return nil
}

// serveDriverGetExtensionFunctionAddress gives out every call, so that a client can reach one that its loader lacks.
func serveDriverGetExtensionFunctionAddress(_ *core.Driver, name string, function *unsafe.Pointer) error {
	address := uintptr(Lookup(name))
	*(*uintptr)(unsafe.Pointer(function)) = address
	if address == 0 {
		return spec.ResultErrorInvalidArgument
	}
	return nil
}
