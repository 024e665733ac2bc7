package core

// With checks, the back end reports two queues that use the same memory with nothing to order them.
// Only the core sees what does order them, so it passes vector clocks along:
//
//	a command ends       its queue's clock goes to its engine, and to the event or fence that it signals
//	the host waits       the clock of what it waited for is joined to the host's
//	the host submits     the command takes the host's clock, as does an event that the host signals
//	a command starts     its queue follows the clock that it took, and those of the events that it waited for
//
// A host function, and a signal that another process can see, count as a wait by the host. A command that waits for such
// a signal follows the host's clock.
//
// The host's threads share one clock, as the driver can't see how they synchronize with each other.

import (
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// sharedClock holds a clock, or none if nothing has been checked.
type sharedClock = atomic.Pointer[full.Clock]

var hostClock sharedClock

// hostHasSeen comes after a wait that has succeeded. It fails if the host has used a result too early.
func (c *Context) hostHasSeen(clock *sharedClock) error {
	seen := clock.Load()
	checked, ok := c.backend.(full.CheckedContext)
	if seen == nil || !ok {
		return nil
	}
	err := checked.HostWaited(joinHostClock(*seen))
	if err == nil {
		return nil
	}
	c.printFault(err)
	return Because(spec.ResultErrorUnknown, err)
}

// showToHost is for the running command, when the host may learn by other means than a wait that the engine has come this far.
func (e *engine) showToHost() {
	if err := e.context.hostHasSeen(&e.clock); err != nil {
		e.record(err)
	}
}

func joinHostClock(seen full.Clock) full.Clock {
	for {
		old := hostClock.Load()
		joined := seen
		if old != nil {
			joined = old.Join(seen)
		}
		swapped := hostClock.CompareAndSwap(old, &joined)
		if swapped {
			return joined
		}
	}
}

// beginChecked comes when the command has finished waiting for its events.
func (c *command) beginChecked() {
	follow := func(clock *full.Clock) {
		if clock != nil {
			c.engine.checked.Follow(*clock)
		}
	}
	follow(c.submittedAfter)
	for _, awaited := range c.waits {
		follow(awaited.clock.Load())
		if awaited.slot != nil {
			follow(hostClock.Load())
		}
	}
	c.engine.checked.Begin()
}

// endChecked comes when the command has done its work.
func (c *command) endChecked() {
	clock := c.engine.checked.End(c.hostDestination())
	c.engine.clock.Store(&clock)
	if c.signal != nil {
		c.signal.clock.Store(&clock)
	}
}
