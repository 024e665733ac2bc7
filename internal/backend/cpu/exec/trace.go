package exec

// #include "trace.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/lines"
)

// prepareTraces loads the unwinder. That may take the dynamic loader's lock, so running it under a sync.Once
// could deadlock; see package loaderlock.
func prepareTraces() { C.zecpu_prepare_traces() }

// fault is a failure in a kernel, as one worker reports it.
type fault struct {
	text  string
	trace *C.zecpu_trace // or nil, for a binary without lines
}

func (f *fault) Error() string { return f.text }

// resetTraces gives each worker room for a trace, if the kernel has lines.
func (l *Launch) resetTraces() {
	l.traces = l.traces[:0]
	if l.Kernel.library.hasLines {
		l.traces = append(l.traces, make([]C.zecpu_trace, len(l.shares))...)
	}
}

func (l *Launch) traceOf(worker int) *C.zecpu_trace {
	if len(l.traces) == 0 {
		return nil
	}
	return &l.traces[worker]
}

// located adds the source line to a launch's failure. If the launch was stopped from outside, that is a line
// that one of the workers had reached.
func (l *Launch) located(failure error) error {
	var own *fault
	if errors.As(failure, &own) {
		place := l.Kernel.library.place(own.trace)
		if strings.Contains(own.text, place) { // the line is unknown, or a check or an assertion already gave it
			return failure
		}
		return fmt.Errorf("%w\n  at %s", failure, place)
	}
	for i := range l.traces {
		if place := l.Kernel.library.place(&l.traces[i]); place != "" {
			return fmt.Errorf("%w, at %s", failure, place)
		}
	}
	return failure
}

var causes = map[C.uint32_t]lines.Cause{C.ZECPU_TRACE_ACCESS: lines.BadAccess, C.ZECPU_TRACE_OVERFLOW: lines.StackOverflow}

// place returns the source line of a trace, as file:line, or "".
func (l *Library) place(trace *C.zecpu_trace) string {
	if trace == nil || trace.depth == 0 {
		return ""
	}
	base := C.zecpu_load_address(l.handle)
	stack := make([]uint64, trace.depth)
	for i := range stack {
		stack[i] = uint64(trace.stack[i] - base)
	}
	return lines.Find(l.binary, causes[trace.cause], stack)
}
