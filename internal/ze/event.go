package ze

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"math"
	"time"
	"unsafe"
)

// Event is an event whose signal makes the device's writes visible to the host.
type Event struct {
	device Device
	h      C.ze_event_handle_t
}

// EventPool is a host-visible pool with all of its events.
type EventPool struct {
	Events []Event

	t *C.zo_table
	h C.ze_event_pool_handle_t
}

// NewEventPool creates count events.
func (c *Context) NewEventPool(count int) (*EventPool, error) {
	t, device := c.device.t, c.device.h
	poolDesc := C.ze_event_pool_desc_t{stype: C.ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, flags: C.ZE_EVENT_POOL_FLAG_HOST_VISIBLE, count: C.uint32_t(count)}
	var handle C.ze_event_pool_handle_t
	if err := check("zeEventPoolCreate", C.zoEventPoolCreate(t, c.h, &poolDesc, 1, &device, &handle)); err != nil {
		return nil, err
	}
	pool := &EventPool{t: t, h: handle}
	for i := range C.uint32_t(count) {
		desc := C.ze_event_desc_t{stype: C.ZE_STRUCTURE_TYPE_EVENT_DESC, index: i, signal: C.ZE_EVENT_SCOPE_FLAG_HOST, wait: C.ZE_EVENT_SCOPE_FLAG_HOST}
		var h C.ze_event_handle_t
		if err := check("zeEventCreate", C.zoEventCreate(t, handle, &desc, &h)); err != nil {
			return nil, errors.Join(err, pool.Destroy())
		}
		pool.Events = append(pool.Events, Event{c.device, h})
	}
	return pool, nil
}

// Destroy ends the events and the pool.
func (p *EventPool) Destroy() (err error) {
	for _, e := range p.Events {
		err = cmp.Or(err, check("zeEventDestroy", C.zoEventDestroy(p.t, e.h)))
	}
	return errors.Join(err, check("zeEventPoolDestroy", C.zoEventPoolDestroy(p.t, p.h)))
}

// Signal signals the event from the host.
func (e *Event) Signal() error {
	return check("zeEventHostSignal", C.zoEventHostSignal(e.device.t, e.h))
}

// Forever is the timeout of a wait that has none.
const Forever = time.Duration(-1)

// Wait returns false if the time runs out first.
func (e *Event) Wait(timeout time.Duration) (done bool, err error) {
	nanoseconds := C.uint64_t(timeout)
	if timeout == Forever {
		nanoseconds = math.MaxUint64
	}
	o := C.zo_wait(e.device.object(unsafe.Pointer(e.h)), nanoseconds)
	if o.result == C.ZE_RESULT_NOT_READY {
		return false, nil
	}
	return true, checkOutcome(o)
}
