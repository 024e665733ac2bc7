package device

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// pollInterval is how soon a wait notices that its context has ended.
const pollInterval = 5 * time.Millisecond

// mark is a point in a queue that one wait can block on. API 1.4 has no way to
// wait for an immediate list but through an event.
type mark struct {
	event *ze.Event
	count uint64         // of the commands before it
	pins  runtime.Pinner // the Go memory that those use
	next  *mark          // in a list of marks that one wait is to see through
}

// Wait returns when the work enqueued so far is done. If that work failed, the
// first Wait after it returns the error; the CPU device skips the commands in
// between. If ctx ends first, Wait returns its error and the work goes on.
//
// A context that can't be cancelled gives the lowest latency.
func (q *Queue) Wait(ctx context.Context) error {
	q.mu.Lock()
	closed, earlier := q.closed, q.failure
	q.failure = nil
	if closed {
		q.mu.Unlock()
		return during("wait", errQueueClosed)
	}
	err := q.finish(ctx)
	if earlier != nil {
		err = errors.Join(earlier, err)
	}
	return err
}

// drain is a wait on our own behalf. The queue's user still hears of a failure.
func (q *Queue) drain() error {
	q.mu.Lock()
	err := q.finish(context.Background())
	if err != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.failure = errors.Join(q.failure, err)
	}
	return err
}

// finish is called with q.mu held, and releases it so that others can enqueue meanwhile.
func (q *Queue) finish(ctx context.Context) error {
	m, err := q.placeMark()
	if m == nil {
		q.mu.Unlock()
		return err
	}
	q.waiting++
	q.mu.Unlock()
	defer q.device.reclaim()

	for m != nil {
		done, failure := await(ctx, m.event)
		if !done {
			break
		}
		next := m.next
		if failure = q.retire(m, failure); failure != nil {
			err = errors.Join(err, failure)
		}
		m = next
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if m != nil {
		q.abandoned, err = q.abandoned.then(m), errors.Join(err, ctx.Err())
	}
	if q.waiting--; q.waiting == 0 {
		q.quiet.Broadcast()
	}
	return err
}

// then appends one list of marks to another.
func (m *mark) then(rest *mark) *mark {
	if m == nil {
		return rest
	}
	m.next = m.next.then(rest)
	return m
}

// openMark makes sure of q.open.
func (q *Queue) openMark() error {
	switch last := len(q.spare) - 1; {
	case q.open != nil:
	case last >= 0:
		q.open, q.spare = q.spare[last], q.spare[:last]
	default:
		event, err := q.device.context.NewEvent()
		if err != nil {
			return err
		}
		q.open = &mark{event: event}
	}
	return nil
}

// placeMark returns the marks that cover all the work so far, or nil if it is done.
func (q *Queue) placeMark() (*mark, error) {
	marks, covered := q.abandoned, q.done.Load()
	for m := marks; m != nil; m = m.next {
		covered = max(covered, m.count)
	}
	if covered < q.enqueued {
		err := q.openMark()
		if err == nil {
			err = q.list.Signal(q.open.event)
		}
		if err != nil {
			return nil, err
		}
		q.open.count, q.marked = q.enqueued, q.enqueued
		marks, q.open = marks.then(q.open), nil
	}
	q.abandoned = nil
	return marks, nil
}

func await(ctx context.Context, event *ze.Event) (done bool, err error) {
	if ctx.Done() == nil {
		for !done {
			done, err = event.Consume(ze.Forever)
		}
		return true, err
	}
	for ctx.Err() == nil {
		if done, err := event.Consume(pollInterval); done {
			return true, err
		}
	}
	return event.Consume(0)
}

// retire notes that the commands before a mark have ended, well or not.
func (q *Queue) retire(m *mark, failure error) error {
	m.pins.Unpin()
	m.next = nil
	q.mu.Lock()
	defer q.mu.Unlock()
	if m.count > q.done.Load() {
		q.done.Store(m.count)
	}
	if m.count == q.enqueued {
		clear(q.modules)
		q.modules = q.modules[:0]
	}
	if failure != nil {
		return errors.Join(failure, m.event.Destroy())
	}
	q.spare = append(q.spare, m)
	return nil
}
