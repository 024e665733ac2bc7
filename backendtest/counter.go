package backendtest

import "github.com/zeoffload/zeoffload/internal/ze/spec"

const counterFlags = spec.EventCounterBasedFlagImmediate | spec.EventCounterBasedFlagNonImmediate | spec.EventCounterBasedFlagHostVisible

func (f *fixture) counterEvent(flags spec.EventCounterBasedFlags) spec.EventHandle {
	f.Helper()
	return create(f, f.ze.EventDestroy, func(out *spec.EventHandle) spec.Result {
		return f.ze.EventCounterBasedCreate(f.context, f.device, &spec.EventCounterBasedDesc{Flags: counterFlags | flags}, out)
	})
}

// counterEvents returns one from each of the calls that make them.
func (f *fixture) counterEvents() []spec.EventHandle {
	next := pinned(f, []extension{{stype: spec.StructureTypeCounterBasedEventPoolExpDesc}})
	pool := create(f, f.ze.EventPoolDestroy, func(out *spec.EventPoolHandle) spec.Result {
		return f.ze.EventPoolCreate(f.context, &spec.EventPoolDesc{PNext: next, Flags: spec.EventPoolFlagHostVisible, Count: 1}, nil, out)
	})
	return []spec.EventHandle{
		f.counterEvent(0),
		f.eventOf(pool),
		create(f, f.ze.EventDestroy, func(out *spec.EventHandle) spec.Result {
			return f.ze.CounterBasedEventCreate(f.context, f.device, 0, 0, 0, &spec.EventDesc{}, out)
		}),
		create(f, f.ze.EventDestroy, func(out *spec.EventHandle) spec.Result {
			return f.ze.CounterBasedEventCreate2(f.context, f.device, nil, out)
		}),
	}
}

func (f *fixture) inOrderList() spec.CommandListHandle {
	desc := queueDesc(spec.CommandQueueModeAsynchronous)
	desc.Flags = spec.CommandQueueFlagInOrder
	return f.immediateList(desc)
}

func (f *fixture) inOrderRegularList() spec.CommandListHandle {
	f.Helper()
	return create(f, f.ze.CommandListDestroy, func(out *spec.CommandListHandle) spec.Result {
		return f.ze.CommandListCreate(f.context, f.device, &spec.CommandListDesc{Flags: spec.CommandListFlagInOrder}, out)
	})
}

func after(events ...spec.EventHandle) []spec.EventHandle { return events }

