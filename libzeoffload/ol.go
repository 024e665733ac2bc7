package libzeoffload

/*
#include <stdlib.h>
#include "ol_calls.h"
*/
import "C"

import (
	"fmt"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/offload/guest"
	ol "github.com/zeoffload/zeoffload/internal/offload/liboffload"
	"github.com/zeoffload/zeoffload/plugin"
)

type (
	word     = C.zeo_word
	olResult = *C.zeo_ol_error
)

var olLibrary = ol.Library{
	LoaderLock: guest.HoldLoader,
	Open:       func() (*plugin.Plugin, error) { return openWith(plugin.Open, newExtensions()) },
}

// olErrors holds every error that has been returned to C. The API has no call to free one, so they
// last for ever. To bound the memory, equal errors share one object, and past a limit new ones lose their details.
var olErrors struct {
	sync.Mutex
	known map[olError]olResult
}

type olError struct {
	code    ol.Code
	details string
}

// olResultOf returns the C object for an error.
func olResultOf(e olError) olResult {
	const limit = 10_000
	olErrors.Lock()
	defer olErrors.Unlock()
	if olErrors.known == nil {
		olErrors.known = map[olError]olResult{}
	}
	if olErrors.known[e] == nil && len(olErrors.known) >= limit {
		e.details = "the details are left out, after too many different errors"
	}
	if olErrors.known[e] == nil {
		result := olResult(C.malloc(C.sizeof_zeo_ol_error))
		result.code = C.uint32_t(e.code)
		result.details = C.CString(e.details)
		olErrors.known[e] = result
	}
	return olErrors.known[e]
}

// olGuard runs a call, and turns its error or its panic into a C result.
func olGuard(call func() error) (result olResult) {
	defer func() {
		if cause := recover(); cause != nil {
			result = olResultOf(olError{ol.Unknown, fmt.Sprint(cause)})
		}
	}()
	previous := debug.SetPanicOnFault(true) // so that a wild pointer from the program is an error too
	defer debug.SetPanicOnFault(previous)
	if err := call(); err != nil {
		return olResultOf(olError{ol.CodeOf(err), err.Error()})
	}
	return nil
}

// olCall is olGuard for a call that needs olInit to have been called.
func olCall(call func(*ol.Session) error) olResult {
	return olGuard(func() error {
		s, err := olLibrary.Session()
		if err != nil {
			return err
		}
		return call(s)
	})
}

//export zeo_olInit
func zeo_olInit() olResult { return olGuard(olLibrary.Init) }

//export zeo_olShutDown
func zeo_olShutDown() olResult { return olGuard(olLibrary.ShutDown) }

//export zeo_olIterateDevices
func zeo_olIterateDevices(visit unsafe.Pointer, data word) olResult {
	var each func(ol.Handle) bool
	if visit != nil {
		each = func(h ol.Handle) bool { return bool(C.zeo_ol_visit(visit, word(h), data)) }
	}
	return olCall(func(s *ol.Session) error { return s.IterateDevices(each) })
}

//export zeo_olLaunchHostFunction
func zeo_olLaunchHostFunction(queue word, function unsafe.Pointer, data word) olResult {
	var call func()
	if function != nil {
		call = func() { C.zeo_ol_call(function, data) }
	}
	return olCall(func(s *ol.Session) error { return s.LaunchHostFunction(ol.Handle(queue), call) })
}

//export zeo_olMemAlloc
func zeo_olMemAlloc(device word, kind C.uint32_t, size word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.MemAlloc(ol.Handle(device), uint32(kind), uint64(size), (*uint64)(out))
	})
}

//export zeo_olMemFree
func zeo_olMemFree(address word) olResult {
	return olCall(func(s *ol.Session) error { return s.MemFree(uint64(address)) })
}

