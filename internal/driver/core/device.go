package core

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Device is a ze_device_handle_t. It answers Level Zero's queries from the back end's Info.
type Device struct {
	handle  spec.DeviceHandle
	backend full.Device
	info    *full.Info
	options Options
	memory  spec.SysmanMemHandle
	engines engineSet
}

// queuesPerGroup is nominal: every queue runs by itself, whatever its index.
const queuesPerGroup = 4

// maxFillPattern is in bytes. Strict mode's is that of Intel's copy engines.
func (d *Device) maxFillPattern() uintptr {
	if d.options.Strict {
		return 4
	}
	return 1024
}

// clock is the device's time, which is the host's monotonic time in nanoseconds.
func clock() uint64 { return uint64(time.Since(clockZero)) }

var clockZero = func() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // if it fails, the clock starts now
	return time.Now().Add(-time.Duration(now.Nano()))
}()

// GetGlobalTimestamps is zeDeviceGetGlobalTimestamps.
func (d *Device) GetGlobalTimestamps(onHost, onDevice *uint64) error {
	*onHost = clock()
	*onDevice = *onHost
	return nil
}

// GetStatus is zeDeviceGetStatus. A fault never loses the device.
func (d *Device) GetStatus() error { return nil }

// GetSubDevices is zeDeviceGetSubDevices. There are none.
func (d *Device) GetSubDevices(count *uint32, out *spec.DeviceHandle) error {
	Enumerate(count, out, nil)
	return nil
}

// GetRootDevice is zeDeviceGetRootDevice. Null says that the device is a root itself.
func (d *Device) GetRootDevice(out *spec.DeviceHandle) error {
	*out = 0
	return nil
}

// GetProperties is zeDeviceGetProperties.
func (d *Device) GetProperties(p *spec.DeviceProperties) error {
	*p = spec.DeviceProperties{
		Stype:                    p.Stype,
		PNext:                    p.PNext,
		Type:                     spec.DeviceTypeCpu,
		VendorId:                 d.info.VendorID,
		DeviceId:                 d.info.DeviceID,
		CoreClockRate:            uint32(d.info.ClockRate),
		MaxMemAllocSize:          d.info.MaxAllocSize,
		MaxHardwareContexts:      math.MaxInt32,
		NumThreadsPerEU:          1,
		PhysicalEUSimdWidth:      1,
		NumEUsPerSubslice:        uint32(d.info.ComputeUnits),
		NumSubslicesPerSlice:     1,
		NumSlices:                1,
		TimerResolution:          1,
		TimestampValidBits:       64,
		KernelTimestampValidBits: 64,
	}
	if p.Stype == spec.StructureTypeDeviceProperties12 { // which asks for ticks a second
		p.TimerResolution = uint64(time.Second)
	}
	if !d.info.CPU || d.options.System && settings.Current().CPUAsGPU {
		p.Type = spec.DeviceTypeGpu
	}
	name := "zeoffload " + d.info.Name
	switch {
	case d.options.Strict: // it stands in for a discrete card
		name = "zeoffload strict " + d.info.Name
	case d.info.Integrated:
		p.Flags = spec.DevicePropertyFlagIntegrated
	}
	setName(&p.Name, name)
	p.Uuid = uuidOf(name)
	return d.answerExtensions(p.PNext, nil)
}

// GetComputeProperties is zeDeviceGetComputeProperties.
func (d *Device) GetComputeProperties(p *spec.DeviceComputeProperties) error {
	*p = spec.DeviceComputeProperties{
		Stype:                p.Stype,
		PNext:                p.PNext,
		MaxTotalGroupSize:    d.info.MaxGroupItems,
		MaxGroupSizeX:        d.info.MaxGroupSize[0],
		MaxGroupSizeY:        d.info.MaxGroupSize[1],
		MaxGroupSizeZ:        d.info.MaxGroupSize[2],
		MaxGroupCountX:       math.MaxUint32,
		MaxGroupCountY:       math.MaxUint32,
		MaxGroupCountZ:       math.MaxUint32,
		MaxSharedLocalMemory: uint32(min(d.info.MaxLocalSize, math.MaxUint32)),
	}
	p.NumSubGroupSizes = uint32(copy(p.SubGroupSizes[:], d.info.SubgroupSizes))
	return nil
}

// GetCommandQueueGroupProperties is zeDeviceGetCommandQueueGroupProperties. One group does everything.
func (d *Device) GetCommandQueueGroupProperties(count *uint32, p *spec.CommandQueueGroupProperties) error {
	if *count > 0 && p != nil {
		p.Flags = spec.CommandQueueGroupPropertyFlagCompute | spec.CommandQueueGroupPropertyFlagCopy
		if d.info.CooperativeGroups > 0 {
			p.Flags |= spec.CommandQueueGroupPropertyFlagCooperativeKernels
		}
		p.MaxMemoryFillPatternSize = d.maxFillPattern()
		p.NumQueues = queuesPerGroup
	}
	*count = 1
	return nil
}

