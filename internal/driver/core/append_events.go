package core

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// AppendBarrier is zeCommandListAppendBarrier.
func (l *CommandList) AppendBarrier(signal spec.EventHandle, waits []spec.EventHandle) error {
	if signal == 0 && len(waits) == 0 && !l.closed {
		l.flush() // an engine runs commands in order, so no command is needed
		return nil
	}
	return l.append(operation{}, signal, waits)
}

// AppendMemoryRangesBarrier is zeCommandListAppendMemoryRangesBarrier. It orders all memory.
func (l *CommandList) AppendMemoryRangesBarrier(_ uint32, _, _ *uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	return l.AppendBarrier(signal, waits)
}

// AppendSignalEvent is zeCommandListAppendSignalEvent.
func (l *CommandList) AppendSignalEvent(e *Event) error { return l.AppendBarrier(e.handle, nil) }

// AppendWaitOnEvents is zeCommandListAppendWaitOnEvents.
func (l *CommandList) AppendWaitOnEvents(waits []spec.EventHandle) error {
	return l.AppendBarrier(0, waits)
}

// AppendEventReset is zeCommandListAppendEventReset.
func (l *CommandList) AppendEventReset(e *Event) error {
	if e.isCounterBased() {
		return errCounterBased
	}
	return l.append(operation{reset: &e.signal}, 0, nil)
}

// AppendWriteGlobalTimestamp is zeCommandListAppendWriteGlobalTimestamp.
func (l *CommandList) AppendWriteGlobalTimestamp(dst uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	write := func(e *engine) error { return e.store(dst, clock()) }
	return l.append(operation{dst: dst, write: write}, signal, waits)
}

// AppendQueryKernelTimestamps is zeCommandListAppendQueryKernelTimestamps.
func (l *CommandList) AppendQueryKernelTimestamps(handles []spec.EventHandle, dst uintptr, offsets *uintptr,
	done spec.EventHandle, waits []spec.EventHandle,
) error {
	queried := make([]func() *signal, len(handles))
	places := make([]uintptr, len(handles))
	for i, h := range handles {
		event := events.find(h)
		if event == nil {
			return errEvent
		}
		queried[i] = event.follow()
		places[i] = uintptr(i) * unsafe.Sizeof(spec.KernelTimestampResult{})
	}
	if offsets != nil {
		copy(places, unsafe.Slice(offsets, len(places)))
	}
	write := func(e *engine) error {
		for i, current := range queried {
			t := current().timestamps()
			if err := e.store(dst+places[i], t.Global.KernelStart, t.Global.KernelEnd, t.Context.KernelStart, t.Context.KernelEnd); err != nil {
				return err
			}
		}
		return nil
	}
	return l.append(operation{dst: dst, write: write}, done, waits)
}
