package capi

// The calls that need C for more than their entry: to call the program's function, or to allocate for it.

/*
#include <stdint.h>
#include <stdlib.h>

static void zedriver_call(uintptr_t function, uintptr_t argument) { ((void (*)(void *))function)((void *)argument); }
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func serveCommandListAppendHostFunction(list *core.CommandList, function spec.HostFunctionCallback, argument, next uintptr,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	if function == 0 {
		return spec.ResultErrorInvalidNullPointer
	}
	call := func() { C.zedriver_call(C.uintptr_t(function), C.uintptr_t(argument)) }
	return list.AppendHostFunction(call, next, signal, waits)
}

// serveKernelGetSourceAttributes allocates the string if the program gives a pointer to null. The specification
// has the program allocate it, but Intel's driver does this, and programs rely on it.
func serveKernelGetSourceAttributes(kernel *core.Kernel, size *uint32, out **byte) error {
	text := kernel.SourceAttributes()
	needed := uint32(len(text) + 1)
	switch {
	case out == nil:
	case *out == nil:
		*out = (*byte)(unsafe.Pointer(C.CString(text)))
	case *size < needed:
		return core.Because(spec.ResultErrorInvalidSize, fmt.Errorf("the attributes need %d bytes", needed))
	default:
		copy(unsafe.Slice(*out, needed), text+"\x00")
	}
	*size = needed
	return nil
}
