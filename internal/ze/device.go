package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"unsafe"
)

// Device is a device of some driver.
type Device struct {
	t      *C.zo_table
	driver C.ze_driver_handle_t
	h      C.ze_device_handle_t

	describer C.ze_driver_handle_t // the driver, as zeDriverGetLastErrorDescription takes it
	bypass    bypass
}

// Devices lists the root devices of every driver. One driver's failure
// doesn't hide the others' devices, which come with the error.
func (a API) Devices() ([]Device, error) {
	drivers, err := enumerate("zeDriverGet", nil, func(n *C.uint32_t, out *C.ze_driver_handle_t) C.ze_result_t {
		return C.zoDriverGet(a.t, n, out)
	})
	if err != nil {
		return nil, err
	}
	var devices []Device
	for _, driver := range drivers {
		handles, failure := enumerate("zeDeviceGet", nil, func(n *C.uint32_t, out *C.ze_device_handle_t) C.ze_result_t {
			return C.zoDeviceGet(a.t, driver, n, out)
		})
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		d := a.forDriver(driver)
		for _, d.h = range handles {
			devices = append(devices, d)
		}
	}
	return devices, err
}

// SubDevices lists the parts of a device that can be used by themselves.
func (d Device) SubDevices() ([]Device, error) {
	handles, err := enumerate("zeDeviceGetSubDevices", nil, func(n *C.uint32_t, out *C.ze_device_handle_t) C.ze_result_t {
		return C.zoDeviceGetSubDevices(d.t, d.h, n, out)
	})
	var devices []Device
	for _, d.h = range handles {
		devices = append(devices, d)
	}
	return devices, err
}

// Context is a context that is used with one device.
type Context struct {
	device Device
	h      C.ze_context_handle_t
}

// NewContext creates a context.
func (d Device) NewContext() (*Context, error) {
	c, desc := &Context{device: d}, C.ze_context_desc_t{stype: C.ZE_STRUCTURE_TYPE_CONTEXT_DESC}
	var h C.ze_context_handle_t
	err := check("zeContextCreate", C.zoContextCreate(d.t, d.driver, &desc, &h))
	c.h = h
	return c, err
}

// Destroy ends the context.
func (c *Context) Destroy() error {
	return check("zeContextDestroy", C.zoContextDestroy(c.device.t, c.h))
}

// EnableChecks has the context build kernels with checks. Only the CPU driver can.
func (c *Context) EnableChecks() error { return c.callExtension("zeoffloadContextEnableChecks") }

// ReportFaultsOnce has only the first event after a fault report it. Only the CPU driver can.
func (c *Context) ReportFaultsOnce() error {
	return c.callExtension("zeoffloadContextReportFaultsOnce")
}

func (c *Context) callExtension(name string) error {
	return check(name, C.zo_call_extension(c.device.extension(name), unwrap(c.device.t, contextHandle, unsafe.Pointer(c.h))))
}

// Handles returns the handles of the driver, the device and the context.
func (c *Context) Handles() (driver, device, context uintptr) {
	return uintptr(unsafe.Pointer(c.device.driver)), uintptr(unsafe.Pointer(c.device.h)), uintptr(unsafe.Pointer(c.h))
}

// CanRead reports whether the context's device can copy from the memory of another's.
func (c *Context) CanRead(other *Context) bool {
	if c.device.driver != other.device.driver {
		return false
	}
	var can C.ze_bool_t
	return c.device.h == other.device.h || C.zoDeviceCanAccessPeer(c.device.t, c.device.h, other.device.h, &can) == C.ZE_RESULT_SUCCESS && can != 0
}

// Clock returns the device's time, in its ticks.
func (d Device) Clock() (uint64, error) {
	var host, device C.uint64_t
	err := check("zeDeviceGetGlobalTimestamps", C.zoDeviceGetGlobalTimestamps(d.t, d.h, &host, &device))
	return uint64(device), err
}
