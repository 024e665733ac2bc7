package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
)

// command is one append to a list. One type serves every kind, so that it can be reused.
type command struct {
	operation
	engine *engine // that is to run it
	waits  []*event
	launch exec.Launch
}

// operation is the part of a command that holds no buffers. The zero value is a barrier.
type operation struct {
	signal *event
	reset  *event

	// A copy of size bytes, unless write is set. A launch reads its group count from src, if that is set.
	dst, src unsafe.Pointer
	size     int
	write    func()

	kernel   *kernel
	indirect C.ze_kernel_indirect_access_flags_t
}

// orders reports whether the command has a bearing on when others run.
func (c *command) orders() bool {
	return c.signal != nil || len(c.waits) > 0 || c.kernel == nil && c.dst == nil
}

// copyFrom makes c another run of a recorded command.
func (c *command) copyFrom(recorded *command) {
	c.operation, c.waits = recorded.operation, append(c.waits, recorded.waits...)
	c.launch.CopyFrom(&recorded.launch)
}

// Run implements stream.Command.
func (c *command) Run() {
	e, signal := c.engine, c.signal
	e.current.Store(c)
	skipped := e.skips()
	for _, wait := range c.waits {
		failure := e.await(wait)
		if failure != nil && !skipped {
			e.inherit(failure.err)
			skipped = true
		}
	}
	var start C.uint64_t
	if signal != nil && signal.timed {
		start = clock()
	}
	switch {
	case c.reset != nil:
		c.reset.clear()
	case skipped:
	case e.aborted():
		e.skip(c)
	case e.context.strict:
		e.fail(c.performShielded())
	default:
		e.fail(c.perform())
	}
	e.recycle(c)
	if signal != nil {
		signal.set(start, e.faultToSignal())
	}
}

func (c *command) perform() error {
	switch {
	case c.kernel != nil:
		if err := c.runKernel(); err != nil {
			return fmt.Errorf("kernel %q: %w", c.kernel.Name, err)
		}
	case c.write != nil:
		if !survives(c.write) {
			return fmt.Errorf("write to %p: invalid memory access", c.dst)
		}
	case c.size > 0:
		if !copyBytes(bytesAt(c.dst, c.size), bytesAt(c.src, c.size)) {
			return fmt.Errorf("copy of %d bytes from %p to %p: invalid memory access", c.size, c.src, c.dst)
		}
	}
	return nil
}

func (c *command) runKernel() (err error) {
	m := c.kernel.module
	m.use.RLock()
	defer m.use.RUnlock()
	switch {
	case m.unloaded:
		return errors.New("its module was destroyed before it ran")
	case c.src != nil && !survives(func() { err = setGroups(&c.launch, (*C.ze_group_count_t)(c.src)) }):
		return fmt.Errorf("its group count at %p: invalid memory access", c.src)
	case err != nil:
		return err
	}
	if m.context.strict {
		err = c.runHoldingOutput()
	} else {
		err = c.launch.Run()
	}
	if errors.Is(err, errAborted) {
		c.engine.abortTold = c.engine.abortUpTo.Load()
	}
	return err
}
