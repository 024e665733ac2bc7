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
	return both(err, q.afterWait())
}

// afterWait releases what a wait has shown to be free, and tells the observer. It must not hold q.mu.
func (q *Queue) afterWait() (observerErr error) {
	q.reclaim()
	return q.report()
}

func (q *Queue) reclaim() {
	if q.anyUpstream.Load() {
		q.retireUpstream()
	}
	q.device.reclaim()
}

// drain is a wait on our own behalf. The queue's user still hears of a failure.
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

// ended makes a wait into a query.
var ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// poll notes how far the queue has got.
func (q *Queue) poll() {
	defer q.reclaim()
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
	if q.direct && len(q.marks)+len(q.backlog) == 0 && ctx.Done() == nil {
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
	q.flushList()
	return err
}

// flushList waits for a GPU's list that is known to be idle. Only then does Intel's
// driver check its kernels' assertions, and release what it kept for the commands.
func (q *Queue) flushList() {
	if q.list.CanFinish && q.device.adapter.isLikeGPU() && q.done.Load() == q.enqueued && len(q.backlog) == 0 && !q.destroyed {
		_ = q.list.Finish() // the events have told of any failure
	}
}

// finishList waits for the list itself.
func (q *Queue) finishList() {
	held, count := q.open, q.enqueued
	q.open = nil
	q.waiting++
	q.mu.Unlock()
	_, failure := persist(q.list.Finish)
	q.mu.Lock()
	q.leave()
	q.failure = both(q.failure, failure)
	q.advance(count)
	if held != nil {
		q.letGo(held)
	}
}

// advance notes that the first count commands have ended.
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

// reach waits for each mark up to the one with that count, as each may bring a
// failure. It releases q.mu meanwhile, so that others can enqueue and wait.
func (q *Queue) reach(ctx context.Context, count uint64) error {
	if ctx.Done() == nil {
		q.block(count)
		return nil
	}
	q.follow(ctx, count)
	q.query(count)
	if q.done.Load() < count {
		return ctx.Err()
	}
	return nil
}

// block is reach with no way out.
func (q *Queue) block(count uint64) {
	for q.done.Load() < count {
		if q.marks[0].submitted != nil {
			q.changed.Wait()
		} else {
			q.awaitFirst(ze.Forever)
		}
	}
}

// query is reach for the marks that take no waiting.
func (q *Queue) query(count uint64) {
	for q.done.Load() < count && q.marks[0].submitted == nil {
		if !q.awaitFirst(0) {
			return
		}
	}
}

// follow sleeps until a mark is reached or ctx ends. A wait in the driver can't be
// cancelled, so it is left to the queue's watcher, which outlasts a context that ends.
func (q *Queue) follow(ctx context.Context, count uint64) {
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

// watch is the watcher. It lasts until the queue is closed, and holds a thread only while there is work to wait for.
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
	q.leave()
}

// leave ends a goroutine's part in q.waiting.
func (q *Queue) leave() {
	q.waiting--
	if q.closed {
		q.changed.Broadcast()
	}
}

// awaitFirst waits in the driver for the first mark, and reports whether that has been retired.
func (q *Queue) awaitFirst(timeout time.Duration) bool {
	m := q.marks[0].hold()
	defer m.drop()
	q.waiting++
	q.mu.Unlock()
	var done bool
	_, failure := persist(func() (err error) {
		done, err = m.event.Wait(timeout)
		return err
	})
	q.mu.Lock()
	q.leave()
	if done && !m.reached {
		q.retire(failure)
	} else if m.reached && m.failure == nil { // another waiter came first, and met no failure
		q.failure = both(q.failure, failure)
	}
	return m.reached
}

// persist repeats a call that has run out of memory, for those without which we
// would let go of what the device still uses. The first failure is reported all the same.
func persist(call func() error) (succeeded bool, first error) {
	const tries = 4
	first = call()
	if first == nil {
		return true, nil
	}
	err := first
	for try := 1; try < tries && errors.Is(err, ErrOutOfResources); try++ {
		time.Sleep(time.Millisecond)
		err = call()
	}
	return err == nil, first
}
