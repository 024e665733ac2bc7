package backendtest

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// ask returns what a query about a handle stores.
func ask[H ~uintptr, T comparable](f *fixture, query func(H, *T) spec.Result, handle H) T {
	f.Helper()
	return get(f, func(out *T) spec.Result { return query(handle, out) })
}

var queryTests = []test{
	{"a queue and a list tell what they were created with", func(f *fixture) {
		desc := spec.CommandQueueDesc{
			Index: 3, Flags: spec.CommandQueueFlagInOrder, Mode: spec.CommandQueueModeAsynchronous, Priority: spec.CommandQueuePriorityPriorityLow,
		}
		queue := create(f, f.ze.CommandQueueDestroy, func(out *spec.CommandQueueHandle) spec.Result {
			return f.ze.CommandQueueCreate(f.context, f.device, &desc, out)
		})
		equal(f, "the queue's descriptor", spec.CommandQueueDesc{
			Ordinal:  ask(f, f.ze.CommandQueueGetOrdinal, queue),
			Index:    ask(f, f.ze.CommandQueueGetIndex, queue),
			Flags:    ask(f, f.ze.CommandQueueGetFlags, queue),
			Mode:     ask(f, f.ze.CommandQueueGetMode, queue),
			Priority: ask(f, f.ze.CommandQueueGetPriority, queue),
		}, desc)
		list := f.immediateList(&desc)
		equal(f, "the immediate list's descriptor", spec.CommandQueueDesc{
			Index:    ask(f, f.ze.CommandListImmediateGetIndex, list),
			Flags:    ask(f, f.ze.CommandListImmediateGetFlags, list),
			Mode:     ask(f, f.ze.CommandListImmediateGetMode, list),
			Priority: ask(f, f.ze.CommandListImmediateGetPriority, list),
		}, desc)
		equal(f, "the regular list's flags", ask(f, f.ze.CommandListGetFlags, f.inOrderRegularList()), spec.CommandListFlagInOrder)
		equal(f, "the device's root", ask(f, f.ze.DeviceGetRootDevice, f.device), 0)
	}},
	{"a pool and an event tell what they were created with", func(f *fixture) {
		pool := f.eventPool(spec.EventPoolFlagKernelTimestamp)
		event := create(f, f.ze.EventDestroy, func(out *spec.EventHandle) spec.Result {
			return f.ze.EventCreate(pool, &spec.EventDesc{Signal: spec.EventScopeFlagHost, Wait: spec.EventScopeFlagDevice}, out)
		})
		equal(f, "the pool's context", ask(f, f.ze.EventPoolGetContextHandle, pool), f.context)
		equal(f, "its flags", ask(f, f.ze.EventPoolGetFlags, pool), spec.EventPoolFlagKernelTimestamp)
		equal(f, "the event's pool", ask(f, f.ze.EventGetEventPool, event), pool)
		equal(f, "the scope of its signal", ask(f, f.ze.EventGetSignalScope, event), spec.EventScopeFlagHost)
		equal(f, "the scope of its wait", ask(f, f.ze.EventGetWaitScope, event), spec.EventScopeFlagDevice)
	}},
	{"each query for timestamps gives the same ones", func(f *fixture) {
		event, before := f.event(spec.EventPoolFlagKernelMappedTimestamp), f.clock()
		f.must(f.ze.CommandListAppendSignalEvent(f.synchronousList(), event))
		want := ask(f, f.ze.EventQueryKernelTimestamp, event)
		equal(f, "whether it ended after it was appended", want.Global.KernelEnd >= before, true)
		got := fetch(f, func(count *uint32, out *spec.KernelTimestampResult) spec.Result {
			return f.ze.EventQueryTimestampsExp(event, f.device, count, out)
		})
		got = append(got, spec.KernelTimestampResult{}, spec.KernelTimestampResult{})
		pinned(f, got)
		results := &spec.EventQueryKernelTimestampsResultsExtProperties{PKernelTimestampsBuffer: &got[1], PSynchronizedTimestampsBuffer: &got[2]}
		f.must(f.ze.EventQueryKernelTimestampsExt(event, f.device, new(uint32(1)), results))
		equal(f, "the timestamps", [3]spec.KernelTimestampResult(got), [...]spec.KernelTimestampResult{want, want, want})
	}},
	{"the default context is always the same, works, and can't be destroyed", func(f *fixture) {
		other := *f
		other.context = f.ze.DriverGetDefaultContext(f.driver)
		equal(f, "the second answer", f.ze.DriverGetDefaultContext(f.driver), other.context)
		f.want(f.ze.ContextDestroy(other.context), spec.ResultErrorInvalidArgument, "default context")
		other.expect(other.upload(4), 4)
	}},
	{"a call that returns a handle or a number never returns a result in its place", func(f *fixture) {
		system := fetch(f, f.ze.DriverGet)[0]
		device := get(f, func(out *spec.DeviceHandle) spec.Result { return f.ze.DeviceGet(system, new(uint32(1)), out) })
		f.must(f.ze.ContextGetStatus(f.ze.RuntimeGetDefaultContext()))
		equal(f, "the default driver's context", f.ze.RuntimeGetDefaultContext(), f.ze.DriverGetDefaultContext(system))
		equal(f, "the first device", f.ze.RuntimeTranslateIdentifierToDeviceHandle(0), device)
		equal(f, "its identifier", f.ze.RuntimeTranslateDeviceHandleToIdentifier(device), 0)

		equal(f, "the context of no driver", f.ze.DriverGetDefaultContext(0), 0)
		equal(f, "the identifier of no device", f.ze.RuntimeTranslateDeviceHandleToIdentifier(0), math.MaxUint32)
		equal(f, "a device that is not there", f.ze.RuntimeTranslateIdentifierToDeviceHandle(1), 0)
		equal(f, "the reason", spec.GoString(get(f, f.ze.RuntimeGetLastErrorDescription)), "no device has that identifier")
	}},
	{"Sysman lists the device, under the name and the UUID that it has elsewhere", func(f *fixture) {
		f.must(f.ze.SysmanInit(0))
		equal(f, "whether it has the same drivers", slices.Equal(fetch(f, f.ze.SysmanDriverGet), fetch(f, f.ze.DriverGet)), true)
		device := fetch(f, func(count *uint32, out *spec.DeviceHandle) spec.Result {
			return f.ze.SysmanDeviceGet(f.driver, count, out)
		})[0]
		core := f.deviceProperties(spec.StructureTypeDeviceProperties)
		more := []spec.SysmanDeviceExtProperties{{Stype: spec.SysmanStructureTypeDeviceExtProperties}}
		p := spec.SysmanDeviceProperties{PNext: pinned(f, more)}
		f.must(f.ze.SysmanDeviceGetProperties(device, &p))
		equal(f, "its core properties", p.Core, core)
		equal(f, "its UUID", more[0].Uuid.Id, core.Uuid)
		equal(f, "its state", ask(f, f.ze.SysmanDeviceGetState, device), spec.SysmanDeviceState{})

		extensions := fetch(f, func(count *uint32, out *spec.SysmanDriverExtensionProperties) spec.Result {
			return f.ze.SysmanDriverGetExtensionProperties(f.driver, count, out)
		})
		equal(f, "its extension", unix.ByteSliceToString(extensions[0].Name[:]), "ZES_experimental_sysman_device_mapping")
		var found spec.DeviceHandle
		f.must(f.ze.SysmanDriverGetDeviceByUuidExp(f.driver, more[0].Uuid, &found, new(uint8), new(uint32)))
		equal(f, "the device of that UUID", found, device)
		f.want(f.ze.SysmanDriverGetDeviceByUuidExp(f.driver, spec.SysmanUuid{}, &found, new(uint8), new(uint32)), spec.ResultErrorInvalidArgument)
		for _, enumerate := range []func(spec.DeviceHandle, *uint32, uintptr) spec.Result{
			f.ze.SysmanDeviceGetSubDevicePropertiesExp, f.ze.SysmanDeviceEnumFabricPorts, f.ze.SysmanDeviceEnumFans,
			f.ze.SysmanDeviceEnumFrequencyDomains, f.ze.SysmanDeviceEnumPowerDomains,
		} {
			count := uint32(9)
			f.must(enumerate(device, &count, 0))
			equal(f, "the number of parts", count, 0)
		}
	}},
	{"Sysman doesn't count allocated memory as free", func(f *fixture) {
		memory := fetch(f, func(count *uint32, out *spec.SysmanMemHandle) spec.Result {
			return f.ze.SysmanDeviceEnumMemoryModules(f.device, count, out)
		})[0]
		const allocated = 8 << 20
		f.alloc(spec.MemoryTypeDevice, allocated)
		size, state := ask(f, f.ze.SysmanMemoryGetProperties, memory).PhysicalSize, ask(f, f.ze.SysmanMemoryGetState, memory)
		if state.Size != size || state.Free == 0 || state.Free > size-allocated {
			f.Errorf("of %d bytes, the state is %+v", size, state)
		}
	}},
}
