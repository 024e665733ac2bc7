package device

import "context"

// call is a host function in a queue. It lies between a mark and a wait for
// an event that we signal, which works on every driver.
type call struct {
	after    uint64 // the count of the mark
	gate     *mark
	function func(failure error)
}

// Call enqueues a host function. It runs on another goroutine once the work
// before it is done, and the work after it starts when it returns. It is given
// any failure of the earlier work that no Wait has returned yet.
//
// The function may enqueue work, allocate and free. It must not wait for its own queue.
func (q *Queue) Call(function func(failure error)) error {
	return during("enqueue host function", q.call(function))
}

func (q *Queue) call(function func(failure error)) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case function == nil:
		return invalidf("the function is nil")
	case q.closed:
		return errQueueClosed
	}
	before, err := q.placeMark(false)
	if err != nil {
		return err
	}
	gate, err := q.device.marks.take(q.device.context)
	if err != nil {
		return err
	}
	if err = gate.event.Reset(); err == nil {
		err = q.holdUntil(gate)
	}
	if err != nil {
		gate.drop()
		return err
	}
	if q.calls = append(q.calls, call{before.count, gate, function}); len(q.calls) == 1 {
		q.waiting++
		go q.serveCalls()
	}
	return nil
}

func (q *Queue) hasCalls() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.calls) > 0
}

func (q *Queue) serveCalls() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.calls) > 0 {
		c := q.calls[0]
		_ = q.reach(context.Background(), c.after) // which only a context can end early
		failure := q.failure
		q.mu.Unlock()
		q.device.reclaim()
		observerErr := q.report()
		c.function(both(failure, observerErr))
		q.mu.Lock()
		q.failure = both(q.failure, observerErr)
		q.calls[0], q.calls = call{}, q.calls[1:]
		if _, err := persist(c.gate.event.Signal); err != nil {
			q.failure = both(q.failure, during("end host function", err))
		}
		c.gate.drop()
		q.changed.Broadcast()
	}
	q.waiting--
}
