package capi

// Level Zero's runtime API (zer), whose calls are about the default driver: the first of the system's.

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func defaultDriver() (*core.Driver, error) {
	drivers, err := systemDrivers()
	if err != nil {
		return nil, err
	}
	return core.FindDriver(drivers[0]), nil
}

func serveRuntimeGetLastErrorDescription(text **byte) error {
	return serveDriverGetLastErrorDescription(0, text)
}

func serveRuntimeGetDefaultContext() (spec.ContextHandle, error) {
	driver, err := defaultDriver()
	if err != nil {
		return 0, err
	}
	return driver.GetDefaultContext()
}

// serveRuntimeTranslateIdentifierToDeviceHandle numbers the devices of all the system's drivers, as each has only one.
func serveRuntimeTranslateIdentifierToDeviceHandle(identifier uint32) (spec.DeviceHandle, error) {
	devices, err := systemDevices()
	switch {
	case err != nil:
		return 0, err
	case int(identifier) >= len(devices):
		return 0, core.Because(spec.ResultErrorInvalidArgument, errors.New("no device has that identifier"))
	}
	return devices[identifier], nil
}

func serveRuntimeTranslateDeviceHandleToIdentifier(device spec.DeviceHandle) (uint32, error) {
	devices, err := systemDevices()
	if err != nil {
		return 0, err
	}
	for identifier, listed := range devices {
		if listed == device {
			return uint32(identifier), nil
		}
	}
	return 0, core.Because(spec.ResultErrorInvalidNullHandle, errors.New("the handle is not of a device that zeDeviceGet lists"))
}

func systemDevices() (devices []spec.DeviceHandle, _ error) {
	drivers, err := systemDrivers()
	for _, driver := range drivers {
		devices = append(devices, core.FindDriver(driver).Devices()...)
	}
	return devices, err
}
