package backendtest

import (
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func (f *fixture) kernelProperties(kernel spec.KernelHandle) spec.KernelProperties {
	p := spec.KernelProperties{Stype: spec.StructureTypeKernelProperties}
	f.must(f.ze.KernelGetProperties(kernel, &p))
	return p
}

func (f *fixture) suggestGroupSize(kernel spec.KernelHandle, global [3]uint32) (size [3]uint32) {
	f.must(f.ze.KernelSuggestGroupSize(kernel, global[0], global[1], global[2], &size[0], &size[1], &size[2]))
	return size
}

var kernelTests = []test{
	{"a kernel describes itself", func(f *fixture) {
		kernel := f.kernel("fixed")
		name := fetch(f, func(size *uintptr, out *byte) spec.Result { return f.ze.KernelGetName(kernel, size, out) })
		equal(f, "its name", string(name), "fixed\x00")
		p := f.kernelProperties(kernel)
		equal(f, "the number of arguments", p.NumKernelArgs, 1)
		equal(f, "the required size", [3]uint32{p.RequiredGroupSizeX, p.RequiredGroupSizeY, p.RequiredGroupSizeZ}, [3]uint32{4, 2, 1})
		if p.LocalMemSize < 8*4 || p.MaxSubgroupSize*p.MaxNumSubgroups < 8 {
			f.Errorf("its properties are %+v", p)
		}
		f.must(f.ze.KernelSetCacheConfig(kernel, spec.CacheConfigFlagLargeSlm))
		f.want(f.ze.KernelSetCacheConfig(kernel, 4), spec.ResultErrorInvalidEnumeration)
	}},
	{"every kind of argument arrives", func(f *fixture) {
		type tagged struct {
			tag   int8
			value int64
		}
		out := f.upload(0, 0, 0, 0, 0)
		kernel := f.kernel("arguments", out)
		setArg(f, kernel, 1, int8(-3))
		setArg(f, kernel, 2, int64(9)<<32)
		setArg(f, kernel, 3, float32(1.25))
		setArg(f, kernel, 4, tagged{2, 40})
		f.want(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(1, 1, 1), 0, nil), spec.ResultErrorInvalidArgument, "argument 5")
		f.must(f.ze.KernelSetArgumentValue(kernel, 5, 8, nil))
		f.launch(kernel, 1)
		f.expect(out, -3, 9, 5, 42, -1)
		setArg(f, kernel, 5, f.upload(0, 6)+4) // a pointer into the middle of an allocation
		f.launch(kernel, 1)
		f.expect(out+16, 6)

		value := unsafe.Pointer(new(int64))
		f.want(f.ze.KernelSetArgumentValue(kernel, 6, 8, value), spec.ResultErrorInvalidKernelArgumentIndex)
		f.want(f.ze.KernelSetArgumentValue(kernel, 3, 2, value), spec.ResultErrorInvalidKernelArgumentSize)
	}},
	{"work-items get their ids in three dimensions, with an offset", func(f *fixture) {
		out := f.upload(make([]int32, 16)...)
		kernel := f.kernel("ids", out)
		f.must(f.ze.KernelSetGroupSize(kernel, 2, 1, 2))
		f.must(f.ze.KernelSetGlobalOffsetExp(kernel, 1, 2, 3))
		f.must(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(2, 2, 1), 0, nil))
		f.expect(out, 321, 322, 323, 324, 331, 332, 333, 334, 421, 422, 423, 424, 431, 432, 433, 434)
	}},
	{"a launch of no groups does nothing, and still signals", func(f *fixture) {
		data, done := f.upload(1), f.event(0)
		f.must(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), f.adder(data, 1), groups(1, 0, 1), done, nil))
		f.must(f.ze.EventQueryStatus(done))
		f.expect(data, 1)
	}},
	{"arguments in work-group memory are apart, and within the device's limit", func(f *fixture) {
		data := f.upload(counting(8)...)
		kernel := f.kernel("reverse", data)
		f.must(f.ze.KernelSetGroupSize(kernel, 4, 1, 1))
		limit := uintptr(f.computeProperties().MaxSharedLocalMemory)
		f.want(f.ze.KernelSetArgumentValue(kernel, 1, limit+1, nil), spec.ResultErrorInvalidKernelArgumentSize)
		f.must(f.ze.KernelSetArgumentValue(kernel, 1, limit, nil))
		f.must(f.ze.KernelSetArgumentValue(kernel, 2, 16, nil))
		f.want(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(2, 1, 1), 0, nil), spec.ResultErrorOutOfDeviceMemory, "work-group memory")
		f.must(f.ze.KernelSetArgumentValue(kernel, 1, 16, nil))
		f.launch(kernel, 2)
		f.expect(data, 3, 2, 1, 0, 7, 6, 5, 4)
	}},
	{"a kernel that requires a group size gets no other", func(f *fixture) {
		data := f.upload(counting(8)...)
		kernel := f.kernel("fixed", data)
		equal(f, "the suggested size", f.suggestGroupSize(kernel, [3]uint32{64, 64, 1}), [3]uint32{4, 2, 1})
		f.want(f.ze.KernelSetGroupSize(kernel, 8, 1, 1), spec.ResultErrorInvalidGroupSizeDimension)
		f.launch(kernel, 1)
		f.expect(data, 7, 6, 5, 4, 3, 2, 1, 0)
	}},
	{"a suggested group size divides the work, and an impossible one is refused", func(f *fixture) {
		kernel := f.kernel("bump")
		for _, global := range [][3]uint32{{1, 1, 1}, {97, 1, 1}, {1 << 20, 1, 1}, {48, 35, 6}, {1, 1, 1 << 16}} {
			size := f.suggestGroupSize(kernel, global)
			equal(f, "the remainder", [3]uint32{global[0] % size[0], global[1] % size[1], global[2] % size[2]}, [3]uint32{})
			f.must(f.ze.KernelSetGroupSize(kernel, size[0], size[1], size[2]))
		}
		out := new(uint32)
		f.want(f.ze.KernelSuggestGroupSize(kernel, 0, 1, 1, out, out, out), spec.ResultErrorInvalidGlobalWidthDimension)
		f.want(f.ze.KernelSetGroupSize(kernel, 1, 0, 1), spec.ResultErrorInvalidGroupSizeDimension)
		f.want(f.ze.KernelSetGroupSize(kernel, f.computeProperties().MaxTotalGroupSize, 2, 1), spec.ResultErrorInvalidGroupSizeDimension)
	}},
	{"an indirect launch reads its group count when it runs", func(f *fixture) {
		data, count := f.upload(0, 0, 0, 0), f.upload(1, 1, 1)
		queue, list := f.queue(), f.regularList()
		f.must(f.ze.CommandListAppendLaunchKernelIndirect(list, f.adder(data, 1), count, 0, nil))
		f.must(f.ze.CommandListClose(list))
		f.launch(f.adder(count, 2), 1)
		f.must(f.execute(queue, 0, list))
		f.must(f.ze.CommandQueueSynchronize(queue, forever))
		f.expect(data, 1, 1, 1, 0)
	}},
	{"a cooperative launch takes as many groups as the kernel suggests, and no more", func(f *fixture) {
		data := f.upload(make([]int32, 1<<12)...)
		kernel, list := f.adder(data, 1), f.synchronousList()
		most := get(f, func(out *uint32) spec.Result { return f.ze.KernelSuggestMaxCooperativeGroupCount(kernel, out) })
		equal(f, "whether the queue group takes them", f.queueGroup().Flags&spec.CommandQueueGroupPropertyFlagCooperativeKernels != 0, most > 0)
		f.want(f.ze.CommandListAppendLaunchCooperativeKernel(list, kernel, groups(most+1, 1, 1), 0, nil), spec.ResultErrorInvalidGlobalWidthDimension)
		f.must(f.ze.CommandListAppendLaunchCooperativeKernel(list, kernel, groups(most, 1, 1), 0, nil))
		f.expect(data, append(slices.Repeat([]int32{1}, int(most)), 0)...)
	}},
}
