package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// pollInterval is how soon a wait notices that its context has ended.
const pollInterval = 5 * time.Millisecond

// Wait returns when the work enqueued so far is done. If that work failed, the
// first Wait after it returns the error, and the commands in between may have
// been skipped. If ctx ends first, Wait returns its error and the work goes on.
//
// A context that can't be cancelled gives the lowest latency.
func (q *Queue) Wait(ctx context.Context) error { return q.wait(ctx, (*Queue).finish) }

// WaitOrAbort is Wait, but if ctx ends first it stops the queue's work, even a
// kernel that would never return. The error then names the kernel and matches
// ctx's, and the queue can be used again.
//
// Only the CPU device can be stopped. On another, the work goes on and the error
// matches errors.ErrUnsupported too.
func (q *Queue) WaitOrAbort(ctx context.Context) error { return q.wait(ctx, (*Queue).finishOrAbort) }

func (q *Queue) wait(ctx context.Context, finish func(*Queue, context.Context) error) error {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return during("wait", errQueueClosed)
	}
	err := finish(q, ctx)
	if q.failure != nil {
		err, q.failure = both(q.failure, err), nil
	}
	q.mu.Unlock()
	q.device.reclaim()
	return both(err, q.report())
}

// drain is a wait on our own behalf. The queue's user still hears of a failure.
func (q *Queue) drain(ctx context.Context) error {
	defer q.device.reclaim()
	q.mu.Lock()
	defer q.mu.Unlock()
	earlier := q.failure
	err := q.finishOrAbort(ctx)
	if q.failure != earlier { //nolint:errorlint // any other value is a new failure
		err = both(q.failure, err)
	}
	return err
}

// ended makes a wait into a query.
var ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// poll notes how far the queue has got.
func (q *Queue) poll() {
	defer q.device.reclaim()
	q.mu.Lock()
	defer q.mu.Unlock()
	_ = q.finish(ended) // the next Wait meets any fault of the driver's again
}

// finish waits for the work so far, and leaves its failure in q.failure. Like
// all that follows, it needs q.mu.
func (q *Queue) finish(ctx context.Context) error {
	if q.done.Load() == q.enqueued {
		return nil
	}
	if q.direct && len(q.marks)+len(q.calls) == 0 && ctx.Done() == nil {
		q.finishList()
		return nil
	}
	if n := len(q.marks); n == 0 || q.marks[n-1].count < q.enqueued {
		placed, err := persist(func() error {
			_, err := q.placeMark(false)
			return err
		})
		if err = during("wait", err); !placed {
			return err
		}
		q.failure = both(q.failure, err)
	}
	err := q.reach(ctx, q.enqueued)
	if err == nil && q.done.Load() == q.enqueued && q.list.CanFinish && !q.list.InOrder {
		// There is nothing to wait for, but only this has Intel's driver print what the kernels have.
		_ = q.list.Finish() // the events have told of any failure
	}
	return err
}

// finishList waits for the list itself.
func (q *Queue) finishList() {
	held, count := q.open, q.enqueued
	q.open = nil
	q.waiting++
	q.mu.Unlock()
	_, failure := persist(q.list.Finish)
	q.mu.Lock()
	if q.waiting--; q.closed {
		q.changed.Broadcast()
	}
	q.failure = both(q.failure, failure)
	if q.advance(count); held != nil {
		held.release()
		held.drop()
	}
}

// advance notes that the first count commands have ended.
func (q *Queue) advance(count uint64) {
	if count > q.done.Load() {
		q.done.Store(count)
	}
	if count == q.enqueued {
		clear(q.modules)
		q.modules = q.modules[:0]
	}
}

func (q *Queue) finishOrAbort(ctx context.Context) error {
	err := q.finish(ctx)
	if err == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	if cause := context.Cause(ctx); !errors.Is(cause, err) {
		err = both(cause, err)
	}
	if q.closed { // and so its list may be gone
		return err
	}
	if abortErr := q.list.Abort(); abortErr != nil {
		return fmt.Errorf("%w; the work goes on (%w)", err, abortErr)
	}
	if q.aborted = q.enqueued; q.interrupt != nil {
		q.interrupt()
	}
	return both(err, q.finish(context.Background()))
}

