package backendtest

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

var eventTests = []test{
	{"the host signals and resets an event", func(f *fixture) {
		event := f.event(0)
		f.want(f.ze.EventQueryStatus(event), spec.ResultNotReady)
		f.want(f.ze.EventHostSynchronize(event, 1000), spec.ResultNotReady)
		f.must(f.ze.EventHostSignal(event))
		f.must(f.ze.EventQueryStatus(event))
		f.must(f.ze.EventHostReset(event))
		f.want(f.ze.EventQueryStatus(event), spec.ResultNotReady)
	}},
	{"the host signals an event that it can't see, and then waits for the last kernel but not for its fence", func(f *fixture) {
		data, start, done := f.upload(1), f.eventOf(f.eventPool(0)), f.event(0)
		queue := get(f, func(out *spec.CommandQueueHandle) spec.Result {
			return f.ze.CommandQueueCreate(f.context, f.device, queueDesc(spec.CommandQueueModeAsynchronous), out)
		})
		list := f.regularList()
		f.must(f.ze.CommandListAppendLaunchKernel(list, f.adder(data, 2), groups(1, 1, 1), done, []spec.EventHandle{start}))
		f.must(f.ze.CommandListAppendSignalEvent(list, f.event(0)))
		f.must(f.ze.CommandListClose(list))
		f.must(f.execute(queue, 0, list))
		if f.target.strict {
			f.want(f.ze.CommandQueueDestroy(queue), spec.ResultErrorHandleObjectInUse)
		}
		f.must(f.ze.EventHostSignal(start))
		f.must(f.ze.EventHostSynchronize(done, forever))
		f.must(f.ze.CommandQueueDestroy(queue))
		f.expect(data, 3)
	}},
	{"a list signals and resets an event", func(f *fixture) {
		event, list := f.event(0), f.synchronousList()
		f.must(f.ze.CommandListAppendSignalEvent(list, event))
		f.must(f.ze.EventQueryStatus(event))
		f.must(f.ze.CommandListAppendEventReset(list, event))
		f.want(f.ze.EventQueryStatus(event), spec.ResultNotReady)
		f.must(f.ze.CommandListAppendWaitOnEvents(list, nil))
	}},
	{"an event orders two lists, even if the wait is appended first", func(f *fixture) {
		data, copied := f.upload(1), f.upload(0)
		kernel := f.adder(data, 2)
		added, done := f.event(0), f.event(0)
		producer, consumer := f.asynchronousList(), f.asynchronousList()
		f.must(f.ze.CommandListAppendWaitOnEvents(consumer, []spec.EventHandle{added}))
		f.must(f.ze.CommandListAppendMemoryCopy(consumer, copied, data, 4, done, nil))
		f.want(f.ze.EventHostSynchronize(done, 1_000_000), spec.ResultNotReady)
		f.must(f.ze.CommandListAppendLaunchKernel(producer, kernel, groups(1, 1, 1), added, nil))
		f.must(f.ze.EventHostSynchronize(done, forever))
		f.expect(copied, 3)
	}},
	{"a pool, an index or an event that can't be is refused", func(f *fixture) {
		pool := func(flags spec.EventPoolFlags, count uint32) spec.Result {
			return f.ze.EventPoolCreate(f.context, &spec.EventPoolDesc{Flags: flags, Count: count}, nil, new(spec.EventPoolHandle))
		}
		f.want(pool(0, 0), spec.ResultErrorInvalidSize)
		f.want(pool(0x10, 1), spec.ResultErrorInvalidEnumeration)
		f.want(f.ze.EventCreate(f.eventPool(0), &spec.EventDesc{Index: 1}, new(spec.EventHandle)), spec.ResultErrorInvalidArgument)
		stale := get(f, func(out *spec.EventHandle) spec.Result {
			return f.ze.EventCreate(f.eventPool(0), &spec.EventDesc{}, out)
		})
		f.must(f.ze.EventDestroy(stale))
		list := f.synchronousList()
		f.want(f.ze.CommandListAppendBarrier(list, stale, nil), spec.ResultErrorInvalidSynchronizationObject)
		f.want(f.ze.CommandListAppendBarrier(list, 0, []spec.EventHandle{stale}), spec.ResultErrorInvalidSynchronizationObject)
	}},
	{"timestamps follow the order of the commands", func(f *fixture) {
		list, timed := f.synchronousList(), f.event(spec.EventPoolFlagKernelTimestamp)
		kernel := f.adder(f.upload(0), 1)
		var span spec.KernelTimestampResult
		f.want(f.ze.EventQueryKernelTimestamp(timed, &span), spec.ResultNotReady)
		f.want(f.ze.EventQueryKernelTimestamp(f.event(0), &span), spec.ResultErrorInvalidSynchronizationObject)

		// It holds two global timestamps, and then the event's four.
		stamps := f.alloc(spec.MemoryTypeDevice, 6*8)
		first := f.clock()
		f.must(f.ze.CommandListAppendWriteGlobalTimestamp(list, stamps, 0, nil))
		f.must(f.ze.CommandListAppendLaunchKernel(list, kernel, groups(1, 1, 1), timed, nil))
		f.must(f.ze.CommandListAppendWriteGlobalTimestamp(list, stamps+8, 0, nil))
		last := f.clock()
		f.must(f.ze.CommandListAppendQueryKernelTimestamps(list, []spec.EventHandle{timed}, stamps, new(uintptr(16)), 0, nil))
		f.must(f.ze.EventQueryKernelTimestamp(timed, &span))
		got := make([]uint64, 6)
		f.must(f.ze.CommandListAppendMemoryCopy(list, pinned(f, got), stamps, 6*8, 0, nil))

		if times := []uint64{first, got[0], span.Global.KernelStart, span.Global.KernelEnd, got[1], last}; !slices.IsSorted(times) {
			f.Errorf("the times are %v", times)
		}
		equal(f, "what the list wrote of the event", [4]uint64(got[2:]),
			[4]uint64{span.Global.KernelStart, span.Global.KernelEnd, span.Context.KernelStart, span.Context.KernelEnd})
	}},
}
