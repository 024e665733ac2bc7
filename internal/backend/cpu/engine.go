package cpu

// #include "table.h"
import "C"

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/internal/driver/stream"
	"github.com/zeoffload/zeoffload/internal/support/spin"
)

// engine runs commands: it is a command queue, or the back of an immediate list.
type engine struct {
	context     *context
	stream      stream.Stream
	synchronous bool
	index       C.uint32_t
	faults      faultLog

	current   atomic.Pointer[command] // that is running; cleared under mu
	awaited   atomic.Pointer[event]   // by that command
	abortUpTo atomic.Uint64           // the number of the last command to stop
	abortTold uint64                  // the last such number that a failure has told of

	mu    sync.Mutex
	spare []*command
}

func newEngine(c *context, desc *C.ze_command_queue_desc_t) (*engine, result) {
	switch {
	case desc.mode > C.ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS || desc.priority > C.ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH:
		return nil, badEnum
	case desc.ordinal != 0 || desc.index >= queuesPerGroup:
		return nil, badArgument
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return nil, code
	}
	e := &engine{context: c, synchronous: desc.mode == C.ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS, index: desc.index}
	e.stream.Lazy = c.strict
	return e, success
}

func (e *engine) newCommand() (c *command) {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := len(e.spare) - 1
	if last < 0 {
		return &command{engine: e}
	}
	c, e.spare = e.spare[last], e.spare[:last]
	return c
}

func (e *engine) recycle(c *command) {
	const enough = 1024
	c.operation, c.waits = operation{}, c.waits[:0]
	e.mu.Lock()
	defer e.mu.Unlock()
	e.current.Store(nil)
	if len(e.spare) < enough {
		e.spare = append(e.spare, c)
	}
}

func (e *engine) submit(c *command) {
	signal := c.signal
	n := e.stream.Submit(c) // after which c may be recycled at any moment
	if signal != nil {
		signal.expect(&e.stream, n)
	}
}

// synchronize waits for the commands so far. It covers those that no earlier wait for the engine has.
func (e *engine) synchronize(timeout time.Duration) result {
	from, to := e.faults.settled.Load(), e.stream.Submitted()
	if !e.stream.Finish(timeout) {
		return notReady
	}
	e.printOutput()
	return e.faults.cover(from, to).report()
}

// settle ends a call that has submitted commands.
func (e *engine) settle() result {
	if e.synchronous {
		return e.synchronize(spin.Forever)
	}
	return success
}

// errNoWait is strict mode's answer to destroying a queue or a list too early.
var errNoWait = errors.New("it has commands that nothing has waited for")

func timeoutOf(nanoseconds C.uint64_t) time.Duration {
	return time.Duration(min(nanoseconds, math.MaxInt64))
}

// shuffler is how strict mode treats a list that is not in order: commands with
// no barrier or event between them run last first.
type shuffler struct {
	mu   sync.Mutex
	held []*command
}

// add passes on the commands whose place is now settled. With nil, that is all of them.
func (s *shuffler) add(c *command, pass func(*command)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c != nil && !c.orders() {
		s.held = append(s.held, c)
		return
	}
	for _, held := range slices.Backward(s.held) {
		pass(held)
	}
	if s.held = nil; c != nil {
		pass(c)
	}
}
