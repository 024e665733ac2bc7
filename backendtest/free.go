package backendtest

import (
	"time"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// unmanaged returns device memory that holds a value, and that the test itself must free.
func (f *fixture) unmanaged(value int32) uintptr {
	address := get(f, func(out *uintptr) spec.Result { return f.tryAlloc(spec.MemoryTypeDevice, 4, 0, out) })
	f.must(f.ze.CommandListAppendMemoryCopy(f.synchronousList(), address, pinned(f, []int32{value}), 4, 0, nil))
	return address
}

var (
	blocking = &spec.MemoryFreeExtDesc{FreePolicy: spec.DriverMemoryFreePolicyExtFlagBlockingFree}
	deferred = &spec.MemoryFreeExtDesc{FreePolicy: spec.DriverMemoryFreePolicyExtFlagDeferFree}
)

var freeTests = []test{
	{"a blocking free waits for the commands that use the memory, and for no others", func(f *fixture) {
		used, unused, copied := f.unmanaged(8), f.unmanaged(0), f.upload(0)
		list, gate := f.asynchronousList(), f.event(0)
		f.must(f.ze.CommandListAppendMemoryCopy(list, copied, used, 4, 0, after(gate)))
		f.must(f.ze.MemFreeExt(f.context, blocking, unused))
		opened := make(chan spec.Result)
		time.AfterFunc(2*time.Millisecond, func() { opened <- f.ze.EventHostSignal(gate) })
		f.must(f.ze.MemFreeExt(f.context, blocking, used))
		f.expect(copied, 8)
		f.must(<-opened)
		f.want(f.ze.MemFreeExt(f.context, blocking, used), spec.ResultErrorInvalidArgument)
	}},
	{"a deferred free returns at once, and the memory lasts until its commands have run", func(f *fixture) {
		target, out := f.unmanaged(8), f.upload(0)
		holder := f.alloc(spec.MemoryTypeHost, 8)
		view[uintptr](holder, 1)[0] = target
		kernel := f.kernel("follow", out, holder)
		f.must(f.ze.KernelSetIndirectAccess(kernel, spec.KernelIndirectAccessFlagDevice))
		list, gate := f.asynchronousList(), f.event(0)
		f.must(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), 0, after(gate)))
		f.must(f.ze.MemFreeExt(f.context, deferred, target))
		f.want(f.ze.MemFree(f.context, target), spec.ResultErrorInvalidArgument)
		f.must(f.ze.EventHostSignal(gate))
		f.must(f.ze.CommandListHostSynchronize(list, forever))
		f.expect(out, 8)
	}},
}
