package core

import (
	"cmp"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/driver/stream"
	"github.com/zeoffload/zeoffload/internal/support/spin"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// engine runs commands in order on a queue of the back end. Each command queue and each immediate list has one.
type engine struct {
	context     *Context
	backend     full.Queue
	stream      stream.Stream
	synchronous bool
	desc        spec.CommandQueueDesc   // as the client gave it
	current     atomic.Pointer[command] // that is running, or nil; cleared under the lock
	faults      faultLog
	aborts      abortState

	checked full.CheckedQueue // the same queue, if it has checks; or nil
	clock   sharedClock       // its clock after the last command
	// lastBlocked is the last command that may be waiting for the host; see hostwaits.go.
	lastBlocked atomic.Uint64
	unfinished  atomic.Int64 // in strict mode, the commands with work to do that have not run

	// staging is for the running command, to copy a few bytes to or from memory that the host may not touch.
	staging [32]byte

	mu    sync.Mutex
	spare []*command // for reuse, so that an append allocates nothing
}

func (c *Context) newEngine(d *Device, desc *spec.CommandQueueDesc) (*engine, error) {
	switch {
	case d != c.device:
		return nil, errNullHandle
	case desc.Mode > spec.CommandQueueModeAsynchronous || desc.Priority > spec.CommandQueuePriorityPriorityHigh:
		return nil, errEnumeration
	case desc.Ordinal != 0 || desc.Index >= queuesPerGroup:
		return nil, errArgument
	}
	queue, err := c.backend.NewQueue()
	if err != nil {
		return nil, err
	}
	c.retain()
	e := &engine{context: c, backend: queue, synchronous: desc.Mode == spec.CommandQueueModeSynchronous, desc: *desc}
	e.checked, _ = queue.(full.CheckedQueue)
	e.stream.Lazy = c.strict
	return e, nil
}

// checkIdle is strict mode's check before a queue or a list is destroyed. Signals and waits may
// be left: DPC++ waits for its last kernel's event, and not for the fence that follows.
func (e *engine) checkIdle() error {
	if e.unfinished.Load() > 0 && e.stream.HasUnrequested() {
		return Because(errInUse, errors.New("it has commands that nothing has waited for"))
	}
	return nil
}

// close waits for the commands that are left.
func (e *engine) close() error {
	e.stream.Finish(spin.Forever)
	e.context.device.engines.remove(e)
	tooEarly := e.context.hostHasSeen(&e.clock)
	err := e.backend.Close()
	return errors.Join(tooEarly, err, e.context.release())
}

func (e *engine) newCommand() *command {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := len(e.spare) - 1
	if last < 0 {
		return &command{engine: e}
	}
	c := e.spare[last]
	e.spare = e.spare[:last]
	return c
}

// recycle takes back the command that has just run.
func (e *engine) recycle(c *command) {
	const mostSpare = 1024
	e.mu.Lock()
	defer e.mu.Unlock()
	e.current.Store(nil)
	c.operation = operation{}
	c.waits = c.waits[:0]
	c.milestones = c.milestones[:0]
	if len(e.spare) < mostSpare {
		e.spare = append(e.spare, c)
	}
}

func (e *engine) submit(c *command) {
	if e.checked != nil {
		e.submitChecked(c)
		return
	}
	e.enqueue(c, e.stream.Submit)
}

// enqueue gives a command to one of the stream's methods, and returns its number.
func (e *engine) enqueue(c *command, add func(stream.Command) uint64) uint64 {
	signal, callsHost := c.signal, c.hostFunction != nil
	if e.context.strict && c.hasWork() {
		e.unfinished.Add(1)
	}
	number := add(c) // from here on, c may be recycled at any moment
	if signal != nil {
		signal.expect(&e.stream, number)
	}
	if callsHost { // the program may be waiting for the call, and not through the driver
		e.stream.Hurry(number)
	}
	return number
}

// synchronize waits for the commands so far. It reports a fault in any that no earlier wait for the engine has covered.
func (e *engine) synchronize(timeout time.Duration) error {
	from := e.faults.covered.Load()
	to := e.stream.Submitted()
	if !e.stream.Finish(timeout) {
		return spec.ResultNotReady
	}
	tooEarly := e.context.hostHasSeen(&e.clock)
	e.printOutput()
	return cmp.Or(e.faults.cover(from, to).report(), tooEarly)
}

// afterSubmit ends a call that has submitted commands.
func (e *engine) afterSubmit() error {
	if e.synchronous {
		return e.synchronize(spin.Forever)
	}
	return nil
}

func timeoutOf(nanoseconds uint64) time.Duration {
	return time.Duration(min(nanoseconds, math.MaxInt64))
}
