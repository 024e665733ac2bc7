package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/stream"
)

// commandList is an immediate list. It runs its commands in order.
type commandList struct {
	stream      stream.Stream
	synchronous bool
	// failure is a fault that no event has reported yet. Until one does, the
	// commands after the fault are skipped. Only running commands touch it.
	failure error

	mu    sync.Mutex
	spare []*command
}

//export zecpuCommandListCreateImmediate
func zecpuCommandListCreateImmediate(c C.ze_context_handle_t, device C.ze_device_handle_t, desc *C.ze_command_queue_desc_t, out *C.ze_command_list_handle_t) result {
	switch {
	case contexts.get(unsafe.Pointer(c)) == nil || device != theDevice:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	}
	*out = C.ze_command_list_handle_t(commandLists.add(&commandList{synchronous: desc.mode == C.ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS}))
	return success
}

//export zecpuCommandListDestroy
func zecpuCommandListDestroy(handle C.ze_command_list_handle_t) result {
	l := commandLists.remove(unsafe.Pointer(handle))
	if l == nil {
		return nullHandle
	}
	l.stream.Finish()
	return success
}

// begin starts a command with the events that every append takes.
func begin(handle C.ze_command_list_handle_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) (*command, result) {
	l := commandLists.get(unsafe.Pointer(handle))
	switch {
	case l == nil:
		return nil, nullHandle
	case waits == nil && waitCount > 0:
		return nil, C.ZE_RESULT_ERROR_INVALID_SIZE
	}
	c := l.newCommand()
	if signal != nil {
		if c.signal = events.get(unsafe.Pointer(signal)); c.signal == nil {
			return nil, C.ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT
		}
	}
	for _, wait := range unsafe.Slice(waits, waitCount) {
		e := events.get(unsafe.Pointer(wait))
		if e == nil {
			return nil, C.ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT
		}
		c.waits = append(c.waits, e)
	}
	return c, success
}

func (l *commandList) newCommand() (c *command) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.spare) - 1
	if last < 0 {
		return &command{list: l}
	}
	c, l.spare = l.spare[last], l.spare[:last]
	return c
}

func (l *commandList) recycle(c *command) {
	const enough = 1024
	c.kind, c.signal, c.waits = barrier, nil, c.waits[:0]
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spare) < enough {
		l.spare = append(l.spare, c)
	}
}

func (c *command) submit() result {
	l, signal := c.list, c.signal
	n := l.stream.Submit(c) // after which c may be recycled at any moment
	if signal != nil {
		signal.expect(&l.stream, n)
	}
	if !l.synchronous {
		return success
	}
	l.stream.Finish()
	failure := l.failure
	l.failure = nil
	return faulted(failure)
}

// faulted reports a kernel's fault. Level Zero has no code for one but "device
// lost", which would be wrong here: the device goes on working.
func faulted(failure error) result {
	if failure != nil {
		return explain(C.ZE_RESULT_ERROR_UNKNOWN, failure)
	}
	return success
}

//export zecpuCommandListAppendBarrier
func zecpuCommandListAppendBarrier(list C.ze_command_list_handle_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	if signal == nil && waitCount == 0 && commandLists.get(unsafe.Pointer(list)) != nil {
		return success // the list is in order anyway
	}
	c, code := begin(list, signal, waitCount, waits)
	if code != success {
		return code
	}
	return c.submit()
}

//export zecpuCommandListAppendMemoryCopy
func zecpuCommandListAppendMemoryCopy(list C.ze_command_list_handle_t, dst, src unsafe.Pointer, size C.size_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	if dst == nil || src == nil {
		return nullPointer
	}
	c, code := begin(list, signal, waitCount, waits)
	if code != success {
		return code
	}
	c.kind, c.dst, c.src, c.size = memoryCopy, dst, src, int(size)
	return c.submit()
}

//export zecpuCommandListAppendLaunchKernel
func zecpuCommandListAppendLaunchKernel(list C.ze_command_list_handle_t, handle C.ze_kernel_handle_t, count *C.ze_group_count_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	k := kernels.get(unsafe.Pointer(handle))
	switch {
	case k == nil:
		return nullHandle
	case count == nil:
		return nullPointer
	}
	c, code := begin(list, signal, waitCount, waits)
	if code != success {
		return code
	}
	c.kind, c.name = launch, k.Name
	if code := k.prepare(&c.launch, count); code != success {
		return code
	}
	return c.submit()
}