// openMark makes sure of q.open.
func (q *Queue) openMark() (err error) {
	if q.open == nil {
		q.open, err = q.device.marks.take(q.device.context)
	}
	return err
}

// placeMark adds a mark after all the work so far. It counts as a command.
func (q *Queue) placeMark(timed bool) (*mark, error) {
	if err := q.openMark(); err != nil {
		return nil, err
	}
	m := q.open
	var stamp uint64
	if timed {
		stamp = m.stamp
	}
	after := q.needsBarrier()
	if m.postponed = len(q.calls) > 0; m.postponed {
		if err := m.event.Reset(); err != nil {
			return nil, err
		}
		_ = q.submit(m, func() error { return q.list.Signal(after, m.event, stamp, false) }) // which only keeps it
	} else {
		if err := q.list.Signal(after, m.event, stamp, true); err != nil {
			return nil, err
		}
		q.enqueued++
	}
	m.count, m.timed, q.marked = q.enqueued, timed, q.enqueued
	q.marks, q.open = append(q.marks, m), nil
	return m, nil
}

// reach waits for each mark up to the one with that count, as each may bring a
// failure. It releases q.mu meanwhile, so that others can enqueue and wait.
func (q *Queue) reach(ctx context.Context, count uint64) error {
	for q.done.Load() < count {
		m := q.marks[0].hold()
		q.waiting++
		q.mu.Unlock()
		done, failure := await(ctx, m.event)
		q.mu.Lock()
		for done && !m.reached && len(q.calls) > 0 && q.calls[0].after < m.count {
			if done = ctx.Err() == nil; done {
				q.changed.Wait() // only where the driver has failed, or executes nothing
			}
		}
		if done && !m.reached {
			q.retire(failure)
		} else if m.reached && m.failure == nil { // another waiter came first, and met no failure
			q.failure = both(q.failure, failure)
		}
		done = m.reached
		m.drop()
		if q.waiting--; q.closed {
			q.changed.Broadcast()
		}
		if !done {
			return ctx.Err()
		}
	}
	return nil
}

// persist repeats a call that has run out of memory, for those without which we
// would let go of what the device still uses. The first failure is reported all the same.
func persist(call func() error) (succeeded bool, first error) {
	const tries = 4
	first = call()
	err := first
	for try := 1; try < tries && errors.Is(err, ErrOutOfResources); try++ {
		time.Sleep(time.Millisecond)
		err = call()
	}
	return err == nil, first
}

func await(ctx context.Context, event *ze.Event) (done bool, err error) {
	_, err = persist(func() (err error) {
		done, err = awaitOnce(ctx, event)
		return err
	})
	return done, err
}

func awaitOnce(ctx context.Context, event *ze.Event) (done bool, err error) {
	if ctx.Done() == nil {
		for !done {
			done, err = event.Wait(ze.Forever)
		}
		return true, err
	}
	for ctx.Err() == nil {
		if done, err := event.Wait(pollInterval); done {
			return true, err
		}
	}
	return event.Wait(0)
}

// retire notes that the commands before the first mark have ended, well or not.
func (q *Queue) retire(failure error) {
	m := q.marks[0]
	if len(q.marks) > 8 {
		q.marks = q.marks[1:]
	} else {
		q.marks = slices.Delete(q.marks, 0, 1) // which keeps the slice's memory
	}
	if failure != nil {
		q.failure = errors.Join(q.failure, failure)
		q.direct = false // a wait for the list would tell of it again
	}
	if m.reached, m.failure = true, q.failure; m.timed {
		m.ticks = *(*uint64)(ze.Pointer(m.stamp))
	}
	if m.ends != nil {
		q.observe(m, failure)
	}
	q.advance(m.count)
	m.release()
	m.drop()
}
