package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// Wait returns when the work enqueued so far is done. If that work failed, the
// first Wait after it returns the error, and the commands in between may have
// been skipped. If ctx ends first, Wait returns its error and the work goes on.
func (q *Queue) Wait(ctx context.Context) error { return q.wait(ctx, (*Queue).finish) }

// WaitOrAbort is Wait, but if ctx ends first it stops the queue's work, even a
// kernel that would never return. The error then names the kernel and matches
// ctx's, and the queue can be used again.
//
// Only the CPU device can be stopped. On another, the work goes on and the error
// matches errors.ErrUnsupported too.
func (q *Queue) WaitOrAbort(ctx context.Context) error { return q.wait(ctx, (*Queue).finishOrAbort) }

// wait is the body of Wait and WaitOrAbort. It hands the queue's pending failure to the caller.
func (q *Queue) wait(ctx context.Context, finish func(*Queue, context.Context) error) error {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return during("wait", errQueueClosed)
	}
	err := finish(q, ctx)
	if q.failure != nil {
		err = both(q.failure, err)
		q.failure = nil
	}
	q.mu.Unlock()
	return both(err, q.afterWait())
}

// afterWait releases what the finished commands held, and reports them to the observer.
// The caller must not hold q.mu.
func (q *Queue) afterWait() (observerErr error) {
	q.reclaim()
	return q.report()
}

// reclaim releases what other queues and the device hold for work that is now known to be done.
func (q *Queue) reclaim() {
	if q.anyUpstream.Load() {
		q.retireUpstream()
	}
	q.device.reclaim()
}

// drain is WaitOrAbort for this package's own needs. It returns a new failure, but also
// leaves it in the queue, so that the user's next Wait still reports it.
func (q *Queue) drain(ctx context.Context) error {
	defer q.reclaim()
	q.mu.Lock()
	defer q.mu.Unlock()
	earlier := q.failure
	err := q.finishOrAbort(ctx)
	if q.failure != earlier { //nolint:errorlint // any other value is a new failure
		err = both(q.failure, err)
	}
	return err
}

// cancelled is a context that has already ended. It turns a wait into a query.
var cancelled = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// poll retires what the device has finished, without blocking.
func (q *Queue) poll() {
	defer q.reclaim()
	q.mu.Lock()
	defer q.mu.Unlock()
	_ = q.finish(cancelled) // the next Wait will meet any error of the driver's again
}

// Unless it says otherwise, the caller of each method below holds q.mu, which is released during a wait.

// finish waits for the work so far. A failure of that work is left in q.failure.
// The result is an error of the wait itself, such as that of ctx.
func (q *Queue) finish(ctx context.Context) error {
	count := q.enqueued
	switch {
	case q.done.Load() == count:
		return nil
	case !q.direct || len(q.markers)+len(q.backlog) > 0 || ctx.Done() != nil:
		return q.finishAtMarker(ctx)
	}
	// This is the fast path. It synchronizes with the whole list, which needs no marker.
	held := q.open // what the commands so far hold, to release after the wait
	q.open = nil
	q.waiting++
	q.mu.Unlock()
	failure := q.list.Finish()
	if failure != nil {
		retryAfter(failure, q.list.Finish)
	}
	q.mu.Lock()
	q.stopWaiting()
	q.failure = both(q.failure, failure)
	q.advance(count)
	if held != nil {
		q.releaseMarker(held)
	}
	return nil
}

// finishAtMarker is finish for any queue and context. It waits for a marker after the last command.
func (q *Queue) finishAtMarker(ctx context.Context) error {
	if n := len(q.markers); n == 0 || q.markers[n-1].count < q.enqueued {
		placed, err := retryOutOfMemory(func() error {
			_, err := q.placeMarker(false)
			return err
		})
		err = during("wait", err)
		if !placed {
			return err
		}
		q.failure = both(q.failure, err)
	}
	err := q.waitUntil(ctx, q.enqueued)
	q.flushList()
	return err
}

// flushList synchronizes with a GPU's whole list, if that is known to be idle. Only then does
// Intel's driver check the kernels' assertions, and release what it kept for the commands.
func (q *Queue) flushList() {
	idle := q.done.Load() == q.enqueued && len(q.backlog) == 0
	if idle && !q.destroyed && q.list.CanFinish && q.device.adapter.isLikeGPU() {
		_ = q.list.Finish() // the markers have already reported any failure
	}
}

