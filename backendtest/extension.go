package backendtest

import (
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// extension is a structure for pNext, whose first members are numbers.
type extension struct {
	stype  spec.StructureType
	next   uintptr
	values [4]uint32
}

// hasExtension checks the result of a call that the target has, or else must refuse. It returns has.
func (f *fixture) hasExtension(has bool, result spec.Result) bool {
	f.Helper()
	if has {
		f.must(result)
	} else {
		f.want(result, spec.ResultErrorUnsupportedFeature)
	}
	return has
}

var extensionTests = []test{
	{"a hint in pNext is accepted, and anything else is refused", func(f *fixture) {
		alloc := func(next uintptr) spec.Result {
			return f.ze.MemAllocHost(f.context, &spec.HostMemAllocDesc{PNext: next}, 4, 0, new(uintptr))
		}
		chain := []extension{{stype: spec.StructureTypeRelaxedAllocationLimitsExpDesc}, {stype: spec.StructureTypeExternalMemoryImportFd}}
		f.must(alloc(pinned(f, chain)))
		chain[0].next = pinned(f, chain[1:])
		f.want(alloc(pinned(f, chain)), spec.ResultErrorUnsupportedFeature, "import of memory")
		chain[0].next = pinned(f, chain)
		f.want(alloc(pinned(f, chain)), spec.ResultErrorInvalidArgument, "pNext")
	}},
	{"a question in pNext is answered", func(f *fixture) {
		units := []extension{{stype: spec.StructureTypeEuCountExt}}
		p := spec.DeviceProperties{Stype: spec.StructureTypeDeviceProperties, PNext: pinned(f, units)}
		f.must(f.ze.DeviceGetProperties(f.device, &p))
		equal(f, "the number of execution units", units[0].values[0], p.NumSlices*p.NumSubslicesPerSlice*p.NumEUsPerSubslice)

		kernel := f.kernel("bump")
		largest := []extension{{stype: spec.StructureTypeKernelMaxGroupSizeExtProperties}}
		f.must(f.ze.KernelGetProperties(kernel, &spec.KernelProperties{PNext: pinned(f, largest)}))
		f.must(f.ze.KernelSetGroupSize(kernel, largest[0].values[0], 1, 1))
		f.want(f.ze.KernelSetGroupSize(kernel, largest[0].values[0]+1, 1, 1), spec.ResultErrorInvalidGroupSizeDimension)
	}},
	{"a context's settings can't change once it is used", func(f *fixture) {
		f.must(f.ze.ContextReportFaultsOnce(f.context))
		f.alloc(spec.MemoryTypeHost, 1)
		f.want(f.ze.ContextReportFaultsOnce(f.context), spec.ResultErrorHandleObjectInUse)
		f.want(f.ze.ContextEnableChecks(f.context), spec.ResultErrorHandleObjectInUse)
		f.want(f.ze.ContextSetImports(f.context, nil), spec.ResultErrorHandleObjectInUse)
	}},
	{"checks find an overrun, or are refused", func(f *fixture) {
		if !f.hasExtension(f.target.isCPUDevice, f.ze.ContextEnableChecks(f.context)) {
			return
		}
		kernel := f.adder(f.upload(0, 0), 1)
		f.want(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(3, 1, 1), 0, nil), spec.ResultErrorUnknown, `kernel "add": out of bounds`)
	}},
	{"a kernel calls the host's C function, or that is refused", func(f *fixture) {
		if !f.hasExtension(f.target.isCPUDevice, f.ze.ContextSetImports(f.context, []spec.ZeoffloadImport{{Name: f.cString("weigh"), Function: f.target.weigh}})) {
			return
		}
		out := f.upload(0)
		f.launch(f.kernelOf(f.module(f.source("weigh")), "call", out, f.upload(8, 0)), 1)
		f.expect(out, -1*2.5*8)
	}},
	{"an abort stops a kernel that would never end, or is refused", func(f *fixture) {
		list := f.asynchronousList()
		if !f.hasExtension(f.target.canAbort, f.ze.CommandListAbort(list)) {
			return
		}
		stop, done := f.upload(0), f.event(0)
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.kernel("spin", stop), groups(1, 1, 1), done, nil))
		f.want(f.ze.EventHostSynchronize(done, 1_000_000), spec.ResultNotReady)
		f.must(f.ze.CommandListAbort(list))
		f.want(f.ze.EventHostSynchronize(done, forever), spec.ResultErrorUnknown, `kernel "spin": stopped`)
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.adder(stop, 4), groups(1, 1, 1), 0, nil))
		f.want(f.ze.CommandListHostSynchronize(list, forever), spec.ResultErrorUnknown) // it covers the aborted launch too
		f.expect(stop, 4)
	}},
	{"a launch whose module is gone fails, and the next event carries the fault", func(f *fixture) {
		module := get(f, func(out *spec.ModuleHandle) spec.Result {
			return f.ze.ModuleCreate(f.context, f.device, f.source("kernels"), out, nil)
		})
		kernel := get(f, func(out *spec.KernelHandle) spec.Result { return f.tryKernel(module, "bump", out) })
		data, done := f.upload(0), f.event(0)
		queue, list := f.queue(), f.regularList()
		f.must(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), 0, nil))
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.adder(data, 1), groups(1, 1, 1), done, nil))
		f.must(f.ze.CommandListClose(list))
		f.must(f.ze.KernelDestroy(kernel))
		f.must(f.ze.ModuleDestroy(module))
		f.must(f.execute(queue, 0, list))
		f.want(f.ze.EventHostSynchronize(done, forever), spec.ResultErrorUnknown, "its module was destroyed")
		f.want(f.ze.CommandQueueSynchronize(queue, forever), spec.ResultErrorUnknown, "its module was destroyed")
		f.expect(data, 0) // the command after the fault was skipped
	}},
}
