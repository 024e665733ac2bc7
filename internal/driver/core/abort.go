package core

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

var errAborted = errors.New("stopped before it had finished")

// abortState is what an engine needs to stop its commands.
type abortState struct {
	upTo     atomic.Uint64          // the number of the last command to stop
	reported uint64                 // the last value of upTo that a fault has told of; only running commands touch it
	awaited  atomic.Pointer[signal] // that the running command is waiting for
}

// Abort is our extension zeoffloadCommandListAbort. It stops the commands that are in an immediate
// list, and returns at once. Their events are still signalled, the first of them with a fault.
// It may be called while another thread appends.
func (l *CommandList) Abort() error {
	e := l.engine
	switch {
	case !l.context.device.info.CanAbort:
		return errUnsupported
	case e == nil:
		return errArgument
	}
	l.flush()
	last := e.stream.Submitted()
	e.aborts.upTo.Store(last)
	e.stream.Hurry(last)
	go e.interrupt(last)
	return nil
}

// isAborted is for the running command to ask about itself.
func (e *engine) isAborted() bool { return e.stream.Done() < e.aborts.upTo.Load() }

// interrupt stops each command up to number last. It has to poll, as a command may be just about to start.
func (e *engine) interrupt(last uint64) {
	for e.stream.Done() < last {
		// With the lock held the running command can't end, so a later one can't be hit by mistake.
		e.mu.Lock()
		if e.current.Load() != nil && e.stream.Done() < last {
			e.backend.Abort(errAborted)
		}
		e.mu.Unlock()
		if awaited := e.aborts.awaited.Load(); awaited != nil {
			awaited.wakeWaiters()
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// reportAborted is for a command that was aborted before it began. Only the first launch or copy of an abort fails.
func (e *engine) reportAborted(c *command) {
	last := e.aborts.upTo.Load()
	switch {
	case e.aborts.reported == last:
	case c.kernel != nil:
		e.aborts.reported = last
		e.fail(fmt.Errorf("kernel %q: %w", c.kernel.readableName(), errAborted))
	case c.size > 0:
		e.aborts.reported = last
		e.fail(fmt.Errorf("a copy of %d bytes: %w", c.size, errAborted))
	}
}

// await is a command's wait for an event, and returns the event's fault. An abort must be able to end
// the wait. So, unlike the host's wait, it doesn't run the signalling queue's commands on this thread.
func (e *engine) await(awaited *signal) *fault {
	if !awaited.isSet.Load() {
		e.aborts.awaited.Store(awaited)
		awaited.waiters.Add(1)
		awaited.requestProgress(0)
		awaited.sleep(spin.Forever, func() bool { return awaited.isSet.Load() || e.isAborted() })
		awaited.waiters.Add(-1)
		e.aborts.awaited.Store(nil)
	}
	return awaited.carried()
}
