package backendtest

import (
	"math/bits"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func (f *fixture) deviceProperties(stype spec.StructureType) spec.DeviceProperties {
	p := spec.DeviceProperties{Stype: stype}
	f.must(f.ze.DeviceGetProperties(f.device, &p))
	return p
}

func (f *fixture) computeProperties() spec.DeviceComputeProperties {
	p := spec.DeviceComputeProperties{Stype: spec.StructureTypeDeviceComputeProperties}
	f.must(f.ze.DeviceGetComputeProperties(f.device, &p))
	return p
}

func (f *fixture) queueGroup() spec.CommandQueueGroupProperties {
	all := fetch(f, func(count *uint32, out *spec.CommandQueueGroupProperties) spec.Result {
		return f.ze.DeviceGetCommandQueueGroupProperties(f.device, count, out)
	})
	equal(f, "the number of queue groups", len(all), 1)
	return all[0]
}

func (f *fixture) clock() uint64 {
	var onHost, onDevice uint64
	f.must(f.ze.DeviceGetGlobalTimestamps(f.device, &onHost, &onDevice))
	return onDevice
}

var deviceTests = []test{
	{"each way of asking for drivers gives the same handles again", func(f *fixture) {
		f.must(f.ze.Init(spec.InitFlagGpuOnly))
		f.want(f.ze.Init(spec.InitFlagVpuOnly), spec.ResultErrorUninitialized)
		withFlags := func(flags spec.InitDriverTypeFlags) []spec.DriverHandle {
			desc := &spec.InitDriverTypeDesc{Stype: spec.StructureTypeInitDriverTypeDesc, Flags: flags}
			return fetch(f, func(count *uint32, out *spec.DriverHandle) spec.Result { return f.ze.InitDrivers(count, out, desc) })
		}
		system := fetch(f, f.ze.DriverGet)
		if len(system) != 1 || !slices.Equal(withFlags(spec.InitDriverTypeFlagGpu), system) {
			f.Errorf("zeDriverGet gave %v, and zeInitDrivers %v", system, withFlags(spec.InitDriverTypeFlagGpu))
		}
		equal(f, "the number of drivers for NPUs", len(withFlags(spec.InitDriverTypeFlagNpu)), 0)
		again, err := f.ze.BackendDrivers(f.target.backend, f.target.strict)
		if err != nil || !slices.Contains(again, f.driver) {
			f.Errorf("a second request gave %v, %v; want %v among them", again, err, f.driver)
		}
		if _, err := f.ze.BackendDrivers(99, false); err == nil {
			f.Error("an unknown back end has drivers")
		}
	}},
	{"the driver describes itself", func(f *fixture) {
		version := get(f, func(out *spec.ApiVersion) spec.Result { return f.ze.DriverGetApiVersion(f.driver, out) })
		want := spec.ApiVersion(0x1000e)
		if f.target.strict {
			want = 0x10004
		}
		equal(f, "the API's version", version, want)
		p := spec.DriverProperties{Stype: spec.StructureTypeDriverProperties}
		f.must(f.ze.DriverGetProperties(f.driver, &p))
		if p.DriverVersion == 0 || p.Uuid == [16]byte{} {
			f.Errorf("the driver's properties are %+v", p)
		}
		ipc := spec.DriverIpcProperties{Stype: spec.StructureTypeDriverIpcProperties, Flags: 4}
		f.must(f.ze.DriverGetIpcProperties(f.driver, &ipc))
		shared := spec.IpcPropertyFlagEventPool
		if f.target.isCPUDevice {
			shared |= spec.IpcPropertyFlagMemory
		}
		equal(f, "what it claims to share between processes", ipc.Flags, shared)
		extensions := fetch(f, func(count *uint32, out *spec.DriverExtensionProperties) spec.Result {
			return f.ze.DriverGetExtensionProperties(f.driver, count, out)
		})
		equal(f, "its first extension", unix.ByteSliceToString(extensions[0].Name[:]), "ZE_experimental_global_offset")
	}},
	{"a call can be found by its name", func(f *fixture) {
		var function unsafe.Pointer
		f.must(f.ze.DriverGetExtensionFunctionAddress(f.driver, "zeKernelSetGlobalOffsetExp", &function))
		equal(f, "the address", function, capi.Lookup("zeKernelSetGlobalOffsetExp"))
		f.want(f.ze.DriverGetExtensionFunctionAddress(f.driver, "zeNothing", &function), spec.ResultErrorInvalidArgument)
		equal(f, "the address of an unknown call", function, nil)
	}},
	{"the device has a name, a size and a clock", func(f *fixture) {
		f.must(f.ze.DeviceGetStatus(f.device))
		p := f.deviceProperties(spec.StructureTypeDeviceProperties)
		name := unix.ByteSliceToString(p.Name[:])
		if !strings.HasPrefix(name, "zeoffload ") || p.MaxMemAllocSize < 1<<20 || p.NumSlices*p.NumSubslicesPerSlice*p.NumEUsPerSubslice == 0 {
			f.Errorf("%q has %+v", name, p)
		}
		// The older structure has nanoseconds a tick, and the newer ticks a second.
		ticksASecond := f.deviceProperties(spec.StructureTypeDeviceProperties12).TimerResolution
		equal(f, "a second by the two resolutions", p.TimerResolution*ticksASecond, uint64(time.Second))
		before := f.clock()
		time.Sleep(time.Millisecond)
		if passed := f.clock() - before; passed < ticksASecond/1000 {
			f.Errorf("%d ticks passed in a millisecond or more", passed)
		}
		parts := fetch(f, func(count *uint32, out *spec.DeviceHandle) spec.Result {
			return f.ze.DeviceGetSubDevices(f.device, count, out)
		})
		equal(f, "the number of sub-devices", len(parts), 0)
	}},
	{"the device's limits agree with each other", func(f *fixture) {
		c := f.computeProperties()
		if min(c.MaxGroupSizeX, c.MaxGroupSizeY, c.MaxGroupSizeZ, c.MaxGroupCountX, c.MaxSharedLocalMemory) == 0 || c.MaxGroupSizeX > c.MaxTotalGroupSize {
			f.Errorf("the compute properties are %+v", c)
		}
		for _, size := range c.SubGroupSizes[:c.NumSubGroupSizes] {
			equal(f, "the number of set bits in a sub-group's size", bits.OnesCount32(size), 1)
		}
		m := spec.DeviceModuleProperties{Stype: spec.StructureTypeDeviceModuleProperties}
		f.must(f.ze.DeviceGetModuleProperties(f.device, &m))
		equal(f, "the major version of SPIR-V", m.SpirvVersionSupported>>16, 1)
		equal(f, "whether doubles have features", m.Fp64flags != 0, m.Flags&spec.DeviceModuleFlagFp64 != 0)
		const required = spec.DeviceFpFlagInfNan | spec.DeviceFpFlagRoundToNearest
		equal(f, "the features that every float must have", m.Fp32flags&required, required)
		const work = spec.CommandQueueGroupPropertyFlagCompute | spec.CommandQueueGroupPropertyFlagCopy
		equal(f, "the work that the queue group takes", f.queueGroup().Flags&work, work)
	}},
	{"the device describes its memory", func(f *fixture) {
		memories := fetch(f, func(count *uint32, out *spec.DeviceMemoryProperties) spec.Result {
			return f.ze.DeviceGetMemoryProperties(f.device, count, out)
		})
		if largest := f.deviceProperties(spec.StructureTypeDeviceProperties).MaxMemAllocSize; memories[0].TotalSize < largest {
			f.Errorf("it has %d bytes, but allows an allocation of %d", memories[0].TotalSize, largest)
		}
		caches := fetch(f, func(count *uint32, out *spec.DeviceCacheProperties) spec.Result {
			return f.ze.DeviceGetCacheProperties(f.device, count, out)
		})
		if uint64(caches[0].CacheSize) >= memories[0].TotalSize {
			f.Errorf("its cache has %d bytes", caches[0].CacheSize)
		}
		access := spec.DeviceMemoryAccessProperties{Stype: spec.StructureTypeDeviceMemoryAccessProperties}
		f.must(f.ze.DeviceGetMemoryAccessProperties(f.device, &access))
		inAll := access.HostAllocCapabilities & access.DeviceAllocCapabilities & access.SharedSingleDeviceAllocCapabilities
		equal(f, "the access to every kind of memory", inAll&spec.MemoryAccessCapFlagRw, spec.MemoryAccessCapFlagRw)
		if f.target.strict {
			equal(f, "the access to the host's own memory", access.SharedSystemAllocCapabilities, 0)
		}
	}},
	{"the device claims no external memory", func(f *fixture) {
		external := spec.DeviceExternalMemoryProperties{Stype: spec.StructureTypeDeviceExternalMemoryProperties, MemoryAllocationImportTypes: 1}
		f.must(f.ze.DeviceGetExternalMemoryProperties(f.device, &external))
		equal(f, "the properties of external memory", external, spec.DeviceExternalMemoryProperties{Stype: external.Stype})
	}},
	{"a device is its own only peer, and a context takes no other", func(f *fixture) {
		system := fetch(f, f.ze.DriverGet)[0]
		stranger := get(f, func(out *spec.DeviceHandle) spec.Result { return f.ze.DeviceGet(system, new(uint32(1)), out) })
		for peer, want := range map[spec.DeviceHandle]bool{f.device: true, stranger: false} {
			can := get(f, func(out *uint8) spec.Result { return f.ze.DeviceCanAccessPeer(f.device, peer, out) })
			equal(f, "whether it can access the peer", can != 0, want)
			p := spec.DeviceP2pProperties{Stype: spec.StructureTypeDeviceP2pProperties}
			f.must(f.ze.DeviceGetP2PProperties(f.device, peer, &p))
			equal(f, "the flag for access", p.Flags&spec.DeviceP2pPropertyFlagAccess != 0, want)
		}
		f.must(f.ze.ContextSystemBarrier(f.context, f.device))
		f.want(f.ze.ContextSystemBarrier(f.context, stranger), spec.ResultErrorInvalidNullHandle)
		f.want(f.ze.MemAllocDevice(f.context, onDevice, 4, 0, stranger, new(uintptr)), spec.ResultErrorInvalidNullHandle)
		desc := &spec.ContextDesc{Stype: spec.StructureTypeContextDesc}
		f.want(f.ze.ContextCreateEx(f.driver, desc, []spec.DeviceHandle{stranger}, new(spec.ContextHandle)), spec.ResultErrorInvalidNullHandle)
	}},
	{"a destroyed context is gone", func(f *fixture) {
		context := get(f, func(out *spec.ContextHandle) spec.Result {
			return f.ze.ContextCreateEx(f.driver, &spec.ContextDesc{Stype: spec.StructureTypeContextDesc}, []spec.DeviceHandle{f.device}, out)
		})
		f.must(f.ze.ContextGetStatus(context))
		f.must(f.ze.MemAllocHost(context, onHost, 64, 0, new(uintptr))) // which goes with it
		f.must(f.ze.ContextDestroy(context))
		f.want(f.ze.ContextGetStatus(context), spec.ResultErrorInvalidNullHandle)
		f.want(f.ze.ContextDestroy(context), spec.ResultErrorInvalidNullHandle)
	}},
	{"a context that is destroyed before its children keeps them working, or in strict mode refuses", func(f *fixture) {
		context := get(f, func(out *spec.ContextHandle) spec.Result {
			return f.ze.ContextCreate(f.driver, &spec.ContextDesc{Stype: spec.StructureTypeContextDesc}, out)
		})
		list := get(f, func(out *spec.CommandListHandle) spec.Result {
			return f.ze.CommandListCreateImmediate(context, f.device, queueDesc(spec.CommandQueueModeSynchronous), out)
		})
		if f.target.strict {
			f.want(f.ze.ContextDestroy(context), spec.ResultErrorHandleObjectInUse)
			defer func() { f.must(f.ze.ContextDestroy(context)) }()
		} else {
			f.must(f.ze.ContextDestroy(context))
		}
		words := []int32{7, 0}
		f.must(f.ze.CommandListAppendMemoryCopy(list, pinned(f, words[1:]), pinned(f, words), 4, 0, nil))
		equal(f, "the copy", words[1], 7)
		f.must(f.ze.CommandListDestroy(list))
	}},
	{"a null pointer is refused", func(f *fixture) {
		f.want(f.ze.DeviceGetProperties(f.device, nil), spec.ResultErrorInvalidNullPointer)
		f.want(f.ze.DeviceGet(f.driver, nil, nil), spec.ResultErrorInvalidNullPointer)
		f.want(f.ze.ContextCreate(f.driver, nil, new(spec.ContextHandle)), spec.ResultErrorInvalidNullPointer)
		f.want(f.ze.MemFree(f.context, 0), spec.ResultErrorInvalidNullPointer)
		f.want(f.ze.CommandListAppendLaunchKernel(f.regularList(), f.kernel("bump"), nil, 0, nil), spec.ResultErrorInvalidNullPointer)
	}},
}
