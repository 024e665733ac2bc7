package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// context owns memory, and is the parent of everything else.
type context struct {
	*driver
	children  atomic.Int32 // modules, lists, queues and event pools
	checked   bool         // its modules are built with checks
	tellsOnce bool         // see zecpuContextReportFaultsOnce
	imports   map[string]unsafe.Pointer
	linking   sync.Mutex
	retired   []*exec.Library // to be closed when linking is unlocked
}

// Settings are what Level Zero has no way to tell the driver.
type Settings struct {
	// Imports are C functions for kernels to call. A nil one is weak, and absent.
	Imports map[string]unsafe.Pointer
}

// Configure sets up a context that has no module and no memory yet.
func Configure(handle uintptr, s Settings) {
	c := contexts.get(asHandle(handle))
	c.imports = s.Imports
}

// zecpuContextEnableChecks is our extension, for a context that has no module and no memory yet.
//
//export zecpuContextEnableChecks
func zecpuContextEnableChecks(handle C.ze_context_handle_t) result {
	c := contexts.get(unsafe.Pointer(handle))
	if c == nil {
		return nullHandle
	}
	if c.children.Load() > 0 || len(regionsOf(c, func(*region) bool { return true })) > 0 {
		return explain(inUse, errors.New("checks must be enabled before a context is used"))
	}
	c.checked = true
	return success
}

// contextOn returns nil unless both handles are live and belong together.
func contextOn(handle C.ze_context_handle_t, device C.ze_device_handle_t) *context {
	if c := contexts.get(unsafe.Pointer(handle)); c != nil && c.device == device {
		return c
	}
	return nil
}

//export zecpuContextCreate
func zecpuContextCreate(handle C.ze_driver_handle_t, desc *C.ze_context_desc_t, out *C.ze_context_handle_t) result {
	d := driverOf(handle)
	if code := checkQuery(d, desc != nil && out != nil); code != success {
		return code
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	*out = C.ze_context_handle_t(contexts.add(&context{driver: d, checked: settings.Current().Check}))
	return success
}

//export zecpuContextCreateEx
func zecpuContextCreateEx(handle C.ze_driver_handle_t, desc *C.ze_context_desc_t, count C.uint32_t, devices *C.ze_device_handle_t, out *C.ze_context_handle_t) result {
	if devices == nil && count > 0 {
		return badSize
	}
	return zecpuContextCreate(handle, desc, out)
}

//export zecpuContextDestroy
func zecpuContextDestroy(handle C.ze_context_handle_t) result {
	if c := contexts.get(unsafe.Pointer(handle)); c != nil && c.strict && c.children.Load() > 0 {
		return explain(inUse, fmt.Errorf("the context still has %d modules, lists, queues or event pools", c.children.Load()))
	}
	c := contexts.remove(unsafe.Pointer(handle))
	if c == nil {
		return nullHandle
	}
	var err error
	for _, r := range regionsOf(c, func(r *region) bool { return r.block != nil }) {
		if c.checked { // the call has no way to say so, and most programs ignore its result
			fmt.Fprintf(os.Stderr, "zeoffload: %d bytes at %#x were still allocated when their context was destroyed\n", len(r.bytes), r.base())
		}
		err = errors.Join(err, r.remove())
	}
	return released(err)
}

func released(err error) result {
	if err != nil {
		return explain(C.ZE_RESULT_ERROR_UNKNOWN, err)
	}
	return success
}

//export zecpuContextGetStatus
func zecpuContextGetStatus(handle C.ze_context_handle_t) result {
	return contexts.valid(unsafe.Pointer(handle))
}

// The host and the device share their caches, so there is nothing to flush.
//
//export zecpuContextSystemBarrier
func zecpuContextSystemBarrier(handle C.ze_context_handle_t, device C.ze_device_handle_t) result {
	if contextOn(handle, device) == nil {
		return nullHandle
	}
	return success
}

func setResident(c *context, pointer unsafe.Pointer, resident bool) result {
	switch {
	case c == nil:
		return nullHandle
	case pointer == nil:
		return nullPointer
	}
	if r := regionAt(uintptr(pointer)); r != nil {
		r.resident.Store(resident)
	}
	return success
}

//export zecpuContextMakeMemoryResident
func zecpuContextMakeMemoryResident(handle C.ze_context_handle_t, device C.ze_device_handle_t, pointer unsafe.Pointer, _ C.size_t) result {
	return setResident(contextOn(handle, device), pointer, true)
}

//export zecpuContextEvictMemory
func zecpuContextEvictMemory(handle C.ze_context_handle_t, device C.ze_device_handle_t, pointer unsafe.Pointer, _ C.size_t) result {
	return setResident(contextOn(handle, device), pointer, false)
}
