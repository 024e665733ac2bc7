package ze

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Device is a device of some driver.
type Device struct {
	t      *Table
	driver spec.DriverHandle
	h      spec.DeviceHandle

	describer spec.DriverHandle // the driver, as t's zeDriverGetLastErrorDescription takes it
	bypass    bypass
	linked    Linked // or nil
}

// Devices lists the root devices of every driver. One driver's failure
// doesn't hide the others' devices, which come with the error.
func (a API) Devices() ([]Device, error) {
	drivers, err := enumerate("zeDriverGet", 0, a.t.DriverGet)
	if err != nil {
		return nil, err
	}
	return a.devicesOf(drivers)
}

// BackendDevices is Init and Devices for one back end of zeoffload's own driver.
func (a API) BackendDevices(backend spec.ZeoffloadBackend, strict bool) ([]Device, error) {
	drivers, err := a.t.BackendDrivers(backend, strict)
	if err != nil {
		return nil, err
	}
	return a.devicesOf(drivers)
}

// BackendDrivers asks zeoffload's own driver for those of one back end. If there are none, the error says why.
func (t *Table) BackendDrivers(backend spec.ZeoffloadBackend, strict bool) ([]spec.DriverHandle, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	request := &spec.ZeoffloadDriverDesc{Stype: spec.StructureTypeZeoffloadDriverDesc, Backend: backend}
	if strict {
		request.Strict = 1
	}
	desc := spec.InitDriverTypeDesc{Stype: spec.StructureTypeInitDriverTypeDesc, PNext: chain(request, &pins), Flags: spec.InitDriverTypeFlagGpu}
	var reason string
	drivers, err := enumerate("zeInitDrivers", 0, func(count *uint32, out *spec.DriverHandle) (result spec.Result) {
		result, reason = t.callDescribed(0, func() spec.Result { return t.InitDrivers(count, out, &desc) })
		return result
	})
	if reason != "" {
		return nil, fmt.Errorf("%s%.0w", reason, err)
	}
	return drivers, err
}

func (a API) devicesOf(drivers []spec.DriverHandle) (devices []Device, _ error) {
	var errs []error
	for _, driver := range drivers {
		handles, err := enumerate("zeDeviceGet", 0, func(count *uint32, out *spec.DeviceHandle) spec.Result {
			return a.t.DeviceGet(driver, count, out)
		})
		if err != nil {
			errs = append(errs, err)
			continue
		}
		devices = append(devices, a.forDriver(driver).withEach(handles)...)
	}
	return devices, errors.Join(errs...)
}

// withEach returns devices of d's driver.
func (d Device) withEach(handles []spec.DeviceHandle) (devices []Device) {
	for _, h := range handles {
		d.h = h
		devices = append(devices, d)
	}
	return devices
}

// SubDevices lists the parts of a device that can be used by themselves.
func (d Device) SubDevices() ([]Device, error) {
	handles, err := enumerate("zeDeviceGetSubDevices", 0, func(count *uint32, out *spec.DeviceHandle) spec.Result {
		return d.t.DeviceGetSubDevices(d.h, count, out)
	})
	return d.withEach(handles), err
}

// Clock returns the device's time, in its ticks.
func (d Device) Clock() (uint64, error) {
	var onHost, onDevice uint64
	err := check("zeDeviceGetGlobalTimestamps", d.t.DeviceGetGlobalTimestamps(d.h, &onHost, &onDevice))
	return onDevice, err
}
