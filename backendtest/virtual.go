package backendtest

import (
	"os"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/memfault"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

var page = uintptr(os.Getpagesize())

const (
	readWrite = spec.MemoryAccessAttributeReadwrite
	readOnly  = spec.MemoryAccessAttributeReadonly
	noAccess  = spec.MemoryAccessAttributeNone
)

func (f *fixture) reserve(size uintptr) uintptr {
	f.Helper()
	free := func(address uintptr) spec.Result { return f.ze.VirtualMemFree(f.context, address, size) }
	return create(f, free, func(out *uintptr) spec.Result { return f.ze.VirtualMemReserve(f.context, 0, size, out) })
}

func (f *fixture) physical(flags spec.PhysicalMemFlags, size uintptr) spec.PhysicalMemHandle {
	f.Helper()
	destroy := func(h spec.PhysicalMemHandle) spec.Result { return f.ze.PhysicalMemDestroy(f.context, h) }
	return create(f, destroy, func(out *spec.PhysicalMemHandle) spec.Result {
		return f.ze.PhysicalMemCreate(f.context, f.device, &spec.PhysicalMemDesc{Flags: flags, Size: size}, out)
	})
}

func (f *fixture) write(address uintptr, values ...int32) spec.Result {
	return f.ze.CommandListAppendMemoryCopy(f.synchronousList(), address, pinned(f, values), uintptr(4*len(values)), 0, nil)
}

// alsoChecked runs a case without checks, and then with them.
func alsoChecked(run func(*fixture)) func(*fixture) {
	return func(f *fixture) {
		run(f)
		checked := f.withNewContext()
		f.must(f.ze.ContextEnableChecks(checked.context))
		run(checked)
	}
}

var withoutMapping = test{"virtual memory and IPC of memory are refused, with a reason", func(f *fixture) {
	refused := func(result spec.Result) { f.want(result, spec.ResultErrorUnsupportedFeature, "only the CPU device") }
	refused(f.ze.VirtualMemQueryPageSize(f.context, f.device, 1, new(uintptr)))
	refused(f.ze.VirtualMemReserve(f.context, 0, page, new(uintptr)))
	refused(f.ze.PhysicalMemCreate(f.context, f.device, &spec.PhysicalMemDesc{Size: page}, new(spec.PhysicalMemHandle)))
	refused(f.ze.MemGetIpcHandle(f.context, f.upload(0), new(spec.IpcMemHandle)))
	refused(f.ze.MemGetIpcHandleWithProperties(f.context, f.upload(0), 0, new(spec.IpcMemHandle)))
	refused(f.ze.MemOpenIpcHandle(f.context, f.device, spec.IpcMemHandle{}, 0, new(uintptr)))
}}

var virtualTests = []test{
	{"a kernel runs from one mapping into the next, and physical memory keeps its contents when it is mapped again", alsoChecked(func(f *fixture) {
		base, low, high := f.reserve(4*page), f.physical(0, page), f.physical(0, 2*page)
		f.must(f.ze.VirtualMemMap(f.context, base, page, low, 0, readWrite))
		f.must(f.ze.VirtualMemMap(f.context, base+page, page, high, page, readWrite))
		f.must(f.write(base+page-4, 1, 2))
		f.launch(f.adder(base+page-4, 10), 2)
		f.must(f.ze.VirtualMemUnmap(f.context, base, 2*page))
		f.must(f.ze.VirtualMemMap(f.context, base, 2*page, high, 0, readWrite))
		f.must(f.ze.VirtualMemMap(f.context, base+3*page, page, low, 0, readWrite))
		f.launch(f.adder(base+page, 100), 1)
		f.expect(base+page, 112)
		f.expect(base+4*page-4, 11)

		var physical spec.PhysicalMemProperties
		f.must(f.ze.PhysicalMemGetProperties(f.context, high, &physical))
		p, device := f.allocProperties(base + page)
		equal(f, "the mapping's properties", [3]uint64{uint64(p.Type), p.Id, physical.Size}, [3]uint64{uint64(spec.MemoryTypeDevice), physical.Id, uint64(2 * page)})
		equal(f, "its device", device, f.device)
		var start, size uintptr
		f.must(f.ze.MemGetAddressRange(f.context, base+page, &start, &size))
		equal(f, "its range", [2]uintptr{start, size}, [2]uintptr{base, 2 * page})
		p, _ = f.allocProperties(base + 2*page)
		equal(f, "the type of a page that is not mapped", p.Type, spec.MemoryTypeUnknown)
	})},
	{"a page that is read-only, has no access or is not mapped faults", alsoChecked(func(f *fixture) {
		base := f.reserve(4 * page)
		f.must(f.ze.VirtualMemMap(f.context, base, 3*page, f.physical(0, 3*page), 0, readWrite))
		f.must(f.write(base+page, 6))
		f.must(f.ze.VirtualMemSetAccessAttribute(f.context, base+page, page, readOnly))
		f.must(f.ze.VirtualMemSetAccessAttribute(f.context, base+2*page, page, noAccess))
		kernel := f.adder(base, 1)
		for i, want := range []spec.MemoryAccessAttribute{readWrite, readOnly, noAccess, noAccess} {
			address := base + uintptr(i)*page
			var access spec.MemoryAccessAttribute
			var alike uintptr
			f.must(f.ze.VirtualMemGetAccessAttribute(f.context, address, base+4*page-address, &access, &alike))
			equal(f, "the page's access", access, want)
			equal(f, "the number of pages that are alike", alike/page, []uintptr{1, 1, 2, 1}[i])
			if want != readWrite {
				setArg(f, kernel, 0, address)
				f.want(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(1, 1, 1), 0, nil), spec.ResultErrorUnknown, "invalid memory access")
			}
		}
		f.expect(base+page, 6)
	})},
	{"the host uses physical memory of its own, and in strict mode no other", alsoChecked(func(f *fixture) {
		base := f.reserve(2 * page)
		f.must(f.ze.VirtualMemMap(f.context, base, page, f.physical(spec.PhysicalMemFlagAllocateOnHost, page), 0, readWrite))
		f.must(f.ze.VirtualMemMap(f.context, base+page, page, f.physical(0, page), 0, readWrite))
		view[int32](base, 1)[0] = 3
		f.launch(f.adder(base, 1), 1)
		equal(f, "the host's page", view[int32](base, 1)[0], 4)
		equal(f, "whether the host can read the device's page", hostCanRead(base+page), !f.target.strict)
	})},
	{"a range or a mapping that can't be is refused", alsoChecked(func(f *fixture) {
		size := get(f, func(out *uintptr) spec.Result { return f.ze.VirtualMemQueryPageSize(f.context, f.device, 1, out) })
		equal(f, "the page size", size, page)
		base, memory := f.reserve(2*page), f.physical(0, page)
		f.must(f.ze.VirtualMemMap(f.context, base, page, memory, 0, readWrite))
		f.want(f.ze.VirtualMemMap(f.context, base, page, memory, 0, readWrite), spec.ResultErrorInvalidArgument, "mapped already")
		f.want(f.ze.VirtualMemMap(f.context, base+page, page, memory, page, readWrite), spec.ResultErrorInvalidArgument, "past the end")
		f.want(f.ze.VirtualMemMap(f.context, base+page+1, page, memory, 0, readWrite), spec.ResultErrorUnsupportedAlignment)
		f.want(f.ze.VirtualMemMap(f.context, base+page, page, memory, 0, 3), spec.ResultErrorInvalidEnumeration)
		for _, outside := range []uintptr{base + page, f.alloc(spec.MemoryTypeDevice, 2*page)} {
			f.want(f.ze.VirtualMemUnmap(f.context, outside, 2*page), spec.ResultErrorInvalidArgument, "zeVirtualMemReserve")
		}
		f.want(f.ze.VirtualMemFree(f.context, base, page), spec.ResultErrorInvalidArgument, "whole")
		f.want(f.ze.MemFree(f.context, base), spec.ResultErrorInvalidArgument, "zeVirtualMemFree")
		f.want(f.ze.VirtualMemReserve(f.context, 0, 0, new(uintptr)), spec.ResultErrorUnsupportedSize)
		f.want(f.ze.VirtualMemReserve(f.context, 0, 1<<50, new(uintptr)), spec.ResultErrorOutOfHostMemory)
	})},
}

func hostCanRead(address uintptr) bool {
	return memfault.Catch(func() { atomic.LoadInt32(&view[int32](address, 1)[0]) }) == nil
}
