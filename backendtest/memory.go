package backendtest

import (
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

var kinds = []spec.MemoryType{spec.MemoryTypeDevice, spec.MemoryTypeHost, spec.MemoryTypeShared}

func (f *fixture) allocProperties(address uintptr) (spec.MemoryAllocationProperties, spec.DeviceHandle) {
	p := spec.MemoryAllocationProperties{Stype: spec.StructureTypeMemoryAllocationProperties}
	device := get(f, func(out *spec.DeviceHandle) spec.Result {
		return f.ze.MemGetAllocProperties(f.context, address, &p, out)
	})
	return p, device
}

// counting returns 0, 1, 2 and so on.
func counting(count int) []int32 {
	values := make([]int32, count)
	for i := range values {
		values[i] = int32(i)
	}
	return values
}

var memoryTests = []test{
	{"an allocation is found from any address in it", func(f *fixture) {
		var ids []uint64
		for _, kind := range kinds {
			address := f.alloc(kind, 100)
			p, device := f.allocProperties(address + 99)
			equal(f, "its type", p.Type, kind)
			equal(f, "whether it has a device", device == f.device, kind != spec.MemoryTypeHost)
			equal(f, "whether its id was seen before", slices.Contains(ids, p.Id), false)
			ids = append(ids, p.Id)
			var base, size uintptr
			f.must(f.ze.MemGetAddressRange(f.context, address+50, &base, &size))
			equal(f, "its range", [2]uintptr{base, size}, [2]uintptr{address, 100})
			f.want(f.ze.MemFree(f.context, address+1), spec.ResultErrorInvalidArgument)
		}
	}},
	{"other memory is unknown", func(f *fixture) {
		freed := get(f, func(out *uintptr) spec.Result { return f.tryAlloc(spec.MemoryTypeDevice, 8, 0, out) })
		ofAnother := f.withNewContext().alloc(spec.MemoryTypeShared, 8)
		f.must(f.ze.MemFree(f.context, freed))
		for _, address := range []uintptr{freed, ofAnother, pinned(f, []int32{0})} {
			p, _ := f.allocProperties(address)
			equal(f, "its type", p.Type, spec.MemoryTypeUnknown)
			f.want(f.ze.MemGetAddressRange(f.context, address, nil, nil), spec.ResultErrorInvalidArgument)
			f.want(f.ze.MemFree(f.context, address), spec.ResultErrorInvalidArgument)
		}
	}},
	{"sizes and alignments are honoured or refused", func(f *fixture) {
		largest := uintptr(f.deviceProperties(spec.StructureTypeDeviceProperties).MaxMemAllocSize)
		for _, kind := range kinds {
			for _, align := range []uintptr{1, 64, 4096, 1 << 16} {
				address := get(f, func(out *uintptr) spec.Result { return f.tryAlloc(kind, 3, align, out) })
				equal(f, "the address modulo its alignment", address%align, 0)
				f.must(f.ze.MemFree(f.context, address))
			}
			f.want(f.tryAlloc(kind, 0, 0, new(uintptr)), spec.ResultErrorUnsupportedSize)
			f.want(f.tryAlloc(kind, largest+1, 0, new(uintptr)), spec.ResultErrorUnsupportedSize)
			f.want(f.tryAlloc(kind, 8, 24, new(uintptr)), spec.ResultErrorUnsupportedAlignment)
		}
	}},
	{"the host and kernels see each other's writes to host and shared memory", func(f *fixture) {
		for _, kind := range kinds[1:] {
			address := f.alloc(kind, 12)
			words := view[int32](address, 3)
			copy(words, []int32{1, 2, 3})
			kernel := f.adder(address, 10)
			f.launch(kernel, 3)
			words[1] *= 2
			f.launch(kernel, 3)
			equal(f, "the memory", [3]int32(words), [3]int32{21, 34, 23})
		}
	}},
	{"a copy goes between any kinds of memory, at any offset", func(f *fixture) {
		list := f.synchronousList()
		for _, from := range kinds {
			for _, to := range kinds {
				src, dst := f.alloc(from, 16), f.alloc(to, 16)
				f.must(f.ze.CommandListAppendMemoryCopy(list, src, pinned(f, []int32{1, 2, 3, 4}), 16, 0, nil))
				f.must(f.ze.CommandListAppendMemoryCopy(list, dst, pinned(f, []int32{9, 9, 9, 9}), 16, 0, nil))
				f.must(f.ze.CommandListAppendMemoryCopy(list, dst+4, src+8, 8, 0, nil))
				f.must(f.ze.CommandListAppendMemoryCopy(list, dst, src, 0, 0, nil))
				f.expect(dst, 9, 3, 4, 9)
			}
		}
	}},
	{"a large copy is whole", func(f *fixture) {
		values := counting(3<<20 + 1)
		back := make([]int32, len(values))
		f.must(f.ze.CommandListAppendMemoryCopy(f.synchronousList(), pinned(f, back), f.upload(values...), uintptr(4*len(values)), 0, nil))
		equal(f, "whether the copy is equal", slices.Equal(back, values), true)
	}},
	{"a copy can come from another context", func(f *fixture) {
		other := f.withNewContext()
		src, dst := other.upload(5, 6), f.upload(0, 0)
		f.must(f.ze.CommandListAppendMemoryCopyFromContext(f.synchronousList(), dst, other.context, src, 8, 0, nil))
		f.expect(dst, 5, 6)
	}},
	{"a region copy follows origins and pitches", func(f *fixture) {
		list := f.synchronousList()
		src := f.upload(counting(24)...) // 2 slices of 3 rows of 4
		dst := f.upload(make([]int32, 12)...)
		from := &spec.CopyRegion{OriginX: 4, OriginY: 1, Width: 8, Height: 2, Depth: 2}
		to := &spec.CopyRegion{OriginX: 4, Width: 8, Height: 2, Depth: 2} // in 2 slices of 2 rows of 3
		f.must(f.ze.CommandListAppendMemoryCopyRegion(list, dst, to, 12, 24, src, from, 16, 48, 0, nil))
		f.expect(dst, 0, 5, 6, 0, 9, 10, 0, 17, 18, 0, 21, 22)

		column := &spec.CopyRegion{Width: 4, Height: 3} // a depth of zero has two dimensions
		f.must(f.ze.CommandListAppendMemoryCopyRegion(list, dst, column, 4, 0, src+12, column, 16, 0, 0, nil))
		f.expect(dst, 3, 7, 11, 0)
		f.want(f.ze.CommandListAppendMemoryCopyRegion(list, dst, to, 12, 24, src, column, 16, 48, 0, nil), spec.ResultErrorInvalidArgument)
	}},
	{"a fill repeats a pattern of each size", func(f *fixture) {
		list := f.synchronousList()
		largest := f.queueGroup().MaxMemoryFillPatternSize
		pattern := make([]byte, 2*largest)
		for i := range pattern {
			pattern[i] = byte(i%250 + 1)
		}
		for _, kind := range kinds {
			for size := uintptr(1); size <= largest; size *= 2 {
				// It starts off the pattern's alignment, and ends within a copy of it.
				const margin = 3
				filled := 3*size - size/2
				got := make([]byte, margin+filled+margin)
				address := f.alloc(kind, uintptr(len(got)))
				f.must(f.ze.CommandListAppendMemoryCopy(list, address, pinned(f, got), uintptr(len(got)), 0, nil))
				f.must(f.ze.CommandListAppendMemoryFill(list, address+margin, unsafe.Pointer(&pattern[0]), size, filled, 0, nil))
				f.must(f.ze.CommandListAppendMemoryCopy(list, pinned(f, got), address, uintptr(len(got)), 0, nil))
				want := slices.Concat(make([]byte, margin), slices.Repeat(pattern[:size], 3)[:filled], make([]byte, margin))
				if !slices.Equal(got, want) {
					f.Errorf("a pattern of %d bytes gave %v", size, got)
				}
			}
		}
		for _, size := range []uintptr{0, 3, 2 * largest} {
			f.want(f.ze.CommandListAppendMemoryFill(list, f.upload(0), unsafe.Pointer(&pattern[0]), size, 4, 0, nil), spec.ResultErrorInvalidSize)
		}
	}},
	{"hints change nothing", func(f *fixture) {
		list := f.synchronousList()
		address := f.alloc(spec.MemoryTypeShared, 4)
		view[int32](address, 1)[0] = 8
		f.must(f.ze.CommandListAppendMemAdvise(list, f.device, address, 4, spec.MemoryAdviceSetReadMostly))
		f.must(f.ze.CommandListAppendMemoryPrefetch(list, address, 4))
		f.launch(f.adder(address, 1), 1)
		f.expect(address, 9)
	}},
	{"a kernel follows a pointer to memory that is resident, or that its flags allow", func(f *fixture) {
		target, out := f.upload(77), f.upload(0)
		holder := f.alloc(spec.MemoryTypeHost, 8)
		view[uintptr](holder, 1)[0] = target
		kernel := f.kernel("follow", out, holder)
		f.must(f.ze.ContextMakeMemoryResident(f.context, f.device, target, 4))
		f.launch(kernel, 1)
		f.expect(out, 77)

		f.must(f.ze.ContextEvictMemory(f.context, f.device, target, 4))
		if f.target.strict && f.target.isCPUDevice {
			f.want(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(1, 1, 1), 0, nil), spec.ResultErrorUnknown, "invalid memory access")
		}
		f.launch(f.adder(target, 1), 1)
		f.must(f.ze.KernelSetIndirectAccess(kernel, spec.KernelIndirectAccessFlagDevice))
		flags := get(f, func(out *spec.KernelIndirectAccessFlags) spec.Result {
			return f.ze.KernelGetIndirectAccess(kernel, out)
		})
		equal(f, "the flags", flags, spec.KernelIndirectAccessFlagDevice)
		f.launch(kernel, 1)
		f.expect(out, 78)
		f.want(f.ze.KernelSetIndirectAccess(kernel, 8), spec.ResultErrorInvalidEnumeration)
	}},
}
