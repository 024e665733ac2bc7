package ze

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Event is an event whose signal makes the device's writes visible to the host.
type Event struct {
	device Device
	h      spec.EventHandle
}

// EventPool is a host-visible pool with all of its events.
type EventPool struct {
	Events []Event

	t *Table
	h spec.EventPoolHandle
}

// NewEventPool creates count events.
func (c *Context) NewEventPool(count int) (*EventPool, error) {
	t := c.device.t
	poolDesc := spec.EventPoolDesc{Stype: spec.StructureTypeEventPoolDesc, Flags: spec.EventPoolFlagHostVisible, Count: uint32(count)}
	var handle spec.EventPoolHandle
	if err := check("zeEventPoolCreate", t.EventPoolCreate(c.h, &poolDesc, []spec.DeviceHandle{c.device.h}, &handle)); err != nil {
		return nil, err
	}
	pool := &EventPool{t: t, h: handle}
	for i := range uint32(count) {
		desc := spec.EventDesc{Stype: spec.StructureTypeEventDesc, Index: i, Signal: spec.EventScopeFlagHost, Wait: spec.EventScopeFlagHost}
		var h spec.EventHandle
		if err := check("zeEventCreate", t.EventCreate(handle, &desc, &h)); err != nil {
			return nil, errors.Join(err, pool.Destroy())
		}
		pool.Events = append(pool.Events, Event{c.device, h})
	}
	return pool, nil
}

// Destroy ends the events and the pool. Of the events' errors it returns the first.
func (p *EventPool) Destroy() error {
	var first error
	for _, e := range p.Events {
		err := check("zeEventDestroy", p.t.EventDestroy(e.h))
		first = cmp.Or(first, err)
	}
	return errors.Join(first, check("zeEventPoolDestroy", p.t.EventPoolDestroy(p.h)))
}

// Signal signals the event from the host.
func (e *Event) Signal() error { return check("zeEventHostSignal", e.device.t.EventHostSignal(e.h)) }

// Forever is the timeout of a wait that has none.
const Forever = time.Duration(-1)

// Wait returns false if the time runs out first.
func (e *Event) Wait(timeout time.Duration) (done bool, err error) {
	nanoseconds := C.uint64_t(timeout)
	if timeout == Forever {
		nanoseconds = math.MaxUint64
	}
	o := C.zo_wait(e.device.object(uintptr(e.h)), nanoseconds)
	if spec.Result(o.result) == spec.ResultNotReady {
		return false, nil
	}
	return true, checkOutcome(o)
}
