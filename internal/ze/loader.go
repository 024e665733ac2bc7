package ze

// This file works round faults of Level Zero's loaders.
//
//   - A loader with several drivers wraps their handles in its own. It leaves the log of a failed
//     build unwrapped, and then crashes on it. Before release 1.14 it also crashes on any zeModuleDynamicLink.
//   - The validation layer's check of handles' lifetimes takes a new immediate list to be closed.
//     It knows no log of a link, or of a failed build.

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// bypass is the way to call a driver without its loader.
type bypass struct {
	own        *Table // the calls that the driver gives out by name; ours gives all, and others few or none
	wraps      bool   // the loader wraps the driver's handles
	cannotLink bool   // and crashes in zeModuleDynamicLink
}

var checksLifetimes = sync.OnceValue(func() bool { return os.Getenv("ZE_ENABLE_HANDLE_LIFETIME") != "" })

// The kinds of handle, as in ze_loader.h, which older releases wrote for C++ alone.
const (
	driverKind  = 0
	contextKind = 2
	listKind    = 4
	moduleKind  = 9
	logKind     = 10
)

func (t *Table) isLoader() bool { return t.zelLoaderTranslateHandle != 0 }

// isOldLoader reports whether it is a loader from before release 1.14, which brought zeDeviceGetRootDevice.
func (t *Table) isOldLoader() bool { return t.isLoader() && t.zeDeviceGetRootDevice == 0 }

// unwrap returns the driver's own handle for one of a loader's.
func unwrap[H ~uintptr](t *Table, kind uint32, handle H) H {
	var own uintptr
	if t.LoaderTranslateHandle(kind, uintptr(handle), &own) != spec.ResultSuccess {
		return handle
	}
	return H(own)
}

// forDriver returns what the devices of one driver share.
func (a API) forDriver(driver spec.DriverHandle) Device {
	d := Device{t: a.t, driver: driver, describer: driver, linked: a.linked}
	d.bypass.own = NewTable(func(name string) (function unsafe.Pointer) {
		// Without a loader, only our extensions aren't in the table already.
		if !a.t.isLoader() && !strings.HasPrefix(name, "zeoffload") {
			return nil
		}
		if a.t.DriverGetExtensionFunctionAddress(driver, name, &function) != spec.ResultSuccess {
			return nil
		}
		return function
	})
	if !a.t.isLoader() {
		return d
	}
	unwrapped := unwrap(a.t, driverKind, driver)
	d.bypass.wraps = unwrapped != driver
	d.bypass.cannotLink = d.bypass.wraps && a.t.isOldLoader()
	if a.t.zeDriverGetLastErrorDescription == 0 { // an older loader doesn't know it
		d.t = onHeap(new(*a.t))
		d.t.zeDriverGetLastErrorDescription = d.bypass.own.zeDriverGetLastErrorDescription
		d.describer = unwrapped
	}
	return d
}

// takeLog reads a log, if there is one, and destroys it. A log that can't be read doesn't fail the build.
func (b *bypass) takeLog(t *Table, log spec.ModuleBuildLogHandle, ofFailedBuild bool) string {
	if log == 0 {
		return ""
	}
	const unknownHandle = spec.ResultErrorInvalidNullHandle
	canBypass := b.own.zeModuleBuildLogGetString != 0
	if b.wraps && ofFailedBuild {
		if !canBypass {
			return "the loader can't give the log while it has several drivers; name only this one in ZE_ENABLE_ALT_DRIVERS"
		}
		if text, err := readLog(b.own, log); !errors.Is(err, unknownHandle) { // else this loader has wrapped it after all
			return text
		}
	}
	text, err := readLog(t, log)
	if errors.Is(err, unknownHandle) && canBypass {
		text, err = readLog(b.own, unwrap(t, logKind, log))
	}
	if text == "" && err != nil {
		return "the log could not be read: " + err.Error()
	}
	return text
}

// forLink returns the table to link through, and changes the handles to the form that it takes.
func (b *bypass) forLink(t *Table, handles []spec.ModuleHandle) (*Table, error) {
	switch {
	case !b.cannotLink:
		return t, nil
	case b.own.zeModuleDynamicLink == 0:
		const remedy = "name only this one in ZE_ENABLE_ALT_DRIVERS"
		return nil, fmt.Errorf("a loader before 1.14 can't link while it has several drivers; %s (%w)", remedy, spec.ResultErrorUnsupportedFeature)
	}
	for i, h := range handles {
		handles[i] = unwrap(t, moduleKind, h)
	}
	return b.own, nil
}