var counterTests = []test{
	{"a counter-based event stands for the last append that signals it, and a wait keeps to the one that it had", func(f *fixture) {
		for _, event := range f.counterEvents() {
			f.must(f.ze.EventQueryStatus(event))
			first, second, third := f.inOrderList(), f.inOrderList(), f.inOrderList()
			firstGate, secondGate, done := f.event(0), f.event(0), f.event(0)
			data, copied := f.upload(0), f.upload(0)
			f.must(f.ze.CommandListAppendMemoryCopy(first, data, f.upload(7), 4, event, after(firstGate)))
			f.want(f.ze.EventQueryStatus(event), spec.ResultNotReady)
			f.must(f.ze.CommandListAppendMemoryCopy(second, copied, data, 4, done, after(event)))
			f.must(f.ze.CommandListAppendBarrier(third, event, after(secondGate, event)))

			f.want(f.ze.EventHostSynchronize(done, 1_000_000), spec.ResultNotReady)
			f.must(f.ze.EventHostSignal(firstGate))
			f.must(f.ze.EventHostSynchronize(done, forever))
			f.expect(copied, 7)
			f.want(f.ze.EventQueryStatus(event), spec.ResultNotReady)
			f.must(f.ze.EventHostSignal(secondGate))
			f.must(f.ze.EventHostSynchronize(event, forever))
		}
	}},
	{"a wait that a list repeats for its own event and another's holds the other list too, as DPC++ means it to", func(f *fixture) {
		first, second := f.inOrderList(), f.inOrderList()
		both := after(f.counterEvent(0), f.counterEvent(0))
		gate, done := f.event(0), f.event(0)
		f.must(f.ze.CommandListAppendBarrier(first, both[0], after(gate)))
		f.must(f.ze.CommandListAppendSignalEvent(second, both[1]))
		f.must(f.ze.CommandListAppendWaitOnEvents(first, both))
		f.must(f.ze.CommandListHostSynchronize(second, forever)) // one wait doesn't
		f.must(f.ze.CommandListAppendWaitOnEvents(first, both))
		f.must(f.ze.CommandListAppendSignalEvent(second, done))
		f.want(f.ze.EventHostSynchronize(done, 5_000_000), spec.ResultNotReady)
		f.must(f.ze.EventHostSignal(gate))
		f.must(f.ze.EventHostSynchronize(done, forever))
	}},
	{"each run of a regular list signals its counter-based event anew", func(f *fixture) {
		data, copied := f.upload(0), f.upload(0)
		added, done := f.counterEvent(0), f.counterEvent(0)
		producer, consumer := f.inOrderRegularList(), f.inOrderRegularList()
		f.must(f.ze.CommandListAppendLaunchKernel(producer, f.adder(data, 5), groups(1, 1, 1), added, nil))
		f.must(f.ze.CommandListAppendMemoryCopy(consumer, copied, data, 4, done, after(added)))
		f.must(f.ze.CommandListClose(producer))
		f.must(f.ze.CommandListClose(consumer))
		immediate, queue := f.inOrderList(), f.queue()
		for _, want := range []int32{5, 10} {
			gate := f.event(0)
			f.must(f.ze.CommandListImmediateAppendCommandListsExp(immediate, []spec.CommandListHandle{producer}, 0, after(gate)))
			f.must(f.execute(queue, 0, consumer))
			f.want(f.ze.EventHostSynchronize(done, 1_000_000), spec.ResultNotReady)
			f.must(f.ze.EventHostSignal(gate))
			f.must(f.ze.EventHostSynchronize(done, forever))
			f.expect(copied, want)
		}
	}},
	{"a counter-based event has the timestamps of its last append", func(f *fixture) {
		list, event := f.inOrderList(), f.counterEvent(spec.EventCounterBasedFlagDeviceTimestamp)
		for range 2 {
			before := f.clock()
			f.must(f.ze.CommandListAppendBarrier(list, event, nil))
			f.must(f.ze.EventHostSynchronize(event, forever))
			span := get(f, func(out *spec.KernelTimestampResult) spec.Result { return f.ze.EventQueryKernelTimestamp(event, out) })
			equal(f, "whether it started after its append", span.Global.KernelStart >= before, true)
		}
		flags := get(f, func(out *spec.EventCounterBasedFlags) spec.Result { return f.ze.EventGetCounterBasedFlags(event, out) })
		equal(f, "its flags", flags, counterFlags|spec.EventCounterBasedFlagDeviceTimestamp)
	}},
	{"what a counter-based event can't do is refused", func(f *fixture) {
		event := f.counterEvent(0)
		f.want(f.ze.EventHostSignal(event), spec.ResultErrorUnsupportedFeature, "counter-based")
		f.want(f.ze.EventHostReset(event), spec.ResultErrorUnsupportedFeature)
		f.want(f.ze.CommandListAppendEventReset(f.inOrderList(), event), spec.ResultErrorUnsupportedFeature)
		shared := &spec.EventCounterBasedDesc{Flags: spec.EventCounterBasedFlagIpc}
		f.want(f.ze.EventCounterBasedCreate(f.context, f.device, shared, new(spec.EventHandle)), spec.ResultErrorUnsupportedFeature, "between processes")
		if f.target.strict {
			f.want(f.ze.CommandListAppendSignalEvent(f.asynchronousList(), event), spec.ResultErrorInvalidArgument, "in-order")
		}
		f.want(f.ze.CommandListAppendSignalEvent(f.closedList(), event), spec.ResultErrorInvalidArgument)
		f.must(f.ze.EventQueryStatus(event)) // a refused append leaves it as it was
	}},
}

func (f *fixture) closedList() spec.CommandListHandle {
	list := f.inOrderRegularList()
	f.must(f.ze.CommandListClose(list))
	return list
}