var floatFlags = map[backend.FloatFeatures]spec.DeviceFpFlags{
	backend.Denormals:            spec.DeviceFpFlagDenorm,
	backend.InfinityAndNaN:       spec.DeviceFpFlagInfNan,
	backend.RoundToNearest:       spec.DeviceFpFlagRoundToNearest,
	backend.RoundToZero:          spec.DeviceFpFlagRoundToZero,
	backend.RoundToInfinity:      spec.DeviceFpFlagRoundToInf,
	backend.FusedMultiplyAdd:     spec.DeviceFpFlagFma,
	backend.SoftFloat:            spec.DeviceFpFlagSoftFloat,
	backend.RoundedDivideAndSqrt: spec.DeviceFpFlagRoundedDivideSqrt,
}

func floatFlagsOf(features backend.FloatFeatures) (flags spec.DeviceFpFlags) {
	for feature, flag := range floatFlags {
		if features&feature != 0 {
			flags |= flag
		}
	}
	return flags
}

// GetModuleProperties is zeDeviceGetModuleProperties.
func (d *Device) GetModuleProperties(p *spec.DeviceModuleProperties) error {
	*p = spec.DeviceModuleProperties{
		Stype:                 p.Stype,
		PNext:                 p.PNext,
		SpirvVersionSupported: spec.Version(d.info.SPIRVMinor),
		Fp16flags:             floatFlagsOf(d.info.Float16),
		Fp32flags:             floatFlagsOf(d.info.Float32),
		Fp64flags:             floatFlagsOf(d.info.Float64),
		MaxArgumentsSize:      uint32(min(d.info.MaxArgsSize, math.MaxUint32)),
		PrintfBufferSize:      d.info.PrintfBufferSize,
		NativeKernelSupported: uuidOf("zeoffload native binary " + d.info.Compiler),
	}
	if d.info.Float16 != 0 {
		p.Flags |= spec.DeviceModuleFlagFp16
	}
	if d.info.Float64 != 0 {
		p.Flags |= spec.DeviceModuleFlagFp64
	}
	if d.info.Atomic64 {
		p.Flags |= spec.DeviceModuleFlagInt64Atomics
	}
	if d.info.DotProduct {
		p.Flags |= spec.DeviceModuleFlagDp4a
	}
	return d.answerExtensions(p.PNext, nil)
}

// GetMemoryAccessProperties is zeDeviceGetMemoryAccessProperties.
func (d *Device) GetMemoryAccessProperties(p *spec.DeviceMemoryAccessProperties) error {
	access := spec.MemoryAccessCapFlagRw | spec.MemoryAccessCapFlagAtomic
	if d.info.ConcurrentAccess {
		access |= spec.MemoryAccessCapFlagConcurrent | spec.MemoryAccessCapFlagConcurrentAtomic
	}
	*p = spec.DeviceMemoryAccessProperties{
		Stype:                               p.Stype,
		PNext:                               p.PNext,
		HostAllocCapabilities:               access,
		DeviceAllocCapabilities:             access,
		SharedSingleDeviceAllocCapabilities: access,
	}
	if d.info.SystemMemory && !d.options.Strict {
		p.SharedSystemAllocCapabilities = access
	}
	return nil
}

// GetExternalMemoryProperties is zeDeviceGetExternalMemoryProperties. Nothing can be imported or exported.
func (d *Device) GetExternalMemoryProperties(p *spec.DeviceExternalMemoryProperties) error {
	*p = spec.DeviceExternalMemoryProperties{Stype: p.Stype, PNext: p.PNext}
	return nil
}

// GetMemoryProperties is zeDeviceGetMemoryProperties.
func (d *Device) GetMemoryProperties(count *uint32, p *spec.DeviceMemoryProperties) error {
	if *count > 0 && p != nil {
		*p = spec.DeviceMemoryProperties{Stype: p.Stype, PNext: p.PNext, MaxBusWidth: 64, TotalSize: d.info.MemorySize}
		name := "device memory"
		if d.info.Integrated {
			name = "host memory"
		}
		setName(&p.Name, name)
	}
	*count = 1
	return nil
}

// GetCacheProperties is zeDeviceGetCacheProperties. It describes the last level only.
func (d *Device) GetCacheProperties(count *uint32, p *spec.DeviceCacheProperties) error {
	wanted := *count > 0 && p != nil
	*count = 1
	if !wanted {
		return nil
	}
	p.Flags = 0
	p.CacheSize = uintptr(d.info.CacheSize)
	return d.answerExtensions(p.PNext, nil)
}

// GetP2PProperties is zeDeviceGetP2PProperties. A device reaches only its own memory.
func (d *Device) GetP2PProperties(peer *Device, p *spec.DeviceP2pProperties) error {
	p.Flags = 0
	if peer == d {
		p.Flags = spec.DeviceP2pPropertyFlagAccess | spec.DeviceP2pPropertyFlagAtomics
	}
	return nil
}

// CanAccessPeer is zeDeviceCanAccessPeer.
func (d *Device) CanAccessPeer(peer *Device, can *uint8) error {
	*can = boolByte(peer == d)
	return nil
}
