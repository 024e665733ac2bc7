package core

// A counter-based event is never reset. It stands for the last append that signals it, and a wait is for the append
// that it stood for when the wait was appended. So in "A signals e, B waits for e, C signals e", B waits only for A.
//
// Each such append therefore gets a signal of its own, and the event points to the newest.

import (
	"errors"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// milestone is an append that signals a counter-based event. In a regular list it can run many times.
type milestone struct {
	event  *Event
	engine *engine                // of its list, if that is immediate
	latest atomic.Pointer[signal] // of its last submission or, until there is one, of its first
	first  signal
	used   atomic.Bool // it has been submitted
}

func (e *Event) newMilestone() *milestone {
	m := &milestone{event: e}
	m.first.init(e.signal.timed)
	m.latest.Store(&m.first)
	return m
}

// submit returns the signal for one run of the append, and makes the event stand for that.
func (m *milestone) submit() *signal {
	s := &m.first
	if m.used.Swap(true) {
		s = new(signal)
		s.init(m.first.timed)
		m.latest.Store(s)
	}
	m.event.milestone.Store(m)
	return s
}

// resolveMilestones comes when a command is submitted. It turns the command's counter-based events into signals.
func (c *command) resolveMilestones(awaited []*milestone) {
	for _, m := range awaited {
		c.waits = append(c.waits, m.latest.Load())
	}
	if c.milestone != nil {
		c.signal = c.milestone.submit()
	}
}

// makeCounterBased is for a new event, which starts as signalled.
func (e *Event) makeCounterBased() {
	m := e.newMilestone()
	m.first.isSet.Store(true)
	e.milestone.Store(m)
}

func (e *Event) isCounterBased() bool { return e.milestone.Load() != nil }

// current returns the signal that the event stands for.
func (e *Event) current() *signal {
	if m := e.milestone.Load(); m != nil {
		return m.latest.Load()
	}
	return &e.signal
}

// follow returns a function that gives the signal of the append that the event now stands for, whatever it stands for by then.
func (e *Event) follow() func() *signal {
	if m := e.milestone.Load(); m != nil {
		return m.latest.Load
	}
	return e.current
}

var (
	errCounterBased  = Because(errUnsupported, errors.New("a counter-based event can't be reset, or signalled by the host"))
	errSharedCounter = Because(errUnsupported, errors.New("a counter-based event can't be shared between processes"))
	errOutOfOrder    = Because(errArgument, errors.New("only an in-order list can signal a counter-based event"))
)

// EventCounterBasedCreate is zeEventCounterBasedCreate.
func (c *Context) EventCounterBasedCreate(d *Device, desc *spec.EventCounterBasedDesc, out *spec.EventHandle) error {
	const timestamps = spec.EventCounterBasedFlagDeviceTimestamp | spec.EventCounterBasedFlagHostTimestamp
	switch {
	case d != c.device:
		return errNullHandle
	case desc.Flags >= 2*spec.EventCounterBasedFlagGraphExternal || desc.Signal|desc.Wait > allScopes:
		return errEnumeration
	case desc.Flags&timestamps == timestamps:
		return Because(errArgument, errors.New("an event has either the device's timestamps or the host's"))
	case desc.Flags&spec.EventCounterBasedFlagIpc != 0:
		return errSharedCounter
	}
	e := &Event{context: c, signalScope: desc.Signal, waitScope: desc.Wait, counterFlags: desc.Flags}
	if desc.Flags&spec.EventCounterBasedFlagNonImmediate == 0 { // the default
		e.counterFlags |= spec.EventCounterBasedFlagImmediate
	}
	e.hostVisible = desc.Flags&spec.EventCounterBasedFlagHostVisible != 0
	e.signal.init(desc.Flags&timestamps != 0)
	e.makeCounterBased()
	e.handle = events.add(e)
	*out = e.handle
	return nil
}

// CounterBasedEventCreate2 is Intel's zexCounterBasedEventCreate2, from which zeEventCounterBasedCreate came.
func (c *Context) CounterBasedEventCreate2(d *Device, desc *spec.EventCounterBasedDesc, out *spec.EventHandle) error {
	if desc == nil {
		desc = &spec.EventCounterBasedDesc{Flags: spec.EventCounterBasedFlagHostVisible, Signal: spec.EventScopeFlagHost}
	}
	return c.EventCounterBasedCreate(d, desc, out)
}

// CounterBasedEventCreate is Intel's zexCounterBasedEventCreate, which is older still.
func (c *Context) CounterBasedEventCreate(d *Device, onDevice, onHost uintptr, _ uint64, desc *spec.EventDesc, out *spec.EventHandle) error {
	if onDevice != 0 || onHost != 0 {
		return Because(errUnsupported, errors.New("an event can't have its counter in the program's memory"))
	}
	const flags = spec.EventCounterBasedFlagImmediate | spec.EventCounterBasedFlagNonImmediate | spec.EventCounterBasedFlagHostVisible
	return c.EventCounterBasedCreate(d, &spec.EventCounterBasedDesc{Flags: flags, Signal: desc.Signal, Wait: desc.Wait}, out)
}

// GetCounterBasedFlags is zeEventGetCounterBasedFlags.
func (e *Event) GetCounterBasedFlags(flags *spec.EventCounterBasedFlags) error {
	*flags = e.counterFlags
	return nil
}
