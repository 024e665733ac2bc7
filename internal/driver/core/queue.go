package core

import (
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
	d.engines.add(e, nil)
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
	lists, err := e.findRunnable(handles, make([]*CommandList, 0, 4))
	if err != nil {
		return err
	}
	e.submitRecorded(lists)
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
