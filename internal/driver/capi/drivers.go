package capi

import (
	"sync"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// driverKey is all that tells one driver from another.
type driverKey struct {
	device         full.Device
	strict, system bool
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
		key := driverKey{device, options.Strict, options.System}
		if made.drivers[key] == 0 {
			made.drivers[key] = core.NewDriver(device, options)
		}
		handles = append(handles, made.drivers[key])
	}
	return handles, nil
}

// serveInit accepts a request for GPUs only, as standing in for one is the driver's purpose.
func serveInit(flags spec.InitFlags) error {
	if flags == spec.InitFlagVpuOnly {
		return spec.ResultErrorUninitialized
	}
	_, err := systemDrivers()
	return err
}

func serveDriverGet(count *uint32, out *spec.DriverHandle) error {
	drivers, err := systemDrivers()
	if err != nil {
		return err
	}
	core.Enumerate(count, out, drivers)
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

func serveSysmanInit(flags uint32) error {
	if flags > 1 { // the specification has one flag, a placeholder
		return spec.ResultErrorInvalidEnumeration
	}
	return serveInit(0)
}

func serveSysmanDriverGet(count *uint32, out *spec.DriverHandle) error {
	return serveDriverGet(count, out)
}
