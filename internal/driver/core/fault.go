package core

// How a command's fault reaches the host.
//
// Take one list with the commands "A, B, signal 1, C, signal 2", in which A faults.
//
//   - B is skipped, as is every command up to the next signal of an event or a fence.
//   - Signal 1 carries the fault: a wait for it fails with the reason.
//   - C runs.
//   - Signal 2 carries the fault too, if it was submitted before any wait had reported the fault.
//     The host may wait only for its last event, and must not miss the fault.
//   - A wait for the list or the queue reports the fault, whatever the events have reported.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/driver/stream"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// fault is the failure of a command on one engine.
type fault struct {
	err    error
	stream *stream.Stream // nil if it is of another process
	// lastAffected is the last command that was submitted before a wait reported the fault to the host.
	lastAffected atomic.Uint64
}

// unreported is lastAffected until the host knows of the fault.
const unreported = math.MaxUint64

// report returns the outcome of a wait. f is nil if the work went well. Level Zero has no result
// for a fault but "device lost", which would be wrong here: the device goes on working.
func (f *fault) report() error {
	if f == nil {
		return nil
	}
	f.markReported()
	return Because(spec.ResultErrorUnknown, f.err)
}

func (f *fault) markReported() {
	if f.stream != nil {
		f.lastAffected.CompareAndSwap(unreported, f.stream.Submitted())
	}
}

// faultLog is what an engine remembers of its faults.
type faultLog struct {
	// Only running commands touch these.
	skipping *fault // that no signal has carried yet
	carried  *fault // the last one that a signal has carried

	lastLost atomic.Uint64 // the last command that failed or was skipped
	covered  atomic.Uint64 // the last command that a finished wait for the engine has covered

	mu     sync.Mutex
	first  *fault // since a wait for the engine last reported one
	latest *fault
}

// running returns the number of the command that calls it.
func (e *engine) running() uint64 { return e.stream.Done() + 1 }

// fail records that the running command has failed, unless err is nil.
func (e *engine) fail(err error) {
	if err == nil {
		return
	}
	e.context.printFault(err)
	e.record(err)
}

// printFault is for a loader's clients, as few of them ask for the reason. One that aborts knows it already.
func (c *Context) printFault(err error) {
	noteFault(err)
	if c.device.options.System && !c.reportFaultsOnce && !errors.Is(err, errAborted) {
		fmt.Fprintf(os.Stderr, "zeoffload: %v\n", err)
	}
}

// record is fail without the printing. It is also for the fault of an event that the command has waited for.
func (e *engine) record(err error) {
	f := &fault{err: err, stream: &e.stream}
	f.lastAffected.Store(unreported)
	log := &e.faults
	log.skipping = f
	log.carried = nil
	log.mu.Lock()
	defer log.mu.Unlock()
	log.first = cmp.Or(log.first, f)
	log.latest = f
	log.lastLost.Store(e.running())
}

// skipsAfterFault reports whether an earlier fault keeps the running command from its work, and records it if so.
func (e *engine) skipsAfterFault() bool {
	log := &e.faults
	if log.skipping != nil && e.running() > log.skipping.lastAffected.Load() {
		log.skipping = nil
	}
	if log.skipping == nil {
		return false
	}
	log.lastLost.Store(e.running())
	return true
}

// faultToSignal returns the fault, if any, that the running command's event or fence is to carry.
func (e *engine) faultToSignal() *fault {
	log := &e.faults
	switch {
	case log.skipping != nil:
		log.carried = log.skipping
		log.skipping = nil
	case log.carried != nil && (e.context.reportFaultsOnce || e.running() > log.carried.lastAffected.Load()):
		log.carried = nil
	}
	return log.carried
}

// cover ends a wait for the commands after number from, up to number to, and returns their fault.
func (log *faultLog) cover(from, to uint64) (f *fault) {
	if log.lastLost.Load() > from {
		log.mu.Lock()
		f = cmp.Or(log.first, log.latest)
		log.first = nil
		log.latest.markReported() // or it would keep later commands from running
		log.mu.Unlock()
	}
	// Another thread's wait may have covered more already.
	for covered := from; covered < to; covered = log.covered.Load() {
		log.covered.CompareAndSwap(covered, to)
	}
	return f
}
