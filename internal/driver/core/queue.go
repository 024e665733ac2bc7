package core

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// CommandQueue is a ze_command_queue_handle_t.
type CommandQueue struct {
	handle spec.CommandQueueHandle
	engine *engine
}

// CommandQueueCreate is zeCommandQueueCreate.
func (c *Context) CommandQueueCreate(d *Device, desc *spec.CommandQueueDesc, out *spec.CommandQueueHandle) error {
	e, err := c.newEngine(d, desc)
	if err != nil {
		return err
	}
	c.children.Add(1)
	q := &CommandQueue{engine: e}
	q.handle = commandQueues.add(q)
	*out = q.handle
	return nil
}

// Destroy is zeCommandQueueDestroy. The queue first finishes its commands.
func (q *CommandQueue) Destroy() error {
	if err := q.engine.checkIdle(); err != nil {
		return err
	}
	if err := commandQueues.remove(q.handle); err != nil {
		return err
	}
	defer q.engine.context.children.Add(-1)
	return q.engine.close()
}

// ExecuteCommandLists is zeCommandQueueExecuteCommandLists. It submits nothing unless every list is fit to run.
func (q *CommandQueue) ExecuteCommandLists(handles []spec.CommandListHandle, fenceHandle spec.FenceHandle) error {
	e := q.engine
	fence := fences.find(fenceHandle)
	switch {
	case len(handles) == 0:
		return errSize
	case fenceHandle != 0 && (fence == nil || fence.engine != e):
		return errEvent
	}
	lists := make([]*CommandList, 0, 4)
	for _, h := range handles {
		l := commandLists.find(h)
		switch {
		case l == nil:
			return errNullHandle
		case l.engine != nil:
			return spec.ResultErrorInvalidCommandListType
		case !l.closed:
			return Because(errArgument, errors.New("the command list was not closed"))
		case l.context != e.context && !e.context.canRunKernelsOf(l.context):
			return Because(errArgument, errors.New("the command list is of another context than the queue"))
		}
		lists = append(lists, l)
	}
	for _, l := range lists {
		for _, recorded := range l.recorded {
			c := e.newCommand()
			c.copyFrom(recorded)
			e.submit(c)
		}
	}
	if fence != nil {
		fence.signal.clear()
		c := e.newCommand()
		c.signal = &fence.signal
		e.submit(c)
	}
	return e.afterSubmit()
}

// Synchronize is zeCommandQueueSynchronize.
func (q *CommandQueue) Synchronize(nanoseconds uint64) error {
	return q.engine.synchronize(timeoutOf(nanoseconds))
}
