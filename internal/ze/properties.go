package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"slices"
	"time"
	"unsafe"
)

// DeviceType is a ze_device_type_t.
type DeviceType int

// The types that run SPIR-V kernels.
const (
	GPU DeviceType = C.ZE_DEVICE_TYPE_GPU
	CPU DeviceType = C.ZE_DEVICE_TYPE_CPU
)

// Version is a major number in the upper 16 bits, and a minor one.
type Version uint32

// Properties is what the driver says of a device. What it leaves unsaid is zero.
type Properties struct {
	Name                        string
	Type                        DeviceType
	VendorID, DeviceID          uint32
	UUID                        [16]byte
	Integrated                  bool
	ExecutionUnits, ClockRate   int
	MaxAlloc, MaxLocal, Memory  uint64
	MaxGroupItems               uint32
	MaxGroupSize, MaxGroupCount [3]uint32
	SubGroupSizes               []int
	ComputeOrdinal              int // of the first queue group that runs kernels, or -1
	MaxFillPattern              int
	Tick                        float64 // of the device's clock, in nanoseconds
	TickBits                    int

	SPIRV                      Version
	Float16, Float64, Atomic64 bool

	DriverUUID    [16]byte
	DriverVersion uint32
	API           Version
	RelaxedLimits bool // an allocation may be over MaxAlloc
	CopyOffload   bool // a list can ask that its copies go to a copy engine
}

// Properties queries the device.
func (d Device) Properties() (Properties, error) {
	p := C.ze_device_properties_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES}
	if err := check("zeDeviceGetProperties", C.zoDeviceGetProperties(d.t, d.h, &p)); err != nil {
		return Properties{}, err
	}
	out := Properties{
		Name: C.GoString(&p.name[0]), Type: DeviceType(p._type), VendorID: uint32(p.vendorId), DeviceID: uint32(p.deviceId),
		UUID: *(*[16]byte)(unsafe.Pointer(&p.uuid)), Integrated: p.flags&C.ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0,
		ExecutionUnits: int(p.numSlices * p.numSubslicesPerSlice * p.numEUsPerSubslice), ClockRate: int(p.coreClockRate),
		MaxAlloc: uint64(p.maxMemAllocSize), Tick: float64(p.timerResolution), TickBits: int(p.timestampValidBits),
	}
	if out.Type != GPU && out.Type != CPU {
		return out, nil // an NPU has no compute properties to give
	}
	if err := errors.Join(d.computeProperties(&out), d.queueProperties(&out)); err != nil {
		return out, err
	}
	// A small driver may lack these, and runs kernels all the same.
	for _, query := range []func(*Properties) error{d.driverProperties, d.timerProperties, d.moduleProperties, d.memoryProperties} {
		if err := query(&out); err != nil && !errors.Is(err, Unsupported) {
			return out, err
		}
	}
	return out, nil
}

func (d Device) computeProperties(out *Properties) error {
	c := C.ze_device_compute_properties_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES}
	err := check("zeDeviceGetComputeProperties", C.zoDeviceGetComputeProperties(d.t, d.h, &c))
	out.MaxLocal, out.MaxGroupItems = uint64(c.maxSharedLocalMemory), uint32(c.maxTotalGroupSize)
	out.MaxGroupSize = [3]uint32{uint32(c.maxGroupSizeX), uint32(c.maxGroupSizeY), uint32(c.maxGroupSizeZ)}
	out.MaxGroupCount = [3]uint32{uint32(c.maxGroupCountX), uint32(c.maxGroupCountY), uint32(c.maxGroupCountZ)}
	for _, size := range c.subGroupSizes[:min(int(c.numSubGroupSizes), len(c.subGroupSizes))] {
		out.SubGroupSizes = append(out.SubGroupSizes, int(size))
	}
	return err
}

func (d Device) queueProperties(out *Properties) error {
	type group = C.ze_command_queue_group_properties_t
	groups, err := enumerate("zeDeviceGetCommandQueueGroupProperties", group{stype: C.ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES},
		func(n *C.uint32_t, out *group) C.ze_result_t {
			return C.zoDeviceGetCommandQueueGroupProperties(d.t, d.h, n, out)
		})
	out.ComputeOrdinal = slices.IndexFunc(groups, func(g group) bool { return g.flags&C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0 })
	if out.ComputeOrdinal >= 0 {
		out.MaxFillPattern = int(min(groups[out.ComputeOrdinal].maxMemoryFillPatternSize, 1<<30))
	}
	return err
}

func (d Device) driverProperties(out *Properties) error {
	p := C.ze_driver_properties_t{stype: C.ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES}
	var api C.ze_api_version_t
	err := errors.Join(
		check("zeDriverGetProperties", C.zoDriverGetProperties(d.t, d.driver, &p)),
		check("zeDriverGetApiVersion", C.zoDriverGetApiVersion(d.t, d.driver, &api)))
	out.DriverUUID, out.DriverVersion, out.API = *(*[16]byte)(unsafe.Pointer(&p.uuid)), uint32(p.driverVersion), Version(api)

	type extension = C.ze_driver_extension_properties_t
	extensions, listErr := enumerate("zeDriverGetExtensionProperties", extension{}, func(n *C.uint32_t, out *extension) C.ze_result_t {
		return C.zoDriverGetExtensionProperties(d.t, d.driver, n, out)
	})
	has := func(name string) bool {
		return slices.ContainsFunc(extensions, func(e extension) bool { return C.GoString(&e.name[0]) == name })
	}
	out.RelaxedLimits, out.CopyOffload = has(C.ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME), has(C.ZO_COPY_OFFLOAD_NAME)
	return errors.Join(err, listErr)
}

// timerProperties refines the tick, which the older structure rounds to whole nanoseconds.
func (d Device) timerProperties(out *Properties) error {
	if out.API < 1<<16|2 {
		return nil
	}
	p := C.ze_device_properties_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2}
	err := check("zeDeviceGetProperties", C.zoDeviceGetProperties(d.t, d.h, &p))
	if err == nil && p.timerResolution > 0 {
		out.Tick = float64(time.Second) / float64(p.timerResolution)
	}
	return err
}

func (d Device) moduleProperties(out *Properties) error {
	p := C.ze_device_module_properties_t{stype: C.ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES}
	err := check("zeDeviceGetModuleProperties", C.zoDeviceGetModuleProperties(d.t, d.h, &p))
	out.SPIRV, out.Atomic64 = Version(p.spirvVersionSupported), p.flags&C.ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0
	out.Float16, out.Float64 = p.flags&C.ZE_DEVICE_MODULE_FLAG_FP16 != 0, p.flags&C.ZE_DEVICE_MODULE_FLAG_FP64 != 0
	return err
}

func (d Device) memoryProperties(out *Properties) error {
	type memory = C.ze_device_memory_properties_t
	memories, err := enumerate("zeDeviceGetMemoryProperties", memory{stype: C.ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES},
		func(n *C.uint32_t, out *memory) C.ze_result_t { return C.zoDeviceGetMemoryProperties(d.t, d.h, n, out) })
	for _, m := range memories {
		out.Memory += uint64(m.totalSize)
	}
	return err
}
