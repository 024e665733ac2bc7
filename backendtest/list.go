package backendtest

import (
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func (f *fixture) execute(queue spec.CommandQueueHandle, fence spec.FenceHandle, lists ...spec.CommandListHandle) spec.Result {
	return f.ze.CommandQueueExecuteCommandLists(queue, lists, fence)
}

var listTests = []test{
	{"a list describes itself", func(f *fixture) {
		desc := queueDesc(spec.CommandQueueModeAsynchronous)
		desc.Index = f.queueGroup().NumQueues - 1
		immediate, regular := f.immediateList(desc), f.regularList()
		for list, isImmediate := range map[spec.CommandListHandle]uint8{immediate: 1, regular: 0} {
			equal(f, "its device", get(f, func(out *spec.DeviceHandle) spec.Result { return f.ze.CommandListGetDeviceHandle(list, out) }), f.device)
			equal(f, "its context", get(f, func(out *spec.ContextHandle) spec.Result { return f.ze.CommandListGetContextHandle(list, out) }), f.context)
			equal(f, "whether it is immediate", get(f, func(out *uint8) spec.Result { return f.ze.CommandListIsImmediate(list, out) }), isImmediate)
			ordinal := uint32(9)
			f.must(f.ze.CommandListGetOrdinal(list, &ordinal))
			equal(f, "its ordinal", ordinal, 0)
		}
		equal(f, "its index", get(f, func(out *uint32) spec.Result { return f.ze.CommandListImmediateGetIndex(immediate, out) }), desc.Index)
		f.want(f.ze.CommandListImmediateGetIndex(regular, new(uint32)), spec.ResultErrorInvalidArgument)
		f.want(f.ze.CommandListHostSynchronize(regular, 0), spec.ResultErrorInvalidArgument)
	}},
	{"a queue that the device lacks is refused", func(f *fixture) {
		for desc, want := range map[spec.CommandQueueDesc]spec.Result{
			{Ordinal: 1}:                      spec.ResultErrorInvalidArgument,
			{Index: f.queueGroup().NumQueues}: spec.ResultErrorInvalidArgument,
			{Mode: 3}:                         spec.ResultErrorInvalidEnumeration,
			{Priority: 3}:                     spec.ResultErrorInvalidEnumeration,
		} {
			f.want(f.ze.CommandQueueCreate(f.context, f.device, &desc, new(spec.CommandQueueHandle)), want)
			f.want(f.ze.CommandListCreateImmediate(f.context, f.device, &desc, new(spec.CommandListHandle)), want)
		}
	}},
	{"a regular list runs each time that it is executed, with the arguments that it was given", func(f *fixture) {
		data := f.upload(0)
		kernel := f.adder(data, 1)
		queue, list := f.queue(), f.regularList()
		f.must(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListAppendBarrier(list, 0, nil))
		setArg(f, kernel, 1, int32(10))
		f.must(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListClose(list))
		setArg(f, kernel, 1, int32(100))
		f.expect(data, 0)
		for _, want := range []int32{11, 22} {
			f.must(f.execute(queue, 0, list))
			f.must(f.ze.CommandQueueSynchronize(queue, forever))
			f.expect(data, want)
		}

		f.must(f.ze.CommandListReset(list))
		f.must(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListClose(list))
		f.must(f.execute(queue, 0, list, list))
		f.must(f.ze.CommandQueueSynchronize(queue, forever))
		f.expect(data, 222)
	}},
	{"a queue takes only closed regular lists, and a closed list takes no commands", func(f *fixture) {
		data := f.upload(0)
		queue, good, open := f.queue(), f.regularList(), f.regularList()
		f.must(f.ze.CommandListAppendLaunchKernel(good, f.adder(data, 1), groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListClose(good))
		f.want(f.ze.CommandListAppendBarrier(good, 0, nil), spec.ResultErrorInvalidArgument, "closed")
		f.want(f.execute(queue, 0), spec.ResultErrorInvalidSize)
		f.want(f.execute(queue, 0, good, open), spec.ResultErrorInvalidArgument, "not closed")
		f.want(f.execute(queue, 0, good, f.asynchronousList()), spec.ResultErrorInvalidCommandListType)
		f.want(f.execute(queue, f.fence(f.queue(), 0), good), spec.ResultErrorInvalidSynchronizationObject)
		f.must(f.ze.CommandQueueSynchronize(queue, forever))
		f.expect(data, 0)
	}},
	{"barriers and in-order lists keep commands in order", func(f *fixture) {
		inOrder := queueDesc(spec.CommandQueueModeAsynchronous)
		inOrder.Flags = spec.CommandQueueFlagInOrder
		data := f.upload(0)
		kernel := f.adder(data, 5)
		for _, way := range []struct {
			list    spec.CommandListHandle
			barrier func(spec.CommandListHandle) spec.Result
		}{
			{f.immediateList(inOrder), func(spec.CommandListHandle) spec.Result { return spec.ResultSuccess }},
			{f.asynchronousList(), func(l spec.CommandListHandle) spec.Result { return f.ze.CommandListAppendBarrier(l, 0, nil) }},
			{f.asynchronousList(), func(l spec.CommandListHandle) spec.Result {
				return f.ze.CommandListAppendMemoryRangesBarrier(l, 1, new(uintptr(4)), new(data), 0, nil)
			}},
		} {
			f.must(f.ze.CommandListAppendMemoryFill(way.list, data, unsafe.Pointer(new(int32(2))), 4, 4, 0, nil))
			f.must(way.barrier(way.list))
			f.must(f.ze.CommandListAppendLaunchKernel(way.list, kernel, groups(1, 1, 1), 0, nil))
			f.must(f.ze.CommandListHostSynchronize(way.list, forever))
			f.expect(data, 7)
		}
	}},
	{"a fence is signalled when its lists are done, and can be used again", func(f *fixture) {
		data, gate := f.upload(0), f.event(0)
		queue, list := f.queue(), f.regularList()
		fence := f.fence(queue, 0)
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.adder(data, 1), groups(1, 1, 1), 0, []spec.EventHandle{gate}))
		f.must(f.ze.CommandListClose(list))
		for _, want := range []int32{1, 2} {
			f.must(f.execute(queue, fence, list))
			f.want(f.ze.FenceHostSynchronize(fence, 1_000_000), spec.ResultNotReady)
			f.want(f.ze.CommandQueueSynchronize(queue, 0), spec.ResultNotReady)
			f.must(f.ze.EventHostSignal(gate))
			f.must(f.ze.FenceHostSynchronize(fence, forever))
			f.must(f.ze.FenceQueryStatus(fence))
			f.expect(data, want)
			f.must(f.ze.FenceReset(fence))
			f.want(f.ze.FenceQueryStatus(fence), spec.ResultNotReady)
			f.must(f.ze.EventHostReset(gate))
		}
		f.must(f.ze.FenceQueryStatus(f.fence(queue, spec.FenceFlagSignaled)))
	}},
	{"threads launch one module's kernel on lists of their own", func(f *fixture) {
		const launches = 50
		module := f.module(f.source("kernels"))
		var threads sync.WaitGroup
		results := map[uintptr]int32{}
		for amount := range int32(4) {
			data := f.upload(0)
			results[data] = launches * amount
			kernel, list := f.kernelOf(module, "add", data), f.synchronousList()
			setArg(f, kernel, 1, amount)
			threads.Go(func() {
				for range launches {
					f.want(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), 0, nil), spec.ResultSuccess)
				}
			})
		}
		threads.Wait()
		for data, want := range results {
			f.expect(data, want)
		}
	}},
}
