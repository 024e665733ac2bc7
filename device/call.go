package device

import (
	"context"
	"errors"
)

// call is a host function in a queue, with the commands that follow it.
//
// Those are kept from the driver until it has returned. Having the device wait
// for the host instead would stall every queue that shares its engine, and hang
// a driver whose appends block, as Intel's older ones do.
type call struct {
	after    uint64 // the count of the mark before it
	function func(ctx context.Context, failure error) error
	behind   []postponed
}

// postponed is a command that waits behind a call.
type postponed struct {
	count  uint64
	submit func() error
	mark   *mark // that it signals; nil for work
}

// Call enqueues a host function. It runs on another goroutine once the work
// before it is done, and the work after it starts when it returns. It is given
// any failure of the earlier work that no Wait has returned yet.
//
// The function may enqueue work, allocate and free. It must not wait for its own queue.
func (q *Queue) Call(function func(failure error)) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case function == nil:
		return invalidf("enqueue host function: the function is nil")
	case q.closed:
		return during("enqueue host function", errQueueClosed)
	}
	return during("enqueue host function", q.call(func(_ context.Context, failure error) error {
		function(failure)
		return nil
	}))
}

// call needs q.mu, as do the next two. An abort ends the function's context.
func (q *Queue) call(function func(context.Context, error) error) error {
	before, err := q.placeMark(false)
	if err != nil {
		return err
	}
	q.enqueued++
	if q.calls = append(q.calls, call{after: before.count, function: function}); len(q.calls) == 1 {
		q.waiting++
		go q.serveCalls()
	}
	return nil
}

// submit adds a command, which reaches the driver now unless a call is before it.
func (q *Queue) submit(signals *mark, submit func() error) error {
	if last := len(q.calls) - 1; last >= 0 {
		q.calls[last].behind = append(q.calls[last].behind, postponed{q.enqueued + 1, submit, signals})
	} else if err := submit(); err != nil {
		return err
	}
	q.enqueued++
	return nil
}

// resume gives the driver the commands that were behind a call.
func (q *Queue) resume(commands []postponed) {
	for _, c := range commands {
		if c.mark == nil {
			if c.count > q.aborted {
				q.failure = both(q.failure, c.submit())
			}
			continue
		}
		submitted, err := persist(c.submit)
		if !submitted { // somebody may be waiting for it
			_, signalErr := persist(c.mark.event.Signal)
			err = errors.Join(err, signalErr)
		}
		q.failure, c.mark.postponed = both(q.failure, during("resume after a host function", err)), false
	}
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
		ctx, cancel := context.WithCancel(context.Background())
		if q.interrupt = cancel; c.after < q.aborted {
			cancel()
		}
		failure := q.failure
		q.mu.Unlock()
		q.device.reclaim()
		observerErr := q.report()
		err := c.function(ctx, both(failure, observerErr))
		cancel()
		q.mu.Lock()
		q.failure = both(q.failure, both(observerErr, err))
		q.resume(q.calls[0].behind)
		q.calls[0], q.calls = call{}, q.calls[1:]
		q.changed.Broadcast()
	}
	q.waiting--
}
