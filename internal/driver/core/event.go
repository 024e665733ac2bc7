package core

import (
	"cmp"
	"errors"
	"os"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// EventPool is a ze_event_pool_handle_t.
type EventPool struct {
	handle       spec.EventPoolHandle
	context      *Context
	size         uint32
	flags        spec.EventPoolFlags
	counterBased bool
	liveEvents   atomic.Int32

	// If processes share its events; see ipc_event.go. Only the pool that was created has the file.
	slots *eventSlots
	file  *os.File
}

const (
	timestampFlags = spec.EventPoolFlagKernelTimestamp | spec.EventPoolFlagKernelMappedTimestamp
	allScopes      = spec.EventScopeFlagSubdevice | spec.EventScopeFlagDevice | spec.EventScopeFlagHost
)

// EventPoolCreate is zeEventPoolCreate.
func (c *Context) EventPoolCreate(desc *spec.EventPoolDesc, _ []spec.DeviceHandle, out *spec.EventPoolHandle) error {
	counter := findExtension[spec.EventPoolCounterBasedExpDesc](desc.PNext, spec.StructureTypeCounterBasedEventPoolExpDesc)
	isShared := desc.Flags&spec.EventPoolFlagIpc != 0
	switch {
	case desc.Count == 0:
		return errSize
	case desc.Flags&^(spec.EventPoolFlagHostVisible|spec.EventPoolFlagIpc|timestampFlags) != 0:
		return errEnumeration
	case counter != nil && counter.Flags > spec.EventPoolCounterBasedExpFlagImmediate|spec.EventPoolCounterBasedExpFlagNonImmediate:
		return errEnumeration
	case counter != nil && isShared:
		return errSharedCounter
	}
	p := &EventPool{context: c, size: desc.Count, flags: desc.Flags, counterBased: counter != nil}
	if isShared {
		if err := p.makeShareable(); err != nil {
			return err
		}
	}
	*out = p.publish()
	return nil
}

func (p *EventPool) publish() spec.EventPoolHandle {
	p.context.children.Add(1)
	p.handle = eventPools.add(p)
	return p.handle
}

// Destroy is zeEventPoolDestroy.
func (p *EventPool) Destroy() error {
	if p.context.strict && p.liveEvents.Load() > 0 {
		return Because(errInUse, errors.New("the pool still has events"))
	}
	return p.remove()
}

func (p *EventPool) remove() error {
	if err := eventPools.remove(p.handle); err != nil {
		return err
	}
	p.context.children.Add(-1)
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}

// GetContextHandle is zeEventPoolGetContextHandle.
func (p *EventPool) GetContextHandle(out *spec.ContextHandle) error {
	*out = p.context.handle
	return nil
}

// GetFlags is zeEventPoolGetFlags.
func (p *EventPool) GetFlags(flags *spec.EventPoolFlags) error {
	*flags = p.flags
	return nil
}

// Event is a ze_event_handle_t.
type Event struct {
	handle      spec.EventHandle
	context     *Context
	pool        *EventPool // nil if it is from zeEventCounterBasedCreate
	hostVisible bool

	signal    signal                    // unless it is counter-based
	milestone atomic.Pointer[milestone] // if it is; see counter.go

	// These are kept only for the queries.
	signalScope, waitScope spec.EventScopeFlags
	counterFlags           spec.EventCounterBasedFlags
}

// EventCreate is zeEventCreate.
func (p *EventPool) EventCreate(desc *spec.EventDesc, out *spec.EventHandle) error {
	if desc.Index >= p.size {
		return errArgument
	}
	e := &Event{context: p.context, pool: p, signalScope: desc.Signal, waitScope: desc.Wait}
	e.hostVisible = p.flags&spec.EventPoolFlagHostVisible != 0
	e.signal.init(p.flags&timestampFlags != 0)
	if p.counterBased {
		e.makeCounterBased()
	}
	if p.slots != nil {
		e.signal.share(p.slots, desc.Index)
	}
	if p.file != nil { // an opened pool's event keeps the state that it has in the other process
		e.signal.clear()
	}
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
	if e.pool != nil {
		e.pool.liveEvents.Add(-1)
	}
	return nil
}

// GetEventPool is zeEventGetEventPool. It gives null for an event that has none.
func (e *Event) GetEventPool(out *spec.EventPoolHandle) error {
	*out = 0
	if e.pool != nil {
		*out = e.pool.handle
	}
	return nil
}

// GetSignalScope is zeEventGetSignalScope.
func (e *Event) GetSignalScope(scope *spec.EventScopeFlags) error {
	*scope = e.signalScope
	return nil
}

// GetWaitScope is zeEventGetWaitScope.
func (e *Event) GetWaitScope(scope *spec.EventScopeFlags) error {
	*scope = e.waitScope
	return nil
}

// checkHostVisible is strict mode's check of each call by which the host reads an event.
// The host may signal any event, as DPC++ does in order to start a graph.
func (e *Event) checkHostVisible() error {
	if !e.hostVisible && e.context.strict {
		return Because(errEvent, errors.New("the event's pool is not visible to the host"))
	}
	return nil
}

// HostSynchronize is zeEventHostSynchronize.
func (e *Event) HostSynchronize(nanoseconds uint64) error {
	if err := e.checkHostVisible(); err != nil {
		return err
	}
	return e.synchronize(e.current(), nanoseconds)
}

func (e *Event) synchronize(s *signal, nanoseconds uint64) error {
	if !s.wait(timeoutOf(nanoseconds)) {
		return spec.ResultNotReady
	}
	tooEarly := e.context.hostHasSeen(&s.clock)
	s.printOutput()
	return cmp.Or(s.carried().report(), tooEarly)
}

// QueryStatus is zeEventQueryStatus.
func (e *Event) QueryStatus() error { return e.HostSynchronize(0) }

// checkHostMayChange comes before the host signals or resets the event.
func (e *Event) checkHostMayChange() error {
	if e.isCounterBased() {
		return errCounterBased
	}
	return nil
}

// HostSignal is zeEventHostSignal.
func (e *Event) HostSignal() error {
	if err := e.checkHostMayChange(); err != nil {
		return err
	}
	e.signal.clock.Store(hostClock.Load())
	e.signal.set(clock(), nil)
	return nil
}

// HostReset is zeEventHostReset.
func (e *Event) HostReset() error {
	if err := e.checkHostMayChange(); err != nil {
		return err
	}
	e.signal.clear()
	return nil
}
