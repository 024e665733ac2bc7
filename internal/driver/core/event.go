package core

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// EventPool is a ze_event_pool_handle_t.
type EventPool struct {
	handle     spec.EventPoolHandle
	context    *Context
	size       uint32
	flags      spec.EventPoolFlags
	liveEvents atomic.Int32
}

// EventPoolCreate is zeEventPoolCreate.
func (c *Context) EventPoolCreate(desc *spec.EventPoolDesc, _ []spec.DeviceHandle, out *spec.EventPoolHandle) error {
	switch {
	case desc.Count == 0:
		return errSize
	case desc.Flags&^(spec.EventPoolFlagHostVisible|spec.EventPoolFlagKernelTimestamp) != 0:
		return errUnsupported
	}
	c.children.Add(1)
	pool := &EventPool{context: c, size: desc.Count, flags: desc.Flags}
	pool.handle = eventPools.add(pool)
	*out = pool.handle
	return nil
}

// Destroy is zeEventPoolDestroy.
func (p *EventPool) Destroy() error {
	if p.context.strict && p.liveEvents.Load() > 0 {
		return Because(errInUse, errors.New("the pool still has events"))
	}
	if err := eventPools.remove(p.handle); err != nil {
		return err
	}
	p.context.children.Add(-1)
	return nil
}

// Event is a ze_event_handle_t.
type Event struct {
	handle spec.EventHandle
	pool   *EventPool
	signal signal
}

// EventCreate is zeEventCreate.
func (p *EventPool) EventCreate(desc *spec.EventDesc, out *spec.EventHandle) error {
	if desc.Index >= p.size {
		return errArgument
	}
	e := &Event{pool: p}
	e.signal.init()
	e.signal.timed = p.flags&spec.EventPoolFlagKernelTimestamp != 0
	p.liveEvents.Add(1)
	e.handle = events.add(e)
	*out = e.handle
	return nil
}

// Destroy is zeEventDestroy.
func (e *Event) Destroy() error {
	if err := events.remove(e.handle); err != nil {
		return err
	}
	e.pool.liveEvents.Add(-1)
	return nil
}

// checkHostVisible is strict mode's check of each call by which the host uses an event.
func (e *Event) checkHostVisible() error {
	if e.pool.flags&spec.EventPoolFlagHostVisible == 0 && e.pool.context.strict {
		return Because(errEvent, errors.New("the event's pool is not visible to the host"))
	}
	return nil
}

// HostSynchronize is zeEventHostSynchronize.
func (e *Event) HostSynchronize(nanoseconds uint64) error {
	if err := e.checkHostVisible(); err != nil {
		return err
	}
	return e.synchronize(nanoseconds)
}

func (e *Event) synchronize(nanoseconds uint64) error {
	if !e.signal.wait(timeoutOf(nanoseconds)) {
		return spec.ResultNotReady
	}
	tooEarly := e.pool.context.hostHasSeen(&e.signal.clock)
	e.printOutput()
	return cmp.Or(e.signal.fault.Load().report(), tooEarly)
}

// QueryStatus is zeEventQueryStatus.
func (e *Event) QueryStatus() error { return e.HostSynchronize(0) }

// HostSignal is zeEventHostSignal.
func (e *Event) HostSignal() error {
	if err := e.checkHostVisible(); err != nil {
		return err
	}
	e.signal.clock.Store(hostClock.Load())
	e.signal.set(clock(), nil)
	return nil
}

// HostReset is zeEventHostReset.
func (e *Event) HostReset() error {
	if err := e.checkHostVisible(); err != nil {
		return err
	}
	e.signal.clear()
	return nil
}

// QueryKernelTimestamp is zeEventQueryKernelTimestamp.
func (e *Event) QueryKernelTimestamp(out *spec.KernelTimestampResult) error {
	if !e.signal.timed {
		return errEvent
	}
	if err := e.synchronize(0); err != nil {
		return err
	}
	*out = e.signal.timestamps()
	return nil
}
