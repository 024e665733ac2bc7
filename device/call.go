package device

import (
	"context"
	"reflect"
	"runtime"
)

// Call enqueues a host function. It runs on another goroutine once the work
// before it is done, and the work after it starts when it returns. It is given
// any failure of the earlier work that no Wait has returned yet.
//
// The function may enqueue work, allocate and free, even while the queue or its
// device is being closed. It must not wait for its own queue.
func (q *Queue) Call(function func(failure error)) error {
	return during("enqueue host function", q.call(function))
}

func (q *Queue) call(function func(error)) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case function == nil:
		return invalidf("the function is nil")
	case q.closed:
		return errQueueClosed
	case (q.closing || q.device.closing.Load()) && !inHostFunction(): // others could keep a Close waiting for ever
		return errQueueClosed
	}
	if _, err := q.placeMark(false); err != nil {
		return err
	}
	q.calls++
	q.device.callsMade.Add(1)
	q.postpone(step{call: function})
	return nil
}

// runCall needs q.mu, which it releases meanwhile.
func (q *Queue) runCall(s step) {
	_ = q.reach(context.Background(), s.count-1) // which only a context can end early
	failure := q.failure
	q.mu.Unlock()
	observerErr := q.afterWait()
	invoke(s.call, both(failure, observerErr))
	q.mu.Lock()
	q.failure = both(q.failure, observerErr)
	q.calls--
}

// invoke is the frame that inHostFunction looks for.
//
//go:noinline
func invoke(function func(error), failure error) { function(failure) }

// inHostFunction reports whether the goroutine is running a host function.
func inHostFunction() bool {
	entry := reflect.ValueOf(invoke).Pointer()
	var callers [64]uintptr
	for skip := 0; ; skip += len(callers) {
		n := runtime.Callers(skip, callers[:])
		for _, pc := range callers[:n] {
			if runtime.FuncForPC(pc).Entry() == entry {
				return true
			}
		}
		if n < len(callers) {
			return false
		}
	}
}

// finishCalls returns when the queue has no host function. It needs q.mu.
func (q *Queue) finishCalls() {
	for q.calls > 0 {
		q.changed.Wait()
	}
}

// finishHostFunctions is the first step of closing devices, for a caller that has more to release
// than they do. It waits for their host functions, and for those that these enqueue in turn,
// while everything still works. From then on only a host function can enqueue another.
func finishHostFunctions(devices ...*Device) {
	made := func() (total uint64) {
		for _, d := range devices {
			total += d.callsMade.Load()
		}
		return total
	}
	for _, d := range devices {
		d.closing.Store(true)
	}
	for {
		before := made()
		for _, d := range devices {
			for _, q := range d.allQueues() {
				q.mu.Lock()
				q.finishCalls()
				q.mu.Unlock()
			}
		}
		if made() == before {
			return
		}
	}
}
