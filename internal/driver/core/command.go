package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/journal"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// command is one append to a list. One type serves every kind, so that its buffers can be reused.
type command struct {
	operation
	engine *engine // that is to run it; nil for one that a regular list has recorded
	waits  []*signal
	// milestones are of the counter-based events that it waits for. They add to waits when it is submitted.
	milestones []*milestone
	launch     full.Launch

	submittedAfter *full.Clock // with checks, the host's clock at the time; see clocks.go
}

// operation is the part of a command that holds no buffers. The zero value is a barrier.
type operation struct {
	signal    *signal    // to set afterwards
	milestone *milestone // gives the signal when it is submitted, if its event is counter-based
	reset     *signal    // to clear

	// A copy has dst, src and size. An indirect launch reads its group count from src.
	dst, src uintptr
	size     int
	// write does any other command that writes to dst.
	write  func(*engine) error
	filled int // the bytes that it writes, if it is a fill

	kernel   *Kernel
	indirect spec.KernelIndirectAccessFlags
	// A launch that is one of several runs only if the number at countAt is more than its position.
	countAt  uintptr
	position uint32

	hostFunction func()
}

// copyFrom makes c another run of a recorded command.
func (c *command) copyFrom(recorded *command) {
	c.operation = recorded.operation
	c.waits = append(c.waits, recorded.waits...)
	c.resolveMilestones(recorded.milestones)
	spare := c.launch.Args[:0]
	c.launch = recorded.launch
	c.launch.Args = spare
	c.launch.Args = append(c.launch.Args, recorded.launch.Args...)
}

// argumentRegions returns the region, or nil, that each pointer or image among a launch's arguments is in.
func (c *command) argumentRegions() (found []*region) {
	k := c.kernel
	if k == nil {
		return nil
	}
	for i, p := range k.entry.Params {
		if p.Type.Kind == spirv.Pointer && !p.Local() || p.Type.Kind == spirv.Image {
			address := binary.NativeEndian.Uint64(c.launch.Args[k.argOffsets[i]:])
			r := regionAt(uintptr(address))
			found = append(found, r)
			if r != nil && p.Type.Kind == spirv.Image {
				found = append(found, r.viewed.Load())
			}
		}
	}
	return found
}

// namedRegions is argumentRegions, with those of the command's other addresses.
func (c *command) namedRegions() []*region {
	return append(c.argumentRegions(), regionAt(c.dst), regionAt(c.src), regionAt(c.countAt))
}

// hasWork reports whether the command is more than a barrier or a use of events.
func (c *command) hasWork() bool { return c.kernel != nil || c.size > 0 || c.write != nil }

// Run implements stream.Command.
func (c *command) Run() {
	e, signal := c.engine, c.signal
	e.current.Store(c)
	skipped := e.skipsAfterFault()
	for _, awaited := range c.waits {
		if f := e.await(awaited); f != nil && !skipped {
			e.record(f.err)
			skipped = true
		}
	}
	if e.checked != nil {
		c.beginChecked()
	}
	var start uint64
	if signal != nil && signal.timed {
		start = clock()
	}
	switch {
	case c.reset != nil:
		c.reset.clear()
	case skipped:
	case e.isAborted():
		e.reportAborted(c)
	case e.context.strict:
		e.fail(c.performShielded())
	default:
		e.fail(c.perform())
	}
	if e.checked != nil {
		c.endChecked()
	}
	if c.hostFunction != nil && !e.isAborted() {
		c.callHost()
	}
	if e.context.strict && c.hasWork() {
		e.unfinished.Add(-1)
	}
	e.recycle(c)
	if signal != nil {
		if signal.slot != nil {
			e.showToHost() // another process may pass the news on
		}
		signal.set(start, e.faultToSignal())
	}
}

// perform has the back end do the command's work.
func (c *command) perform() error {
	if journal.IsTracing() {
		defer c.trace(time.Now())
	}
	switch {
	case c.kernel != nil:
		c.kernel.module.inUse.RLock()
		defer c.kernel.module.inUse.RUnlock()
		hasWork, err := c.prepareLaunch()
		switch {
		case !hasWork:
		case c.engine.context.strict:
			err = c.launchHoldingOutput()
		default:
			err = c.engine.backend.Launch(&c.launch)
		}
		if err != nil {
			return c.launchFailed(err)
		}
	case c.write != nil:
		if err := c.write(c.engine); err != nil {
			return fmt.Errorf("write to %#x: %w", c.dst, err)
		}
	case c.size > 0:
		if err := c.engine.backend.Copy(c.dst, c.src, c.size); err != nil {
			return fmt.Errorf("copy of %d bytes from %#x to %#x: %w", c.size, c.src, c.dst, err)
		}
	}
	return nil
}

// prepareLaunch completes a launch's grid, and reports whether there is anything to run.
func (c *command) prepareLaunch() (hasWork bool, _ error) {
	journal.NoteLaunch()
	if c.kernel.module.stopped {
		return false, errors.New("its module was destroyed before it ran")
	}
	if c.src != 0 {
		if err := c.readGroupCount(); err != nil {
			return false, err
		}
	}
	return !slices.Contains(c.launch.Groups[:], 0), nil
}

// launchFailed adds the kernel's name to its error, and notes if that tells of an abort.
func (c *command) launchFailed(err error) error {
	if aborts := &c.engine.aborts; errors.Is(err, errAborted) {
		aborts.reported = aborts.upTo.Load()
	}
	return fmt.Errorf("kernel %q: %w", c.kernel.readableName(), err)
}

// readGroupCount completes an indirect launch.
func (c *command) readGroupCount() error {
	var groups [3]uint32
	staged := c.engine.staging[:4*len(groups)]
	if c.countAt != 0 {
		if err := c.engine.backend.Copy(addressOf(staged), c.countAt, 4); err != nil {
			return fmt.Errorf("the number of kernels at %#x: %w", c.countAt, err)
		}
		if binary.NativeEndian.Uint32(staged) <= c.position {
			return c.setGroups(groups)
		}
	}
	if err := c.engine.backend.Copy(addressOf(staged), c.src, len(staged)); err != nil {
		return fmt.Errorf("its group count at %#x: %w", c.src, err)
	}
	for d := range groups {
		groups[d] = binary.NativeEndian.Uint32(staged[4*d:])
	}
	return c.setGroups(groups)
}

func (c *command) setGroups(groups [3]uint32) error {
	c.launch.Groups = groups
	if high, total := bits.Mul64(uint64(groups[0])*uint64(groups[1]), uint64(groups[2])); high != 0 || total >= 1<<62 {
		return fmt.Errorf("%v groups are too many", c.launch.Groups)
	}
	return nil
}

// store is for the running command, to write up to four numbers to any kind of memory.
func (e *engine) store(dst uintptr, values ...uint64) error {
	for i, value := range values {
		binary.NativeEndian.PutUint64(e.staging[8*i:], value)
	}
	return e.backend.Copy(dst, addressOf(e.staging[:]), 8*len(values))
}
