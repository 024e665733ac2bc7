package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"
)

// The loaders have faults, which this file goes round.
//
// One that has several drivers wraps their handles in its own. It leaves the log
// of a failed build unwrapped, and then crashes on it; and before 1.14 it crashes
// on any zeModuleDynamicLink. The validation layer's check of handles' lifetimes
// takes a new immediate list to be closed, and knows no log of a link or of a
// failed build.

// bypass is the way past a loader. Its zero value is for a driver that has none.
type bypass struct {
	own    *C.zo_table // the driver's entry points, if it gives them out by name as the CPU driver does
	wraps  bool
	noLink bool
}

var checksLifetimes = sync.OnceValue(func() bool { return os.Getenv("ZE_ENABLE_HANDLE_LIFETIME") != "" })

// The kinds of handle, as in ze_loader.h, which older releases wrote for C++ alone.
const (
	driverHandle  = 0
	contextHandle = 2
	listHandle    = 4
	moduleHandle  = 9
	logHandle     = 10
)

// unwrap returns the driver's own handle.
func unwrap(t *C.zo_table, kind C.int, handle unsafe.Pointer) unsafe.Pointer {
	return C.zo_unwrap(t, kind, handle)
}

func (d *Device) extension(name string) unsafe.Pointer {
	var function unsafe.Pointer
	if C.zoDriverGetExtensionFunctionAddress(d.t, d.driver, cString(name), &function) != C.ZE_RESULT_SUCCESS {
		return nil
	}
	return function
}

// forDriver returns what the devices of one driver share.
func (a API) forDriver(driver C.ze_driver_handle_t) Device {
	d := Device{t: a.t, driver: driver, describer: driver}
	if a.t.lLoaderTranslateHandle == nil {
		return d
	}
	own, handle := Bind(d.extension).t, C.ze_driver_handle_t(unwrap(a.t, driverHandle, unsafe.Pointer(driver)))
	d.bypass = bypass{own, handle != driver, handle != driver && a.t.DeviceGetRootDevice == nil} // a call that came with 1.14
	if a.t.DriverGetLastErrorDescription == nil {                                                // an older loader doesn't know it
		d.t, d.describer = a.clone(), handle
		d.t.DriverGetLastErrorDescription = own.DriverGetLastErrorDescription
	}
	return d
}

func (a API) clone() *C.zo_table {
	t := Bind(func(string) unsafe.Pointer { return nil }).t
	*t = *a.t
	return t
}

// takeLog reads a log, if there is one, and destroys it. A build is none the worse for lacking one.
func (b *bypass) takeLog(t *C.zo_table, log C.ze_module_build_log_handle_t, ofFailedBuild bool) string {
	if log == nil {
		return ""
	}
	const unknown = Result(C.ZE_RESULT_ERROR_INVALID_NULL_HANDLE)
	direct := b.own != nil && b.own.ModuleBuildLogGetString != nil
	if b.wraps && ofFailedBuild {
		if !direct {
			return "the loader can't give the log while it has several drivers; name only this one in ZE_ENABLE_ALT_DRIVERS"
		}
		if text, err := readLog(b.own, log); !errors.Is(err, unknown) { // else this loader has wrapped it after all
			return text
		}
	}
	text, err := readLog(t, log)
	if errors.Is(err, unknown) && direct {
		text, err = readLog(b.own, C.ze_module_build_log_handle_t(unwrap(t, logHandle, unsafe.Pointer(log))))
	}
	if text == "" && err != nil {
		return "the log could not be read: " + err.Error()
	}
	return text
}

// link returns the table to link through, and gives the handles the form that it takes.
func (b *bypass) link(t *C.zo_table, handles []C.ze_module_handle_t) (*C.zo_table, error) {
	switch {
	case !b.noLink:
		return t, nil
	case b.own.ModuleDynamicLink == nil:
		return nil, fmt.Errorf("a loader before 1.14 can't link while it has several drivers; name only this one in ZE_ENABLE_ALT_DRIVERS (%w)", Unsupported)
	}
	for i, h := range handles {
		handles[i] = C.ze_module_handle_t(unwrap(t, moduleHandle, unsafe.Pointer(h)))
	}
	return b.own, nil
}
