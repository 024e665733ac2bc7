package ze

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Properties is what the driver says of a device. What it leaves unsaid is zero.
// A version has its major number in the upper 16 bits; see spec.Version.
type Properties struct {
	Name                        string
	Type                        spec.DeviceType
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

	SPIRV                      uint32
	Float16, Float64, Atomic64 bool

	DriverUUID    [16]byte
	DriverVersion uint32
	API           uint32
	RelaxedLimits bool // an allocation may be over MaxAlloc
	CopyOffload   bool // a list can ask that its copies go to a copy engine
}

// Properties queries the device.
func (d Device) Properties() (Properties, error) {
	p := spec.DeviceProperties{Stype: spec.StructureTypeDeviceProperties}
	if err := check("zeDeviceGetProperties", d.t.DeviceGetProperties(d.h, &p)); err != nil {
		return Properties{}, err
	}
	out := Properties{
		Name:           unix.ByteSliceToString(p.Name[:]),
		Type:           p.Type,
		VendorID:       p.VendorId,
		DeviceID:       p.DeviceId,
		UUID:           p.Uuid,
		Integrated:     p.Flags&spec.DevicePropertyFlagIntegrated != 0,
		ExecutionUnits: int(p.NumSlices * p.NumSubslicesPerSlice * p.NumEUsPerSubslice),
		ClockRate:      int(p.CoreClockRate),
		MaxAlloc:       p.MaxMemAllocSize,
		Tick:           float64(p.TimerResolution),
		TickBits:       int(p.TimestampValidBits),
	}
	if out.Type != spec.DeviceTypeGpu && out.Type != spec.DeviceTypeCpu {
		return out, nil // an NPU has no compute properties to give
	}
	if err := errors.Join(d.computeProperties(&out), d.queueProperties(&out)); err != nil {
		return out, err
	}
	// A small driver may lack these, and runs kernels all the same.
	for _, query := range []func(*Properties) error{d.driverProperties, d.timerProperties, d.moduleProperties, d.memoryProperties} {
		if err := query(&out); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return out, err
		}
	}
	return out, nil
}

func (d Device) computeProperties(out *Properties) error {
	p := spec.DeviceComputeProperties{Stype: spec.StructureTypeDeviceComputeProperties}
	err := check("zeDeviceGetComputeProperties", d.t.DeviceGetComputeProperties(d.h, &p))
	out.MaxLocal = uint64(p.MaxSharedLocalMemory)
	out.MaxGroupItems = p.MaxTotalGroupSize
	out.MaxGroupSize = [3]uint32{p.MaxGroupSizeX, p.MaxGroupSizeY, p.MaxGroupSizeZ}
	out.MaxGroupCount = [3]uint32{p.MaxGroupCountX, p.MaxGroupCountY, p.MaxGroupCountZ}
	for _, size := range p.SubGroupSizes[:min(int(p.NumSubGroupSizes), len(p.SubGroupSizes))] {
		out.SubGroupSizes = append(out.SubGroupSizes, int(size))
	}
	return err
}

func (d Device) queueProperties(out *Properties) error {
	type group = spec.CommandQueueGroupProperties
	blank := group{Stype: spec.StructureTypeCommandQueueGroupProperties}
	groups, err := enumerate("zeDeviceGetCommandQueueGroupProperties", blank, func(count *uint32, out *group) spec.Result {
		return d.t.DeviceGetCommandQueueGroupProperties(d.h, count, out)
	})
	out.ComputeOrdinal = slices.IndexFunc(groups, func(g group) bool { return g.Flags&spec.CommandQueueGroupPropertyFlagCompute != 0 })
	if out.ComputeOrdinal >= 0 {
		out.MaxFillPattern = int(min(groups[out.ComputeOrdinal].MaxMemoryFillPatternSize, 1<<30))
	}
	return err
}

func (d Device) driverProperties(out *Properties) error {
	p := spec.DriverProperties{Stype: spec.StructureTypeDriverProperties}
	propertiesErr := check("zeDriverGetProperties", d.t.DriverGetProperties(d.driver, &p))
	out.DriverUUID = p.Uuid
	out.DriverVersion = p.DriverVersion

	var version spec.ApiVersion
	versionErr := check("zeDriverGetApiVersion", d.t.DriverGetApiVersion(d.driver, &version))
	out.API = uint32(version)

	type extension = spec.DriverExtensionProperties
	extensions, extensionsErr := enumerate("zeDriverGetExtensionProperties", extension{}, func(count *uint32, out *extension) spec.Result {
		return d.t.DriverGetExtensionProperties(d.driver, count, out)
	})
	has := func(name string) bool {
		return slices.ContainsFunc(extensions, func(e extension) bool { return unix.ByteSliceToString(e.Name[:]) == name })
	}
	out.RelaxedLimits = has(spec.RelaxedLimitsExtension)
	out.CopyOffload = has(spec.CopyOffloadExtension)
	return errors.Join(propertiesErr, versionErr, extensionsErr)
}

// timerProperties refines the tick, which the older structure rounds to whole nanoseconds.
func (d Device) timerProperties(out *Properties) error {
	if out.API < spec.Version(2) {
		return nil
	}
	p := spec.DeviceProperties{Stype: spec.StructureTypeDeviceProperties12}
	err := check("zeDeviceGetProperties", d.t.DeviceGetProperties(d.h, &p))
	if err == nil && p.TimerResolution > 0 {
		out.Tick = float64(time.Second) / float64(p.TimerResolution)
	}
	return err
}

func (d Device) moduleProperties(out *Properties) error {
	p := spec.DeviceModuleProperties{Stype: spec.StructureTypeDeviceModuleProperties}
	err := check("zeDeviceGetModuleProperties", d.t.DeviceGetModuleProperties(d.h, &p))
	out.SPIRV = p.SpirvVersionSupported
	out.Float16 = p.Flags&spec.DeviceModuleFlagFp16 != 0
	out.Float64 = p.Flags&spec.DeviceModuleFlagFp64 != 0
	out.Atomic64 = p.Flags&spec.DeviceModuleFlagInt64Atomics != 0
	return err
}

func (d Device) memoryProperties(out *Properties) error {
	type memory = spec.DeviceMemoryProperties
	blank := memory{Stype: spec.StructureTypeDeviceMemoryProperties}
	memories, err := enumerate("zeDeviceGetMemoryProperties", blank, func(count *uint32, out *memory) spec.Result {
		return d.t.DeviceGetMemoryProperties(d.h, count, out)
	})
	for _, m := range memories {
		out.Memory += m.TotalSize
	}
	return err
}
