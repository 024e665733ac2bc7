package cpu

// #include "table.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

// commandList records commands for queues to run, or if it is immediate runs them itself.
type commandList struct {
	context       *context
	contextHandle C.ze_context_handle_t
	engine        *engine   // nil unless it is immediate
	shuffler      *shuffler // nil if its commands keep their order
	recorded      []*command
	closed        bool
}

func (l *commandList) register(inOrder bool) C.ze_command_list_handle_t {
	if l.context.strict && !inOrder {
		l.shuffler = &shuffler{}
	}
	l.context.children.Add(1)
	return C.ze_command_list_handle_t(commandLists.add(l))
}

//export zecpuCommandListCreate
func zecpuCommandListCreate(handle C.ze_context_handle_t, device C.ze_device_handle_t, desc *C.ze_command_list_desc_t, out *C.ze_command_list_handle_t) result {
	c := contextOn(handle, device)
	switch {
	case c == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	case desc.commandQueueGroupOrdinal != 0:
		return badArgument
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	l := &commandList{context: c, contextHandle: handle}
	*out = l.register(desc.flags&C.ZECPU_LIST_IN_ORDER != 0)
	return success
}

//export zecpuCommandListCreateImmediate
func zecpuCommandListCreateImmediate(handle C.ze_context_handle_t, device C.ze_device_handle_t, desc *C.ze_command_queue_desc_t, out *C.ze_command_list_handle_t) result {
	c := contextOn(handle, device)
	switch {
	case c == nil:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	}
	e, code := newEngine(c, desc)
	if code == success {
		l := &commandList{context: c, contextHandle: handle, engine: e}
		*out = l.register(e.synchronous || desc.flags&C.ZECPU_QUEUE_IN_ORDER != 0)
	}
	return code
}

// withList is a call whose first argument is a list.
func withList(handle C.ze_command_list_handle_t, call func(*commandList) result) result {
	l := commandLists.get(unsafe.Pointer(handle))
	if l == nil {
		return nullHandle
	}
	return call(l)
}

//export zecpuCommandListDestroy
func zecpuCommandListDestroy(handle C.ze_command_list_handle_t) result {
	return withList(handle, func(l *commandList) result {
		if l.flush(); l.engine != nil {
			if l.engine.stream.Unwanted() {
				return explain(inUse, errNoWait)
			}
			l.engine.stream.Finish(spin.Forever)
		}
		l.context.children.Add(-1)
		return commandLists.destroy(unsafe.Pointer(handle))
	})
}

//export zecpuCommandListClose
func zecpuCommandListClose(handle C.ze_command_list_handle_t) result {
	return withList(handle, func(l *commandList) result {
		l.flush()
		l.closed = l.engine == nil
		return success
	})
}

//export zecpuCommandListReset
func zecpuCommandListReset(handle C.ze_command_list_handle_t) result {
	return withList(handle, func(l *commandList) result {
		l.flush()
		l.recorded, l.closed = nil, false
		return success
	})
}

//export zecpuCommandListHostSynchronize
func zecpuCommandListHostSynchronize(handle C.ze_command_list_handle_t, nanoseconds C.uint64_t) result {
	return withList(handle, func(l *commandList) result {
		if l.engine == nil {
			return badArgument
		}
		l.flush()
		return l.engine.synchronize(timeoutOf(nanoseconds))
	})
}

//export zecpuCommandListGetDeviceHandle
func zecpuCommandListGetDeviceHandle(handle C.ze_command_list_handle_t, out *C.ze_device_handle_t) result {
	return withList(handle, func(l *commandList) result { return store(out, l.context.device) })
}

//export zecpuCommandListGetContextHandle
func zecpuCommandListGetContextHandle(handle C.ze_command_list_handle_t, out *C.ze_context_handle_t) result {
	return withList(handle, func(l *commandList) result { return store(out, l.contextHandle) })
}

//export zecpuCommandListGetOrdinal
func zecpuCommandListGetOrdinal(handle C.ze_command_list_handle_t, out *C.uint32_t) result {
	return withList(handle, func(*commandList) result { return store(out, 0) })
}

//export zecpuCommandListImmediateGetIndex
func zecpuCommandListImmediateGetIndex(handle C.ze_command_list_handle_t, out *C.uint32_t) result {
	return withList(handle, func(l *commandList) result {
		if l.engine == nil {
			return badArgument
		}
		return store(out, l.engine.index)
	})
}

//export zecpuCommandListIsImmediate
func zecpuCommandListIsImmediate(handle C.ze_command_list_handle_t, out *C.uint8_t) result {
	return withList(handle, func(l *commandList) result { return store(out, cBool(l.engine != nil)) })
}

// dependencies are the events that every append takes.
type dependencies struct {
	signal C.ze_event_handle_t
	count  C.uint32_t
	waits  *C.ze_event_handle_t
}

// appendCommand is an append. describe says what the command does, unless it is nil.
func appendCommand(handle C.ze_command_list_handle_t, deps dependencies, describe func(*command) result) result {
	l := commandLists.get(unsafe.Pointer(handle))
	var c *command
	switch {
	case l == nil:
		return nullHandle
	case deps.waits == nil && deps.count > 0:
		return badSize
	case l.closed:
		return explain(badArgument, errors.New("the command list is closed; reset it first"))
	case describe == nil && deps.signal == nil && deps.count == 0:
		l.flush() // a bare barrier, and commands run in order from here on
		return success
	case l.engine != nil:
		c = l.engine.newCommand()
	default:
		c = &command{}
	}
	if deps.signal != nil {
		if c.signal = events.get(unsafe.Pointer(deps.signal)); c.signal == nil {
			return badEvent
		}
	}
	for _, wait := range unsafe.Slice(deps.waits, deps.count) {
		e := events.get(unsafe.Pointer(wait))
		if e == nil {
			return badEvent
		}
		c.waits = append(c.waits, e)
	}
	if describe != nil {
		if code := describe(c); code != success {
			return code
		}
	}
	if l.shuffler != nil {
		l.shuffler.add(c, l.place)
	} else {
		l.place(c)
	}
	if l.engine == nil {
		return success
	}
	return l.engine.settle()
}

func (l *commandList) place(c *command) {
	if l.engine != nil {
		l.engine.submit(c)
	} else {
		l.recorded = append(l.recorded, c)
	}
}

func (l *commandList) flush() {
	if l.shuffler != nil {
		l.shuffler.add(nil, l.place)
	}
}
