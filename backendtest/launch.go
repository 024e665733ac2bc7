package backendtest

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// pointerTo returns the address of a copy of a value, which stays valid until the test ends.
func pointerTo[T comparable](f *fixture, value T) unsafe.Pointer {
	f.pins.Pin(&value)
	return unsafe.Pointer(&value)
}

// launchTests are for the other ways to give a list its work.
var launchTests = []test{
	{"one call gives a launch its group size and its arguments", func(f *fixture) {
		list, module := f.synchronousList(), f.module(f.source("kernels"))
		launch := func(name string, count, size uint32, arguments ...unsafe.Pointer) spec.Result {
			groupSize := spec.GroupSize{GroupSizeX: size, GroupSizeY: 1, GroupSizeZ: 1}
			return f.ze.CommandListAppendLaunchKernelWithArguments(list, f.kernelOf(module, name), *groups(count, 1, 1), groupSize, &arguments[0], 0, 0, nil)
		}
		data, localSize := f.upload(counting(8)...), pointerTo(f, uintptr(16))
		f.must(launch("reverse", 2, 4, pointerTo(f, data), localSize, localSize))
		f.expect(data, 3, 2, 1, 0, 7, 6, 5, 4)
		f.must(launch("arguments", 1, 1, pointerTo(f, data), pointerTo(f, int8(-3)), pointerTo(f, int64(9)<<32), pointerTo(f, float32(1.25)),
			pointerTo(f, [2]int64{2, 40}), pointerTo(f, uintptr(0))))
		f.expect(data, -3, 9, 5, 42, -1)
		f.want(launch("add", 1, 1, pointerTo(f, data), nil), spec.ResultErrorInvalidNullPointer, "argument 1")
	}},
	{"the calls with parameters do what the plain ones do, and refuse a parameter that they don't know", func(f *fixture) {
		list, data := f.synchronousList(), f.upload(0, 0, 0)
		kernel := f.adder(data, 1)
		f.must(f.ze.CommandListAppendMemoryFillWithParameters(list, data, pointerTo(f, int32(4)), 4, 8, 0, 0, nil))
		f.must(f.ze.CommandListAppendLaunchKernelWithParameters(list, kernel, groups(1, 1, 1), 0, 0, nil))
		f.must(f.ze.CommandListAppendMemoryCopyWithParameters(list, data+8, data, 4, 0, 0, nil))
		f.expect(data, 5, 4, 5)
		cooperative := pinned(f, []extension{{stype: spec.StructureTypeCommandListAppendParamCooperativeDesc, values: [4]uint32{1}}})
		f.want(f.ze.CommandListAppendLaunchKernelWithParameters(list, kernel, groups(1<<20, 1, 1), cooperative, 0, nil),
			spec.ResultErrorInvalidGlobalWidthDimension, "at once")
		f.want(f.ze.CommandListAppendMemoryCopyWithParameters(list, data+8, data, 4, cooperative, 0, nil), spec.ResultErrorUnsupportedFeature, "pNext")
	}},
	{"a narrow argument may be given as eight bytes, except in strict mode", func(f *fixture) {
		out := f.upload(0, 0, 0, 0, 0)
		kernel := f.kernel("arguments", out)
		result := f.ze.KernelSetArgumentValue(kernel, 3, 8, pointerTo(f, [2]float32{1.25, 99}))
		if f.target.strict {
			f.want(result, spec.ResultErrorInvalidKernelArgumentSize)
			return
		}
		f.must(result)
		setArg(f, kernel, 1, [8]int8{-3, 99})
		setArg(f, kernel, 2, int64(9)<<32)
		setArg(f, kernel, 4, [2]int64{2, 40})
		setArg(f, kernel, 5, uintptr(0))
		f.launch(kernel, 1)
		f.expect(out, -3, 9, 5, 42, -1)
	}},
	{"of several indirect launches, as many run as the device's memory says", func(f *fixture) {
		data, module := f.upload(0, 0, 0), f.module(f.source("kernels"))
		var kernels []spec.KernelHandle
		for i, amount := range []int32{1, 10, 100} {
			kernels = append(kernels, f.kernelOf(module, "add", data+4*uintptr(i)))
			setArg(f, kernels[i], 1, amount)
		}
		count, sizes, done := f.upload(3), f.upload(1, 1, 1, 2, 1, 1, 1, 1, 1), f.event(0)
		queue, list := f.queue(), f.regularList()
		f.must(f.ze.CommandListAppendLaunchMultipleKernelsIndirect(list, kernels, count, sizes, done, nil))
		f.must(f.ze.CommandListClose(list))
		f.launch(f.adder(count, -1), 1)
		f.must(f.execute(queue, 0, list))
		f.must(f.ze.EventHostSynchronize(done, forever))
		f.expect(data, 1, 10, 10)
	}},
	{"an immediate list runs regular ones, between its waits and its signal", func(f *fixture) {
		data, gate, done := f.upload(0), f.event(0), f.event(0)
		immediate, regular := f.asynchronousList(), f.regularList()
		twice := []spec.CommandListHandle{regular, regular}
		f.must(f.ze.CommandListAppendLaunchKernel(regular, f.adder(data, 3), groups(1, 1, 1), 0, nil))
		f.want(f.ze.CommandListImmediateAppendCommandListsExp(immediate, twice, 0, nil), spec.ResultErrorInvalidArgument, "not closed")
		f.must(f.ze.CommandListClose(regular))
		f.want(f.ze.CommandListImmediateAppendCommandListsExp(regular, twice, 0, nil), spec.ResultErrorInvalidCommandListType)
		f.must(f.ze.CommandListImmediateAppendCommandListsWithParameters(immediate, twice, 0, done, after(gate)))
		f.want(f.ze.EventHostSynchronize(done, 1_000_000), spec.ResultNotReady)
		f.expect(data, 0)
		f.must(f.ze.EventHostSignal(gate))
		f.must(f.ze.EventHostSynchronize(done, forever))
		f.expect(data, 6)
	}},
	{"a host function is called in its turn, though nothing waits for its list", func(f *fixture) {
		// Any C function of one pointer will do, and this one has an effect that can be waited for.
		signal := spec.HostFunctionCallback(uintptr(capi.Lookup("zeEventHostSignal")))
		list, data, gate, called := f.asynchronousList(), f.upload(0), f.event(0), f.event(0)
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.adder(data, 2), groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListAppendHostFunction(list, signal, uintptr(called), 0, 0, after(gate)))
		f.want(f.ze.EventHostSynchronize(called, 1_000_000), spec.ResultNotReady)
		f.must(f.ze.EventHostSignal(gate))
		f.must(f.ze.EventHostSynchronize(called, forever))
		f.expect(data, 2)
		f.want(f.ze.CommandListAppendHostFunction(list, 0, 0, 0, 0, nil), spec.ResultErrorInvalidNullPointer)
	}},
	{"a wait for the device covers every queue and list", func(f *fixture) {
		data := f.upload(0, 0)
		queue, list := f.queue(), f.regularList()
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.adder(data, 1), groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListClose(list))
		f.must(f.execute(queue, 0, list))
		f.must(f.ze.CommandListAppendLaunchKernel(f.asynchronousList(), f.adder(data+4, 2), groups(1, 1, 1), 0, nil))
		f.must(f.ze.DeviceSynchronize(f.device))
		f.expect(data, 1, 2)
	}},
}