// advance records that the first count commands have ended.
func (q *Queue) advance(count uint64) {
	if count > q.done.Load() {
		q.done.Store(count)
	}
	if q.progress != nil {
		close(q.progress)
		q.progress = nil
	}
	if count == q.enqueued {
		clear(q.modules)
		q.modules = q.modules[:0]
	}
}

// finishOrAbort is finish, but if ctx ends first, it stops the work and waits for that.
func (q *Queue) finishOrAbort(ctx context.Context) error {
	err := q.finish(ctx)
	if err == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	if cause := context.Cause(ctx); !errors.Is(cause, err) {
		err = both(cause, err)
	}
	if q.destroyed {
		return err
	}
	if abortErr := q.list.Abort(); abortErr != nil {
		return fmt.Errorf("%w; the work goes on (%w)", err, abortErr)
	}
	q.aborted = q.enqueued
	select {
	case q.interrupt <- struct{}{}:
	default:
	}
	return both(err, q.finish(context.Background()))
}

// waitUntil waits until the marker at position count is retired, or ctx ends. It waits for each
// earlier marker in turn, as any of them may report a failure.
func (q *Queue) waitUntil(ctx context.Context, count uint64) error {
	if ctx.Done() == nil {
		q.block(count)
		return nil
	}
	q.waitThroughWatcher(ctx, count)
	q.query(count)
	if q.done.Load() < count {
		return ctx.Err()
	}
	return nil
}

// block is waitUntil without a context.
func (q *Queue) block(count uint64) {
	for q.done.Load() < count {
		if q.markers[0].submitted != nil {
			q.changed.Wait()
		} else {
			q.awaitFirst(ze.Forever)
		}
	}
}

// query is waitUntil without waiting: it retires the markers up to count that have been reached already.
func (q *Queue) query(count uint64) {
	for q.done.Load() < count && q.markers[0].submitted == nil {
		if retired := q.awaitFirst(0); !retired {
			return
		}
	}
}

// waitThroughWatcher sleeps until the marker at position count is retired, or ctx ends. A wait in the driver
// can't be cancelled, so the queue's watcher goroutine makes it, and goes on if ctx ends.
func (q *Queue) waitThroughWatcher(ctx context.Context, count uint64) {
	for q.done.Load() < count && ctx.Err() == nil {
		if q.watched == 0 {
			q.waiting++
			go q.watch()
		}
		q.watched = max(q.watched, count)
		q.watchable.Signal()
		if q.progress == nil {
			q.progress = make(chan struct{})
		}
		progress := q.progress
		q.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		q.mu.Lock()
	}
}

// watch is the watcher goroutine, and takes q.mu itself. It lasts until the queue is
// closed, but occupies a thread only while there is work to wait for.
func (q *Queue) watch() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.done.Load() < q.watched || !q.closed {
		if q.done.Load() < q.watched {
			q.block(q.watched)
		} else {
			q.watchable.Wait()
		}
	}
	q.stopWaiting()
}

// stopWaiting takes the calling goroutine out of q.waiting, which Close waits to see at zero.
func (q *Queue) stopWaiting() {
	q.waiting--
	if q.closed {
		q.changed.Broadcast()
	}
}

// awaitFirst waits in the driver for the oldest marker, and reports whether it is now retired.
func (q *Queue) awaitFirst(timeout time.Duration) bool {
	m := q.markers[0].hold()
	defer m.drop()
	q.waiting++
	q.mu.Unlock()
	var done bool
	_, failure := retryOutOfMemory(func() (err error) {
		done, err = m.event.Wait(timeout)
		return err
	})
	q.mu.Lock()
	q.stopWaiting()
	if done && !m.reached {
		q.retire(failure)
	} else if m.reached && m.failure == nil { // another waiter retired it, but the driver gave the failure to us
		q.failure = both(q.failure, failure)
	}
	return m.reached
}

// retryOutOfMemory makes a driver call, and retries it a few times if it runs out of memory. It is for
// waits and markers: giving up on one would release things that the device is still using.
// It returns the first attempt's error even if a later attempt succeeds.
func retryOutOfMemory(call func() error) (succeeded bool, first error) {
	first = call()
	return first == nil || retryAfter(first, call), first
}

// retryAfter makes the later attempts of retryOutOfMemory, after the first has failed with err.
func retryAfter(err error, call func() error) (succeeded bool) {
	const tries = 4
	for try := 1; try < tries && errors.Is(err, ErrOutOfResources); try++ {
		time.Sleep(time.Millisecond)
		err = call()
	}
	return err == nil
}
