package core

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// CommandList is a ze_command_list_handle_t. A regular list records
// commands for queues to run, and an immediate one runs them itself.
type CommandList struct {
	handle    spec.CommandListHandle
	context   *Context
	engine    *engine    // nil unless it is immediate
	reorderer *reorderer // nil if its commands keep their order
	recorded  []*command
	closed    bool
	flags     spec.CommandListFlags // of a regular list

	lastAwaited []*milestone // by its last barrier that waited for several; see joins.go
}

// CommandListCreate is zeCommandListCreate.
func (c *Context) CommandListCreate(d *Device, desc *spec.CommandListDesc, out *spec.CommandListHandle) error {
	if err := c.checkDevice(d); err != nil {
		return err
	}
	if desc.CommandQueueGroupOrdinal != 0 {
		return errArgument
	}
	*out = c.newList(&CommandList{flags: desc.Flags}, desc.Flags&spec.CommandListFlagInOrder != 0)
	return nil
}

// CommandListCreateImmediate is zeCommandListCreateImmediate.
func (c *Context) CommandListCreateImmediate(d *Device, desc *spec.CommandQueueDesc, out *spec.CommandListHandle) error {
	e, err := c.newEngine(d, desc)
	if err != nil {
		return err
	}
	*out = c.newList(&CommandList{engine: e}, e.synchronous || desc.Flags&spec.CommandQueueFlagInOrder != 0)
	return nil
}

func (c *Context) newList(l *CommandList, inOrder bool) spec.CommandListHandle {
	l.context = c
	if c.strict && !inOrder {
		l.reorderer = &reorderer{place: l.place}
	}
	if l.engine != nil {
		c.device.engines.add(l.engine, l.reorderer)
	}
	c.children.Add(1)
	l.handle = commandLists.add(l)
	return l.handle
}

// Destroy is zeCommandListDestroy. An immediate list first finishes its commands.
func (l *CommandList) Destroy() error {
	l.flush()
	if l.engine != nil {
		if err := l.engine.checkIdle(); err != nil {
			return err
		}
	}
	if err := commandLists.remove(l.handle); err != nil {
		return err
	}
	defer l.context.children.Add(-1)
	if l.engine == nil {
		return nil
	}
	return l.engine.close()
}

// Close is zeCommandListClose. An immediate list stays open.
func (l *CommandList) Close() error {
	l.flush()
	l.closed = l.engine == nil
	return nil
}

// Reset is zeCommandListReset.
func (l *CommandList) Reset() error {
	l.flush()
	l.recorded = nil
	l.closed = false
	return nil
}

// HostSynchronize is zeCommandListHostSynchronize.
func (l *CommandList) HostSynchronize(nanoseconds uint64) error {
	if l.engine == nil {
		return errArgument
	}
	l.flush()
	return l.engine.synchronize(timeoutOf(nanoseconds))
}

var errListClosed = Because(errArgument, errors.New("the command list is closed; reset it first"))

// begin starts an append, with the events that every append takes. The caller
// describes the command's work and passes it to finish, or drops it on an error.
func (l *CommandList) begin(signal spec.EventHandle, waits []spec.EventHandle) (c *command, _ error) {
	switch {
	case l.closed:
		return nil, errListClosed
	case l.engine != nil:
		c = l.engine.newCommand()
	default:
		c = &command{}
	}
	if signal != 0 {
		event := events.find(signal)
		switch {
		case event == nil:
			return nil, errEvent
		case !event.isCounterBased():
			c.signal = &event.signal
		case l.reorderer != nil:
			return nil, errOutOfOrder
		default:
			c.milestone = event.newMilestone()
			c.milestone.engine = l.engine
		}
	}
	for _, wait := range waits {
		event := events.find(wait)
		if event == nil {
			return nil, errEvent
		}
		if m := event.milestone.Load(); m != nil {
			c.milestones = append(c.milestones, m)
		} else {
			c.waits = append(c.waits, &event.signal)
		}
	}
	return c, nil
}

// add gives the list a command that is complete.
func (l *CommandList) add(c *command) {
	switch {
	case l.engine != nil:
		if len(c.milestones) > 1 && !c.hasWork() {
			l.joinLists(c.milestones)
		}
		c.resolveMilestones(c.milestones)
	case c.milestone != nil:
		c.milestone.event.milestone.Store(c.milestone)
	}
	if l.reorderer != nil {
		l.reorderer.add(c)
	} else {
		l.place(c)
	}
}

// finish ends an append.
func (l *CommandList) finish(c *command) error {
	l.add(c)
	return l.afterAppend()
}

func (l *CommandList) afterAppend() error {
	if l.engine == nil {
		return nil
	}
	return l.engine.afterSubmit()
}

// append is begin and finish, for a command that an operation describes whole.
func (l *CommandList) append(work operation, signal spec.EventHandle, waits []spec.EventHandle) error {
	c, err := l.begin(signal, waits)
	if err != nil {
		return err
	}
	work.signal = c.signal
	work.milestone = c.milestone
	c.operation = work
	return l.finish(c)
}

// place runs or records a command whose position in the list is settled.
func (l *CommandList) place(c *command) {
	if l.engine != nil {
		l.engine.submit(c)
	} else {
		l.recorded = append(l.recorded, c)
	}
}

// flush settles the position of every command so far.
func (l *CommandList) flush() {
	if l.reorderer != nil {
		l.reorderer.flush()
	}
}
