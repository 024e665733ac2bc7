package capi

// The drivers of a client that asks for none in particular, as a loader does.

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/support/journal"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Extras is what a vendor's libzeoffload.so adds to the system's drivers.
type Extras struct {
	Backends []spec.ZeoffloadBackend   // from Add
	Imports  map[string]unsafe.Pointer // for the CPU device
	// Rewrite is core.Options.Rewrite, for one of a back end's devices. It may be nil.
	Rewrite func(which spec.ZeoffloadBackend, index int, code []byte) (_ []byte, options string, _ error)
}

// options returns those of the system's driver for one of a back end's devices.
func (e Extras) options(which spec.ZeoffloadBackend, index int, strict bool) core.Options {
	options := core.Options{Strict: strict, System: true}
	if which == spec.ZeoffloadBackendCpu {
		options.Imports = e.Imports
	}
	if e.Rewrite != nil {
		options.Rewrite = func(code []byte) ([]byte, string, error) { return e.Rewrite(which, index, code) }
	}
	return options
}

var extras = func() (Extras, error) { return Extras{}, nil }

// SetExtras must be called before any client calls the driver. find is called once, when a client first needs the system's drivers.
func SetExtras(find func() (Extras, error)) { extras = sync.OnceValues(find) }

// printOnce is needed as a loader may initialise a driver several times.
var printOnce sync.Once

// systemDrivers returns the drivers that the environment chooses.
// It prints an error too, as a loader would drop the driver without a word.
func systemDrivers() ([]spec.DriverHandle, error) {
	drivers, err := chooseSystemDrivers()
	if err != nil {
		printOnce.Do(func() {
			fmt.Fprintf(os.Stderr, "zeoffload: %v\n", err)
			journal.Note(journal.NoStart, err.Error())
		})
		return nil, core.Because(spec.ResultErrorUninitialized, err)
	}
	return drivers, nil
}

func chooseSystemDrivers() ([]spec.DriverHandle, error) {
	values, err := settings.Read()
	if err != nil {
		return nil, err
	}
	if err := checkLoader(); err != nil {
		return nil, err
	}
	added, err := extras()
	if err != nil {
		return nil, err
	}
	if index, isOpenCL := settings.OpenCLIndex(values.Device); isOpenCL {
		return openCLDriver(index, added.options(spec.ZeoffloadBackendOpencl, index, values.Strict))
	}
	cpu, err := driversOf(spec.ZeoffloadBackendCpu, added.options(spec.ZeoffloadBackendCpu, 0, values.Strict))
	if err != nil {
		return nil, err
	}
	if values.Device == "cpu" || values.Check { // no other device has checks
		return cpu, nil
	}
	var drivers []spec.DriverHandle
	for _, which := range added.Backends {
		found, err := driversOf(which, added.options(which, 0, false))
		if err != nil {
			return nil, err
		}
		drivers = append(drivers, found...)
	}
	return append(drivers, cpu...), nil
}

func openCLDriver(index int, options core.Options) ([]spec.DriverHandle, error) {
	drivers, err := driversOf(spec.ZeoffloadBackendOpencl, options)
	if err != nil {
		return nil, err
	}
	if index >= len(drivers) {
		return nil, fmt.Errorf("%s is %q, but the last OpenCL device is opencl:%d", settings.Device, settings.Current().Device, len(drivers)-1)
	}
	return drivers[index : index+1], nil
}
