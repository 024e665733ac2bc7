package capi

import (
	"fmt"
	"os"
	"sync"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// driverKey is all that tells one driver from another.
type driverKey struct {
	device  full.Device
	options core.Options
}

// made holds each driver that a client has asked for, as a second request must give the same handle.
var made = struct {
	sync.Mutex
	drivers map[driverKey]spec.DriverHandle
}{drivers: map[driverKey]spec.DriverHandle{}}

// driversOf returns a driver for each device of a back end.
func driversOf(which spec.ZeoffloadBackend, options core.Options) ([]spec.DriverHandle, error) {
	find := finderOf(which)
	if find == nil {
		return nil, spec.ResultErrorInvalidEnumeration
	}
	devices, err := find()
	if err != nil {
		return nil, core.Because(spec.ResultErrorUninitialized, err)
	}
	made.Lock()
	defer made.Unlock()
	var handles []spec.DriverHandle
	for _, device := range devices {
		key := driverKey{device, options}
		if made.drivers[key] == 0 {
			made.drivers[key] = core.NewDriver(device, options)
		}
		handles = append(handles, made.drivers[key])
	}
	return handles, nil
}

// printOnce is needed as a loader may initialise a driver several times.
var printOnce sync.Once

// systemDriver returns the driver that the environment chooses, for a client that asks for none in particular.
// It prints an error too, as a loader would drop the driver without a word.
func systemDriver() (spec.DriverHandle, error) {
	driver, err := chooseSystemDriver()
	if err != nil {
		printOnce.Do(func() { fmt.Fprintf(os.Stderr, "zeoffload: %v\n", err) })
		return 0, core.Because(spec.ResultErrorUninitialized, err)
	}
	return driver, nil
}

func chooseSystemDriver() (spec.DriverHandle, error) {
	values, err := settings.Read()
	if err != nil {
		return 0, err
	}
	which := spec.ZeoffloadBackendCpu
	index, isOpenCL := settings.OpenCLIndex(values.Device)
	if isOpenCL {
		which = spec.ZeoffloadBackendOpencl
	}
	drivers, err := driversOf(which, core.Options{Strict: values.Strict, System: true})
	if err != nil {
		return 0, err
	}
	if index >= len(drivers) {
		return 0, fmt.Errorf("%s is %q, but the last OpenCL device is opencl:%d", settings.Device, values.Device, len(drivers)-1)
	}
	return drivers[index], nil
}

// serveInit accepts a request for GPUs only, as standing in for one is the driver's purpose.
func serveInit(flags spec.InitFlags) error {
	if flags == spec.InitFlagVpuOnly {
		return spec.ResultErrorUninitialized
	}
	_, err := systemDriver()
	return err
}

func serveDriverGet(count *uint32, out *spec.DriverHandle) error {
	driver, err := systemDriver()
	if err != nil {
		return err
	}
	core.Enumerate(count, out, []spec.DriverHandle{driver})
	return nil
}

// serveInitDrivers is also how a client chooses a back end and strict mode: with a spec.ZeoffloadDriverDesc in pNext.
func serveInitDrivers(count *uint32, out *spec.DriverHandle, desc *spec.InitDriverTypeDesc) error {
	request, err := core.ReadDriverRequest(desc.PNext)
	switch {
	case err != nil:
		return err
	case desc.Flags&spec.InitDriverTypeFlagGpu == 0:
		*count = 0
		return nil
	case request == nil:
		return serveDriverGet(count, out)
	}
	drivers, err := driversOf(request.Backend, core.Options{Strict: request.Strict != 0})
	if err != nil {
		return err
	}
	core.Enumerate(count, out, drivers)
	return nil
}
