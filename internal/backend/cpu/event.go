package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/stream"
	"github.com/zeoffload/zeoffload/internal/support/spin"
)

type eventPool struct {
	context *context
	size    C.uint32_t
	flags   C.ze_event_pool_flags_t
	live    atomic.Int32
}

type event struct {
	pool      *eventPool // nil for a fence
	fenced    *engine    // the queue of a fence, else nil
	timed     bool
	signalled atomic.Bool
	failure   atomic.Pointer[fault] // set before signalled

	mu         sync.Mutex
	changed    sync.Cond
	start, end C.uint64_t
	// The command that is to signal the event, which a waiter can hasten.
	source  *stream.Stream
	number  uint64
	waiters atomic.Int32
}

func newEvent() *event {
	e := &event{}
	e.changed.L = &e.mu
	return e
}

func (e *event) expect(source *stream.Stream, number uint64) {
	e.mu.Lock()
	e.source, e.number = source, number
	e.mu.Unlock()
	if e.waiters.Load() > 0 { // they came first, and so found nothing to hasten
		source.Hurry(number)
	}
}

// set signals the event, for a command that began at start.
func (e *event) set(start C.uint64_t, failure *fault) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timed {
		e.start, e.end = start, clock()
	}
	if failure != nil {
		e.failure.Store(failure)
	}
	e.signalled.Store(true)
	e.changed.Broadcast()
}

func (e *event) clear() {
	e.signalled.Store(false)
	if e.failure.Load() != nil {
		e.failure.Store(nil)
	}
}

// wait reports whether the event was signalled in time, and any fault before it.
func (e *event) wait(timeout time.Duration) (signalled bool, failure *fault) {
	if !e.signalled.Load() {
		e.waiters.Add(1)
		e.hasten(timeout)
		signalled = spin.Wait(&e.changed, timeout, e.signalled.Load)
		if e.waiters.Add(-1); !signalled {
			return false, nil
		}
	}
	return true, e.failure.Load()
}

func (e *event) hasten(timeout time.Duration) {
	e.mu.Lock()
	source, number := e.source, e.number
	e.mu.Unlock()
	switch {
	case source == nil:
	case timeout == spin.Forever:
		source.Help(number, &e.signalled)
	default:
		source.Hurry(number)
	}
}

func (e *event) synchronize(nanoseconds C.uint64_t) result {
	signalled, failure := e.wait(timeoutOf(nanoseconds))
	if !signalled {
		return notReady
	}
	e.printOutput()
	return failure.report()
}

func (e *event) timestamps() C.ze_kernel_timestamp_result_t {
	e.mu.Lock()
	defer e.mu.Unlock()
	span := C.ze_kernel_timestamp_data_t{kernelStart: e.start, kernelEnd: e.end}
	return C.ze_kernel_timestamp_result_t{global: span, context: span}
}

//export zecpuEventPoolCreate
func zecpuEventPoolCreate(handle C.ze_context_handle_t, desc *C.ze_event_pool_desc_t, deviceCount C.uint32_t, devices *C.ze_device_handle_t, out *C.ze_event_pool_handle_t) result {
	c := contexts.get(unsafe.Pointer(handle))
	switch {
	case c == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	case desc.count == 0, devices == nil && deviceCount > 0:
		return badSize
	case desc.flags&^(C.ZE_EVENT_POOL_FLAG_HOST_VISIBLE|C.ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) != 0:
		return unsupported
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	c.children.Add(1)
	*out = C.ze_event_pool_handle_t(eventPools.add(&eventPool{context: c, size: desc.count, flags: desc.flags}))
	return success
}

//export zecpuEventPoolDestroy
func zecpuEventPoolDestroy(handle C.ze_event_pool_handle_t) result {
	pool := eventPools.get(unsafe.Pointer(handle))
	switch {
	case pool == nil:
		return nullHandle
	case pool.context.strict && pool.live.Load() > 0:
		return explain(inUse, errors.New("the pool still has events"))
	}
	pool.context.children.Add(-1)
	return eventPools.destroy(unsafe.Pointer(handle))
}

//export zecpuEventCreate
func zecpuEventCreate(handle C.ze_event_pool_handle_t, desc *C.ze_event_desc_t, out *C.ze_event_handle_t) result {
	pool := eventPools.get(unsafe.Pointer(handle))
	switch {
	case pool == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	case desc.index >= pool.size:
		return badArgument
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	e := newEvent()
	e.pool, e.timed = pool, pool.flags&C.ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP != 0
	pool.live.Add(1)
	*out = C.ze_event_handle_t(events.add(e))
	return success
}

//export zecpuEventDestroy
func zecpuEventDestroy(handle C.ze_event_handle_t) result {
	e := events.remove(unsafe.Pointer(handle))
	if e == nil {
		return nullHandle
	}
	e.pool.live.Add(-1)
	return success
}

// onHost is a call by which the host uses an event.
func onHost(handle C.ze_event_handle_t, call func(*event) result) result {
	e := events.get(unsafe.Pointer(handle))
	switch {
	case e == nil:
		return nullHandle
	case e.pool.flags&C.ZE_EVENT_POOL_FLAG_HOST_VISIBLE == 0 && e.pool.context.strict:
		return explain(badEvent, errors.New("the event's pool is not visible to the host"))
	}
	return call(e)
}

//export zecpuEventHostSynchronize
func zecpuEventHostSynchronize(handle C.ze_event_handle_t, nanoseconds C.uint64_t) result {
	return onHost(handle, func(e *event) result { return e.synchronize(nanoseconds) })
}

//export zecpuEventQueryStatus
func zecpuEventQueryStatus(handle C.ze_event_handle_t) result {
	return zecpuEventHostSynchronize(handle, 0)
}

//export zecpuEventHostSignal
func zecpuEventHostSignal(handle C.ze_event_handle_t) result {
	return onHost(handle, func(e *event) result {
		e.set(clock(), nil)
		return success
	})
}

//export zecpuEventHostReset
func zecpuEventHostReset(handle C.ze_event_handle_t) result {
	return onHost(handle, func(e *event) result {
		e.clear()
		return success
	})
}

//export zecpuEventQueryKernelTimestamp
func zecpuEventQueryKernelTimestamp(handle C.ze_event_handle_t, out *C.ze_kernel_timestamp_result_t) result {
	e := events.get(unsafe.Pointer(handle))
	switch {
	case e == nil:
		return nullHandle
	case out == nil:
		return nullPointer
	case !e.timed:
		return badEvent
	}
	if code := e.synchronize(0); code != success {
		return code
	}
	*out = e.timestamps()
	return success
}
