package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"fmt"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

var errAborted = errors.New("stopped before it had finished")

// zeoffloadCommandListAbort is our extension. It stops the commands that are in
// an immediate list, and returns at once. Their events are signalled all the
// same, the first with a failure. It may be called while another thread appends.
//
//export zecpuCommandListAbort
func zecpuCommandListAbort(handle C.ze_command_list_handle_t) result {
	return withList(handle, func(l *commandList) result {
		if l.engine == nil {
			return badArgument
		}
		l.flush()
		last := l.engine.stream.Submitted()
		l.engine.abortUpTo.Store(last)
		l.engine.stream.Hurry(last)
		go l.engine.interrupt(last)
		return success
	})
}

// aborted is for the running command to ask of itself.
func (e *engine) aborted() bool { return e.stream.Done() < e.abortUpTo.Load() }

// interrupt keeps at it, as a command may be just about to start.
func (e *engine) interrupt(last uint64) {
	for ; e.stream.Done() < last; time.Sleep(100 * time.Microsecond) {
		e.mu.Lock()
		if c := e.current.Load(); c != nil && e.stream.Done() < last {
			c.launch.Abort(errAborted)
		}
		e.mu.Unlock()
		if awaited := e.awaited.Load(); awaited != nil {
			awaited.mu.Lock()
			awaited.changed.Broadcast()
			awaited.mu.Unlock()
		}
	}
}

// skip passes over an aborted command.
func (e *engine) skip(c *command) {
	last := e.abortUpTo.Load()
	switch {
	case e.abortTold == last:
	case c.kernel != nil:
		e.abortTold = last
		e.fail(fmt.Errorf("kernel %q: %w", c.kernel.Name, errAborted))
	case c.size > 0:
		e.abortTold = last
		e.fail(fmt.Errorf("a copy of %d bytes: %w", c.size, errAborted))
	}
}

// await is a command's wait for an event, which an abort ends. So it must not
// run the other queue's commands on this thread, as the host's wait does.
func (e *engine) await(awaited *event) *fault {
	if !awaited.signalled.Load() {
		e.awaited.Store(awaited)
		awaited.waiters.Add(1)
		awaited.hasten(0)
		spin.Wait(&awaited.changed, spin.Forever, func() bool { return awaited.signalled.Load() || e.aborted() })
		awaited.waiters.Add(-1)
		e.awaited.Store(nil)
	}
	return awaited.failure.Load()
}
