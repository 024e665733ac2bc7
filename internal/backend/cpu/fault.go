package cpu

// How a command's failure reaches the host.
//
// The commands after a fault are skipped, up to the next one that signals an
// event or a fence. That signal carries the fault. So does each later signal
// that was submitted before any wait had returned the fault, as the host may
// wait for only the last of them. A wait for the queue or the list returns it
// too, whatever the events have told.

// #include <level_zero/ze_api.h>
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/stream"
)

// fault is a failure on one engine.
type fault struct {
	err    error
	stream *stream.Stream
	// reach is the last command that was submitted before the host heard of the fault.
	reach atomic.Uint64
}

const unheard = math.MaxUint64

// report ends a wait. f is nil if the work went well. Level Zero has no code for
// a fault but "device lost", which would be wrong here: the device goes on working.
func (f *fault) report() result {
	if f == nil {
		return success
	}
	f.heard()
	return explain(C.ZE_RESULT_ERROR_UNKNOWN, f.err)
}

func (f *fault) heard() { f.reach.CompareAndSwap(unheard, f.stream.Submitted()) }

// zecpuContextReportFaultsOnce is our extension, for a context that has no list yet. It is for a
// client that waits for each signal in turn and passes the reason on, and so wants
// a fault neither carried by later signals nor printed.
//
//export zecpuContextReportFaultsOnce
func zecpuContextReportFaultsOnce(handle C.ze_context_handle_t) result {
	c := contexts.get(unsafe.Pointer(handle))
	switch {
	case c == nil:
		return nullHandle
	case c.children.Load() > 0:
		return explain(inUse, errors.New("how faults are reported must be chosen before a context is used"))
	}
	c.tellsOnce = true
	return success
}

// faultLog is what an engine remembers of its faults.
type faultLog struct {
	// Only running commands touch these.
	skipping *fault // that no signal has carried yet
	carried  *fault // the last one that a signal has

	lastLost atomic.Uint64 // the last command that failed or was skipped
	settled  atomic.Uint64 // the last command that a finished wait for the engine has covered

	mu     sync.Mutex
	first  *fault // since such a wait last returned one
	latest *fault
}

// running returns the number of the command that calls it.
func (e *engine) running() uint64 { return e.stream.Done() + 1 }

// fail notes that the running command has failed, unless err is nil.
func (e *engine) fail(err error) {
	if err == nil {
		return
	}
	// Few of a loader's clients can ask for the reason. One that aborts knows it.
	if c := e.context; c.loaded && !c.tellsOnce && !errors.Is(err, errAborted) {
		fmt.Fprintf(os.Stderr, "zeoffload: %v\n", err)
	}
	e.inherit(err)
}

// inherit is fail for the fault of an event that the command has waited for.
func (e *engine) inherit(err error) {
	f := &fault{err: err, stream: &e.stream}
	f.reach.Store(unheard)
	log := &e.faults
	log.skipping, log.carried = f, nil
	log.mu.Lock()
	defer log.mu.Unlock()
	log.first, log.latest = cmp.Or(log.first, f), f
	log.lastLost.Store(e.running())
}

// skips reports whether an earlier fault keeps the running command from its work.
func (e *engine) skips() bool {
	log := &e.faults
	if log.skipping != nil && e.running() > log.skipping.reach.Load() {
		log.skipping = nil
	}
	if log.skipping == nil {
		return false
	}
	log.lastLost.Store(e.running())
	return true
}

// faultToSignal returns the fault, if any, for the running command's event or fence.
func (e *engine) faultToSignal() *fault {
	log := &e.faults
	switch {
	case log.skipping != nil:
		log.carried, log.skipping = log.skipping, nil
	case log.carried != nil && (e.context.tellsOnce || e.running() > log.carried.reach.Load()):
		log.carried = nil
	}
	return log.carried
}

// cover ends a wait for the commands after number from, up to number to, and returns their fault.
func (log *faultLog) cover(from, to uint64) (f *fault) {
	if log.lastLost.Load() > from {
		log.mu.Lock()
		f, log.first = cmp.Or(log.first, log.latest), nil
		log.latest.heard() // or it would keep later commands from running
		log.mu.Unlock()
	}
	for settled := from; settled < to && !log.settled.CompareAndSwap(settled, to); {
		settled = log.settled.Load()
	}
	return f
}