//export zeo_olMemcpy
func zeo_olMemcpy(queue, dst, dstDevice, src, srcDevice, size word) olResult {
	return olCall(func(s *ol.Session) error {
		return s.Memcpy(ol.Handle(queue), uint64(dst), ol.Handle(dstDevice), uint64(src), ol.Handle(srcDevice), uint64(size))
	})
}

//export zeo_olMemFill
func zeo_olMemFill(queue, address, patternSize word, pattern unsafe.Pointer, size word) olResult {
	return olCall(func(s *ol.Session) error {
		return s.MemFill(ol.Handle(queue), uint64(address), uint64(patternSize), (*byte)(pattern), uint64(size))
	})
}

//export zeo_olMemRegister
func zeo_olMemRegister(device, address, size word, _ C.uint32_t, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.MemRegister(ol.Handle(device), uint64(address), uint64(size), (*uint64)(out))
	})
}

//export zeo_olMemUnregister
func zeo_olMemUnregister(device, address word) olResult {
	return olCall(func(s *ol.Session) error { return s.MemUnregister(ol.Handle(device), uint64(address)) })
}

//export zeo_olCreateQueue
func zeo_olCreateQueue(device word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error { return s.CreateQueue(ol.Handle(device), (*ol.Handle)(out)) })
}

//export zeo_olDestroyQueue
func zeo_olDestroyQueue(queue word) olResult {
	return olCall(func(s *ol.Session) error { return s.DestroyQueue(ol.Handle(queue)) })
}

//export zeo_olSyncQueue
func zeo_olSyncQueue(queue word) olResult {
	return olCall(func(s *ol.Session) error { return s.SyncQueue(ol.Handle(queue)) })
}

//export zeo_olWaitEvents
func zeo_olWaitEvents(queue word, events unsafe.Pointer, count word) olResult {
	return olCall(func(s *ol.Session) error { return s.WaitEvents(ol.Handle(queue), (*ol.Handle)(events), uint64(count)) })
}

//export zeo_olCreateEvent
func zeo_olCreateEvent(queue word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error { return s.CreateEvent(ol.Handle(queue), (*ol.Handle)(out)) })
}

//export zeo_olDestroyEvent
func zeo_olDestroyEvent(event word) olResult {
	return olCall(func(s *ol.Session) error { return s.DestroyEvent(ol.Handle(event)) })
}

//export zeo_olSyncEvent
func zeo_olSyncEvent(event word) olResult {
	return olCall(func(s *ol.Session) error { return s.SyncEvent(ol.Handle(event)) })
}

//export zeo_olCreateProgram
func zeo_olCreateProgram(device word, data unsafe.Pointer, size word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.CreateProgram(ol.Handle(device), (*byte)(data), uint64(size), (*ol.Handle)(out))
	})
}

//export zeo_olDestroyProgram
func zeo_olDestroyProgram(program word) olResult {
	return olCall(func(s *ol.Session) error { return s.DestroyProgram(ol.Handle(program)) })
}

//export zeo_olIsValidBinary
func zeo_olIsValidBinary(device word, data unsafe.Pointer, size word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.IsValidBinary(ol.Handle(device), (*byte)(data), uint64(size), (*bool)(out))
	})
}

//export zeo_olGetSymbol
func zeo_olGetSymbol(program word, name unsafe.Pointer, kind C.uint32_t, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.GetSymbol(ol.Handle(program), (*byte)(name), uint32(kind), (*ol.Handle)(out))
	})
}

//export zeo_olCalculateOptimalOccupancy
func zeo_olCalculateOptimalOccupancy(device, kernel, shared word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.CalculateOptimalOccupancy(ol.Handle(device), ol.Handle(kernel), uint64(shared), (*uint64)(out))
	})
}

//export zeo_olLaunchKernel
func zeo_olLaunchKernel(queue, device, kernel word, args unsafe.Pointer, size word, shape unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.LaunchKernel(ol.Handle(queue), ol.Handle(device), ol.Handle(kernel), (*byte)(args), uint64(size), (*ol.LaunchSize)(shape))
	})
}
