package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

//export zecpuCommandQueueCreate
func zecpuCommandQueueCreate(handle C.ze_context_handle_t, device C.ze_device_handle_t, desc *C.ze_command_queue_desc_t, out *C.ze_command_queue_handle_t) result {
	c := contextOn(handle, device)
	switch {
	case c == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	}
	e, code := newEngine(c, desc)
	if code == success {
		c.children.Add(1)
		*out = C.ze_command_queue_handle_t(queues.add(e))
	}
	return code
}

//export zecpuCommandQueueDestroy
func zecpuCommandQueueDestroy(handle C.ze_command_queue_handle_t) result {
	if e := queues.get(unsafe.Pointer(handle)); e != nil && e.stream.Unwanted() {
		return explain(inUse, errNoWait)
	}
	e := queues.remove(unsafe.Pointer(handle))
	if e == nil {
		return nullHandle
	}
	e.stream.Finish(spin.Forever)
	e.context.children.Add(-1)
	return success
}

//export zecpuCommandQueueExecuteCommandLists
func zecpuCommandQueueExecuteCommandLists(handle C.ze_command_queue_handle_t, count C.uint32_t, handles *C.ze_command_list_handle_t, fenceHandle C.ze_fence_handle_t) result {
	e, f := queues.get(unsafe.Pointer(handle)), fences.get(unsafe.Pointer(fenceHandle))
	switch {
	case e == nil:
		return nullHandle
	case handles == nil:
		return nullPointer
	case count == 0:
		return badSize
	case fenceHandle != nil && (f == nil || f.fenced != e):
		return badEvent
	}
	lists := make([]*commandList, 0, 4)
	for _, h := range unsafe.Slice(handles, count) {
		switch l := commandLists.get(unsafe.Pointer(h)); {
		case l == nil:
			return nullHandle
		case l.engine != nil:
			return C.ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE
		case !l.closed:
			return explain(badArgument, errors.New("the command list was not closed"))
		default:
			lists = append(lists, l)
		}
	}
	for _, l := range lists {
		for _, recorded := range l.recorded {
			c := e.newCommand()
			c.copyFrom(recorded)
			e.submit(c)
		}
	}
	if f != nil {
		f.clear()
		c := e.newCommand()
		c.signal = f.event
		e.submit(c)
	}
	return e.settle()
}

//export zecpuCommandQueueSynchronize
func zecpuCommandQueueSynchronize(handle C.ze_command_queue_handle_t, nanoseconds C.uint64_t) result {
	e := queues.get(unsafe.Pointer(handle))
	if e == nil {
		return nullHandle
	}
	return e.synchronize(timeoutOf(nanoseconds))
}

// fence is an event that only its queue signals.
type fence struct{ *event }

//export zecpuFenceCreate
func zecpuFenceCreate(handle C.ze_command_queue_handle_t, desc *C.ze_fence_desc_t, out *C.ze_fence_handle_t) result {
	e := queues.get(unsafe.Pointer(handle))
	switch {
	case e == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	case desc.flags > C.ZE_FENCE_FLAG_SIGNALED:
		return badEnum
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	f := &fence{newEvent()}
	f.fenced = e
	f.signalled.Store(desc.flags == C.ZE_FENCE_FLAG_SIGNALED)
	*out = C.ze_fence_handle_t(fences.add(f))
	return success
}

//export zecpuFenceDestroy
func zecpuFenceDestroy(handle C.ze_fence_handle_t) result {
	return fences.destroy(unsafe.Pointer(handle))
}

//export zecpuFenceHostSynchronize
func zecpuFenceHostSynchronize(handle C.ze_fence_handle_t, nanoseconds C.uint64_t) result {
	f := fences.get(unsafe.Pointer(handle))
	if f == nil {
		return nullHandle
	}
	return f.synchronize(nanoseconds)
}

//export zecpuFenceQueryStatus
func zecpuFenceQueryStatus(handle C.ze_fence_handle_t) result {
	return zecpuFenceHostSynchronize(handle, 0)
}

//export zecpuFenceReset
func zecpuFenceReset(handle C.ze_fence_handle_t) result {
	f := fences.get(unsafe.Pointer(handle))
	if f == nil {
		return nullHandle
	}
	f.clear()
	return success
}
