package ze

// #include "calls.h"
import "C"

import "slices"

// Device is a root device of some driver.
type Device struct {
	t      *C.zo_table
	driver C.ze_driver_handle_t
	h      C.ze_device_handle_t
}

// Devices lists the root devices of every driver.
func (a API) Devices() ([]Device, error) {
	drivers, err := enumerate("zeDriverGet", nil, func(n *C.uint32_t, out *C.ze_driver_handle_t) C.ze_result_t {
		return C.zoDriverGet(a.t, n, out)
	})
	if err != nil {
		return nil, err
	}
	var devices []Device
	for _, driver := range drivers {
		handles, err := enumerate("zeDeviceGet", nil, func(n *C.uint32_t, out *C.ze_device_handle_t) C.ze_result_t {
			return C.zoDeviceGet(a.t, driver, n, out)
		})
		if err != nil {
			return nil, err
		}
		for _, h := range handles {
			devices = append(devices, Device{a.t, driver, h})
		}
	}
	return devices, nil
}

// DeviceType is a ze_device_type_t.
type DeviceType int

// The types that run SPIR-V kernels.
const (
	GPU DeviceType = C.ZE_DEVICE_TYPE_GPU
	CPU DeviceType = C.ZE_DEVICE_TYPE_CPU
)

// Properties is what the driver says of a device.
type Properties struct {
	Name                        string
	Type                        DeviceType
	VendorID, DeviceID          uint32
	ExecutionUnits              int
	MaxAlloc, MaxLocal          uint64
	MaxGroupItems               uint32
	MaxGroupSize, MaxGroupCount [3]uint32
	ComputeOrdinal              int // of the first queue group that runs kernels, or -1
}

// Properties queries the device.
func (d Device) Properties() (Properties, error) {
	p := C.ze_device_properties_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES}
	if err := check("zeDeviceGetProperties", C.zoDeviceGetProperties(d.t, d.h, &p)); err != nil {
		return Properties{}, err
	}
	out := Properties{
		Name: C.GoString(&p.name[0]), Type: DeviceType(p._type), VendorID: uint32(p.vendorId), DeviceID: uint32(p.deviceId),
		ExecutionUnits: int(p.numSlices * p.numSubslicesPerSlice * p.numEUsPerSubslice), MaxAlloc: uint64(p.maxMemAllocSize),
	}
	if out.Type != GPU && out.Type != CPU {
		return out, nil // an NPU has no compute properties to give
	}
	c := C.ze_device_compute_properties_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES}
	if err := check("zeDeviceGetComputeProperties", C.zoDeviceGetComputeProperties(d.t, d.h, &c)); err != nil {
		return out, err
	}
	out.MaxLocal, out.MaxGroupItems = uint64(c.maxSharedLocalMemory), uint32(c.maxTotalGroupSize)
	out.MaxGroupSize = [3]uint32{uint32(c.maxGroupSizeX), uint32(c.maxGroupSizeY), uint32(c.maxGroupSizeZ)}
	out.MaxGroupCount = [3]uint32{uint32(c.maxGroupCountX), uint32(c.maxGroupCountY), uint32(c.maxGroupCountZ)}

	type group = C.ze_command_queue_group_properties_t
	groups, err := enumerate("zeDeviceGetCommandQueueGroupProperties", group{stype: C.ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES},
		func(n *C.uint32_t, out *group) C.ze_result_t {
			return C.zoDeviceGetCommandQueueGroupProperties(d.t, d.h, n, out)
		})
	out.ComputeOrdinal = slices.IndexFunc(groups, func(g group) bool { return g.flags&C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0 })
	return out, err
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
