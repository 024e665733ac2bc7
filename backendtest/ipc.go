package backendtest

// These cases open a handle in the process that made it. Package capi has a test with two processes.

import (
	"os"
	"runtime"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func (f *fixture) ipcHandle(address uintptr) spec.IpcMemHandle {
	f.Helper()
	return get(f, func(out *spec.IpcMemHandle) spec.Result { return f.ze.MemGetIpcHandle(f.context, address, out) })
}

func (f *fixture) open(handle spec.IpcMemHandle) uintptr {
	f.Helper()
	closeHandle := func(address uintptr) spec.Result { return f.ze.MemCloseIpcHandle(f.context, address) }
	return create(f, closeHandle, func(out *uintptr) spec.Result { return f.ze.MemOpenIpcHandle(f.context, f.device, handle, 0, out) })
}

func (f *fixture) countDescriptors() int {
	all, err := os.ReadDir("/proc/self/fd")
	check(f, err)
	return len(all)
}

var ipcMemoryTests = []test{
	{"memory that is opened by its handle is the same memory, and outlives the original", alsoChecked(func(f *fixture) {
		original := f.unmanaged(5)
		handle := f.ipcHandle(original)
		opened := f.open(handle)
		equal(f, "whether it has an address of its own", opened != original, true)
		equal(f, "whether the host can read it", hostCanRead(opened) || hostCanRead(original), !f.target.strict)
		f.launch(f.adder(opened, 1), 1)
		f.expect(original, 6)
		f.launch(f.adder(original, 1), 1)
		f.want(f.ze.MemFree(f.context, opened), spec.ResultErrorInvalidArgument, "zeMemCloseIpcHandle")
		f.must(f.ze.MemPutIpcHandle(f.context, handle))
		f.must(f.ze.MemFree(f.context, original))
		f.expect(opened, 7)
		f.want(f.ze.MemOpenIpcHandle(f.context, f.device, handle, 0, new(uintptr)), spec.ResultErrorInvalidArgument, "was freed")
		f.want(f.ze.MemOpenIpcHandle(f.context, f.device, spec.IpcMemHandle{}, 0, new(uintptr)), spec.ResultErrorInvalidArgument, "not from zeoffload")
	})},
	{"what is written through a handle counts as initialised, and its bounds are still checked", func(f *fixture) {
		f.must(f.ze.ContextEnableChecks(f.context))
		original := f.alloc(spec.MemoryTypeDevice, 8)
		opened := f.open(f.ipcHandle(original))
		f.must(f.write(opened, 1, 2))
		f.launch(f.adder(original, 1), 2)
		f.expect(original, 2, 3)
		f.want(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), f.adder(opened, 1), groups(3, 1, 1), 0, nil), spec.ResultErrorUnknown, "out of bounds")
	}},
	{"a mapping and physical memory have handles too", alsoChecked(func(f *fixture) {
		base, memory := f.reserve(page), f.physical(0, 2*page)
		f.must(f.ze.VirtualMemMap(f.context, base, page, memory, page, readWrite))
		f.must(f.write(base, 9))
		f.expect(f.open(f.ipcHandle(base)), 9)
		whole := get(f, func(out *spec.IpcMemHandle) spec.Result {
			return f.ze.MemGetIpcHandleWithProperties(f.context, uintptr(memory), 0, out)
		})
		f.expect(f.open(whole)+page, 9)
	})},
	{"getting a handle loses no write that is made meanwhile", alsoChecked(func(f *fixture) {
		const size = 8 << 20
		address := f.alloc(spec.MemoryTypeHost, size)
		counter := &view[int64](address, 1)[0]
		*counter = 0
		var stop atomic.Bool
		written := make(chan int64)
		go func() {
			var count int64
			for ; !stop.Load(); count++ {
				atomic.AddInt64(counter, 1)
			}
			written <- count
		}()
		for atomic.LoadInt64(counter) == 0 {
			runtime.Gosched()
		}
		handle := f.ipcHandle(address)
		stop.Store(true)
		want := <-written
		equal(f, "the counter", view[int64](f.open(handle), 1)[0], want)
	})},
	{"a context closes the files of the memory that is left in it", alsoChecked(func(f *fixture) {
		before := f.countDescriptors()
		context := get(f, func(out *spec.ContextHandle) spec.Result {
			return f.ze.ContextCreate(f.driver, &spec.ContextDesc{}, out)
		})
		address := get(f, func(out *uintptr) spec.Result { return f.ze.MemAllocHost(context, onHost, 4, 0, out) })
		handle := get(f, func(out *spec.IpcMemHandle) spec.Result { return f.ze.MemGetIpcHandle(context, address, out) })
		f.must(f.ze.MemOpenIpcHandle(context, f.device, handle, 0, new(uintptr)))
		f.must(f.ze.PhysicalMemCreate(context, f.device, &spec.PhysicalMemDesc{Size: page}, new(spec.PhysicalMemHandle)))
		f.must(f.ze.ContextDestroy(context))
		equal(f, "the number of descriptors", f.countDescriptors(), before)
	})},
}

var ipcEventTests = []test{
	{"an event of an opened pool is the same event, and is signalled though its own list has no waiter", func(f *fixture) {
		pool := f.eventPool(spec.EventPoolFlagHostVisible | spec.EventPoolFlagIpc | spec.EventPoolFlagKernelTimestamp)
		original := f.eventOf(pool)
		f.must(f.ze.EventHostSignal(original))
		handle := ask(f, f.ze.EventPoolGetIpcHandle, pool)
		opened := f.eventOf(create(f, f.ze.EventPoolCloseIpcHandle, func(out *spec.EventPoolHandle) spec.Result {
			return f.ze.EventPoolOpenIpcHandle(f.context, handle, out)
		}))
		f.must(f.ze.EventPoolPutIpcHandle(f.context, handle))
		f.must(f.ze.EventQueryStatus(opened))
		f.must(f.ze.EventHostReset(opened))
		f.want(f.ze.EventHostSynchronize(original, 1_000_000), spec.ResultNotReady)

		data, copied, consumer := f.upload(1), f.upload(0), f.asynchronousList()
		f.must(f.ze.CommandListAppendMemoryCopy(consumer, copied, data, 4, 0, after(opened)))
		f.must(f.ze.CommandListAppendLaunchKernel(f.asynchronousList(), f.adder(data, 2), groups(1, 1, 1), original, nil))
		f.must(f.ze.CommandListHostSynchronize(consumer, forever))
		f.expect(copied, 3)
		span := ask(f, f.ze.EventQueryKernelTimestamp, opened)
		equal(f, "whether it has timestamps", span.Global.KernelEnd != 0, true)
		equal(f, "the original's timestamps", ask(f, f.ze.EventQueryKernelTimestamp, original), span)
		f.want(f.ze.EventPoolGetIpcHandle(f.eventPool(0), &handle), spec.ResultErrorInvalidSynchronizationObject, "ZE_EVENT_POOL_FLAG_IPC")
	}},
}
