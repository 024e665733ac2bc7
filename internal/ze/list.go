package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"math"
	"time"
	"unsafe"
)

// List is an asynchronous immediate command list. Its commands may overlap,
// but for those appended with after set, which wait for all before them.
type List struct {
	device Device
	h      C.ze_command_list_handle_t
}

// NewList creates a list on a queue group.
func (c *Context) NewList(ordinal int) (List, error) {
	desc := C.ze_command_queue_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, ordinal: C.uint32_t(ordinal), mode: C.ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
	}
	var h C.ze_command_list_handle_t
	err := check("zeCommandListCreateImmediate", C.zoCommandListCreateImmediate(c.device.t, c.h, c.device.h, &desc, &h))
	return List{c.device, h}, err
}

// Destroy ends the list, which must be idle.
func (l *List) Destroy() error {
	return check("zeCommandListDestroy", C.zoCommandListDestroy(l.device.t, l.h))
}

func cBool(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

// Copy appends a copy. Go memory must be pinned until it is done.
func (l *List) Copy(after bool, dst, src, size uint64) error {
	return checkOutcome(C.zo_append_copy(l.device.t, l.h, cBool(after), C.zo_address(dst), C.zo_address(src), C.size_t(size)))
}

// Launch is a launch, with the changes to make to the kernel's state first.
type Launch struct {
	Groups    [3]uint32
	GroupSize [3]uint32 // zeros leave it as it is

	arguments []C.zo_argument
	values    []byte
}

// Reset forgets the changes and keeps their memory.
func (l *Launch) Reset() {
	l.GroupSize, l.arguments, l.values = [3]uint32{}, l.arguments[:0], l.values[:0]
}

// SetValue sets an argument.
func (l *Launch) SetValue(index int, value []byte) {
	l.arguments = append(l.arguments, C.zo_argument{C.uint32_t(index), C.int32_t(len(l.values)), C.size_t(len(value))})
	l.values = append(l.values, value...)
	l.values = append(l.values, make([]byte, -len(l.values)&7)...) // a driver may read a pointer in place
}

// SetLocal sets an argument that points to work-group memory.
func (l *Launch) SetLocal(index, size int) {
	l.arguments = append(l.arguments, C.zo_argument{C.uint32_t(index), -1, C.size_t(size)})
}

// Launch appends a launch.
func (l *List) Launch(after bool, k Kernel, launch *Launch) error {
	g, s := &launch.Groups, &launch.GroupSize
	desc := C.zo_launch{
		groups:         C.ze_group_count_t{C.uint32_t(g[0]), C.uint32_t(g[1]), C.uint32_t(g[2])},
		group_size:     [3]C.uint32_t{C.uint32_t(s[0]), C.uint32_t(s[1]), C.uint32_t(s[2])},
		argument_count: C.uint32_t(len(launch.arguments)),
	}
	return checkOutcome(C.zo_append_launch(l.device.t, l.device.driver, l.h, cBool(after), k.h, desc,
		unsafe.SliceData(launch.arguments), (*C.char)(unsafe.Pointer(unsafe.SliceData(launch.values)))))
}

// Signal appends a barrier that signals e.
func (l *List) Signal(e *Event) error {
	return check("zeCommandListAppendBarrier", C.zoCommandListAppendBarrier(l.device.t, l.h, e.h, 0, nil))
}

// Event is a host-visible event in a pool of its own.
type Event struct {
	device Device
	pool   C.ze_event_pool_handle_t
	h      C.ze_event_handle_t
}

// NewEvent creates an event whose signal makes the device's writes visible to the host.
func (c *Context) NewEvent() (*Event, error) {
	t, device := c.device.t, c.device.h
	poolDesc := C.ze_event_pool_desc_t{stype: C.ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, flags: C.ZE_EVENT_POOL_FLAG_HOST_VISIBLE, count: 1}
	var pool C.ze_event_pool_handle_t
	if err := check("zeEventPoolCreate", C.zoEventPoolCreate(t, c.h, &poolDesc, 1, &device, &pool)); err != nil {
		return nil, err
	}
	desc := C.ze_event_desc_t{stype: C.ZE_STRUCTURE_TYPE_EVENT_DESC, signal: C.ZE_EVENT_SCOPE_FLAG_HOST, wait: C.ZE_EVENT_SCOPE_FLAG_HOST}
	var h C.ze_event_handle_t
	if err := check("zeEventCreate", C.zoEventCreate(t, pool, &desc, &h)); err != nil {
		return nil, errors.Join(err, check("zeEventPoolDestroy", C.zoEventPoolDestroy(t, pool)))
	}
	return &Event{c.device, pool, h}, nil
}

// Destroy ends the event and its pool.
func (e *Event) Destroy() error {
	return errors.Join(
		check("zeEventDestroy", C.zoEventDestroy(e.device.t, e.h)),
		check("zeEventPoolDestroy", C.zoEventPoolDestroy(e.device.t, e.pool)))
}

// Forever is the timeout of a wait that has none.
const Forever = time.Duration(-1)

// Consume waits for the event and resets it. It returns false if the time runs
// out first. After an error the event's state is unknown.
func (e *Event) Consume(timeout time.Duration) (done bool, err error) {
	nanoseconds := C.uint64_t(timeout)
	if timeout == Forever {
		nanoseconds = math.MaxUint64
	}
	o := C.zo_consume(e.device.t, e.device.driver, e.h, nanoseconds)
	if o.result == C.ZE_RESULT_NOT_READY {
		return false, nil
	}
	return true, checkOutcome(o)
}
