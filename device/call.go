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
	case (q.closing || q.device.closing.Load()) && !inHostFunction():
		// Close waits for all host functions, so other goroutines could hold it up for ever.
		return errQueueClosed
	}
	if _, err := q.placeMarker(false); err != nil {
		return err
	}
	q.calls++
	q.device.callsMade.Add(1)
	q.postpone(backlogEntry{call: function})
	return nil
}

// runCall waits for the work before a host function, and then runs the function.
// The caller holds q.mu, which is released meanwhile.
func (q *Queue) runCall(entry backlogEntry) {
	_ = q.waitUntil(context.Background(), entry.count-1) // it fails only if its context ends
	failure := q.failure
	q.mu.Unlock()
	observerErr := q.afterWait()
	invoke(entry.call, both(failure, observerErr))
	q.mu.Lock()
	q.failure = both(q.failure, observerErr)
	q.calls--
}

// invoke calls a host function. It has a stack frame of its own for inHostFunction to find.
//
//go:noinline
func invoke(function func(error), failure error) { function(failure) }

// inHostFunction reports whether the calling goroutine is running a host function.
// Go has no goroutine-local storage, so it searches the stack.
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

// finishCalls waits until the queue has no host function. The caller holds q.mu.
func (q *Queue) finishCalls() {
	for q.calls > 0 {
		q.changed.Wait()
	}
}

// finishHostFunctions is the first step of closing devices. It waits for their host
// functions, and for any that those enqueue in turn, while the devices still work.
// From its start, only a host function can enqueue another host function.
func finishHostFunctions(devices ...*Device) {
	callsMade := func() (total uint64) {
		for _, d := range devices {
			total += d.callsMade.Load()
		}
		return total
	}
	for _, d := range devices {
		d.closing.Store(true)
	}
	// A host function may enqueue another on a queue that was already visited, so
	// repeat until a whole pass sees no new one.
	for {
		before := callsMade()
		for _, d := range devices {
			for _, q := range d.allQueues() {
				q.mu.Lock()
				q.finishCalls()
				q.mu.Unlock()
			}
		}
		if callsMade() == before {
			return
		}
	}
}
