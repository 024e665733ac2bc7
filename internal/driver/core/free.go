package core

// zeMemFreeExt frees memory once the commands that may use it have run. It doesn't wait
// for any others, as those may rightly be waiting for the thread that frees.

import (
	"errors"
	"runtime"
	"slices"

	"github.com/zeoffload/zeoffload/internal/driver/stream"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

const freePolicies = spec.DriverMemoryFreePolicyExtFlagBlockingFree | spec.DriverMemoryFreePolicyExtFlagDeferFree

// use is a command that may use a region.
type use struct {
	engine *engine
	number uint64
}

// MemFreeExt is zeMemFreeExt.
func (c *Context) MemFreeExt(desc *spec.MemoryFreeExtDesc, address uintptr) error {
	switch {
	case desc.FreePolicy > freePolicies:
		return errEnumeration
	case desc.FreePolicy == 0:
		return c.MemFree(address)
	}
	r, err := c.claim(address, allocated)
	if err != nil {
		return err
	}
	engines := c.device.flushedEngines()
	var uses []use
	for _, e := range engines {
		if number := e.lastUse(r); number != 0 {
			uses = append(uses, use{e, number})
		}
	}
	if desc.FreePolicy&spec.DriverMemoryFreePolicyExtFlagBlockingFree == 0 {
		return r.removeAfter(uses)
	}
	for _, u := range uses {
		u.engine.stream.Hurry(u.number)
		u.engine.stream.Await(u.number)
	}
	var errs []error
	for _, e := range engines { // to the checks it is a wait, which a program may rely on
		errs = append(errs, e.context.hostHasSeen(&e.clock))
	}
	errs = append(errs, r.remove())
	return errors.Join(errs...)
}

// removeAfter returns at once.
func (r *region) removeAfter(uses []use) error {
	if len(uses) == 0 {
		return r.remove()
	}
	r.context.retain()
	go func() {
		for _, u := range uses {
			u.engine.stream.Await(u.number)
		}
		err := r.remove()
		if err := errors.Join(err, r.context.release()); err != nil {
			r.context.printFault(err)
		}
	}()
	return nil
}

// lastUse returns the number of the engine's last unfinished command that may use a region, or zero.
func (e *engine) lastUse(r *region) uint64 {
	last := e.stream.Submitted()
	for {
		queued, started := e.stream.LastQueued(last, func(c stream.Command) bool { return c.(*command).mayUse(r) })
		started = min(started, last)
		if queued != 0 || e.stream.Done() >= started {
			return queued
		}
		e.mu.Lock()
		running := e.current.Load()
		uses := running != nil && running.mayUse(r)
		e.mu.Unlock()
		switch {
		case uses:
			return started
		case running != nil:
			return 0
		}
		runtime.Gosched() // the command is just starting or ending
	}
}

// mayUse reports whether the command names a region, or is free to reach it through a pointer.
func (c *command) mayUse(r *region) bool {
	if c.hostFunction != nil || c.kernel != nil && (c.indirect != 0 || r.resident.Load()) {
		return true
	}
	return slices.Contains(c.namedRegions(), r)
}
