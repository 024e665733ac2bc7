package core

// With checks, the back end reports a host that uses a result before waiting for it. It can watch
// a command's memory only before or after the command, so the core keeps the host from running during one:
//
//   - A kernel that takes a host or shared buffer runs before its append returns. Only then is it known what it wrote.
//   - A copy to the host is held back until something waits for it. An early read that
//     is not reported then finds the old contents, and can't be right by luck.
//
// A kernel may rightly be waiting for the host, and the host may be polling memory. So both give up in time.
// Strict mode holds every command back, and keeps to that.

import (
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/backend"
)

const patience = time.Second

// submitChecked is submit with checks.
func (e *engine) submitChecked(c *command) {
	c.submittedAfter = hostClock.Load()
	mayBlock := slices.ContainsFunc(c.waits, func(s *signal) bool { return !s.isSet.Load() })
	if mayBlock {
		e.lastBlocked.Store(e.stream.Submitted() + 1)
	}
	dst, size := c.hostDestination()
	isMarker := c.kernel == nil && c.size == 0
	switch {
	case e.context.strict:
		e.enqueue(c, e.stream.Submit)
	case size > 0 && !mayBlock && e.catchUp():
		e.checked.ExpectCopy(dst, size)
		e.hold(c)
	case isMarker && !mayBlock && e.stream.HasUnrequested():
		e.hold(c)
	case c.takesHostBuffer():
		e.enqueue(c, e.stream.Submit)
		e.catchUp()
	default:
		e.enqueue(c, e.stream.Submit)
	}
}

// catchUp runs the commands so far, unless one of them may be waiting for the host. It reports whether they have run.
func (e *engine) catchUp() bool {
	if e.stream.Done() < e.lastBlocked.Load() {
		return false
	}
	finished := e.stream.Finish(patience)
	if !finished {
		e.lastBlocked.Store(e.stream.Submitted())
	}
	return finished
}

func (e *engine) hold(c *command) {
	number := e.enqueue(c, e.stream.Hold)
	time.AfterFunc(patience, func() { e.stream.Hurry(number) })
}

// hostDestination returns the destination of a copy, unless that is device memory. Otherwise the size is zero.
func (c *command) hostDestination() (dst uintptr, size int) {
	r := regionAt(c.dst)
	if c.write != nil || r != nil && r.kind == backend.DeviceMemory {
		return 0, 0
	}
	return c.dst, c.size
}

func (c *command) takesHostBuffer() bool {
	return slices.ContainsFunc(c.argumentRegions(), func(r *region) bool { return r != nil && r.kind != backend.DeviceMemory })
}
