package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/spin"
	"github.com/zeoffload/zeoffload/internal/cpu/stream"
)

const forever = time.Duration(math.MaxInt64)

type eventPool struct{ size C.uint32_t }

type event struct {
	signalled atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	failure error
	// The command that is to signal the event, which a waiter can hasten.
	source *stream.Stream
	number uint64
}

func (e *event) expect(source *stream.Stream, number uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.source, e.number = source, number
}

func (e *event) set(failure error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failure = failure
	e.signalled.Store(true)
	e.changed.Broadcast()
}

// wait reports whether the event was signalled in time, and any fault before it.
func (e *event) wait(timeout time.Duration) (signalled bool, failure error) {
	if !e.signalled.Load() {
		e.hasten(timeout)
		if timeout == 0 || !spin.Until(e.signalled.Load) {
			e.sleep(timeout)
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.signalled.Load(), e.failure
}

func (e *event) hasten(timeout time.Duration) {
	e.mu.Lock()
	source, number := e.source, e.number
	e.mu.Unlock()
	switch {
	case source == nil:
	case timeout == forever:
		source.Help(number)
	default:
		source.Hurry()
	}
}

func (e *event) sleep(timeout time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	start := time.Now()
	if timeout != forever && timeout > 0 {
		defer time.AfterFunc(timeout, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.changed.Broadcast()
		}).Stop()
	}
	for !e.signalled.Load() && time.Since(start) < timeout {
		e.changed.Wait()
	}
}

//export zecpuEventPoolCreate
func zecpuEventPoolCreate(c C.ze_context_handle_t, desc *C.ze_event_pool_desc_t, deviceCount C.uint32_t, devices *C.ze_device_handle_t, out *C.ze_event_pool_handle_t) result {
	switch {
	case contexts.get(unsafe.Pointer(c)) == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	case desc.count == 0, devices == nil && deviceCount > 0:
		return C.ZE_RESULT_ERROR_INVALID_SIZE
	case desc.flags&^C.ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0:
		return unsupported
	}
	*out = C.ze_event_pool_handle_t(eventPools.add(&eventPool{desc.count}))
	return success
}

//export zecpuEventPoolDestroy
func zecpuEventPoolDestroy(handle C.ze_event_pool_handle_t) result {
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
	e := &event{}
	e.changed.L = &e.mu
	*out = C.ze_event_handle_t(events.add(e))
	return success
}

//export zecpuEventDestroy
func zecpuEventDestroy(handle C.ze_event_handle_t) result {
	return events.destroy(unsafe.Pointer(handle))
}

//export zecpuEventHostSynchronize
func zecpuEventHostSynchronize(handle C.ze_event_handle_t, nanoseconds C.uint64_t) result {
	e := events.get(unsafe.Pointer(handle))
	if e == nil {
		return nullHandle
	}
	signalled, failure := e.wait(time.Duration(min(nanoseconds, math.MaxInt64)))
	if !signalled {
		return C.ZE_RESULT_NOT_READY
	}
	return faulted(failure)
}

//export zecpuEventHostReset
func zecpuEventHostReset(handle C.ze_event_handle_t) result {
	e := events.get(unsafe.Pointer(handle))
	if e == nil {
		return nullHandle
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failure = nil
	e.signalled.Store(false)
	return success
}
