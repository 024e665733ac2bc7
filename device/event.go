package device

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Event is a point in a queue: it is reached when the work before it is done.
type Event struct {
	queue *Queue
	mark  *mark // nil once closed; the queue's lock guards it
}

// Record enqueues an event. Close it when it is no longer needed.
func (q *Queue) Record() (*Event, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, during("record event", errQueueClosed)
	}
	m, err := q.placeMark(true)
	if err != nil {
		return nil, during("record event", err)
	}
	e := &Event{q, m.hold()}
	q.tidy()
	return e, nil
}

var errEventClosed = errkind.Errorf(ErrClosed, "the event was closed")

// WaitFor holds the queue's later work until an event of the same device is
// reached. It doesn't block.
func (q *Queue) WaitFor(e *Event) error { return during("wait for event", q.waitFor(e)) }

func (q *Queue) waitFor(e *Event) error {
	if e == nil || e.queue == nil || e.queue.device != q.device {
		return invalidf("the event is not one of this device")
	}
	e.queue.mu.Lock()
	m := e.mark
	var submitted chan struct{}
	if m != nil {
		submitted = m.submitted
		defer m.hold().drop()
	}
	e.queue.mu.Unlock()

	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case m == nil:
		return errEventClosed
	case q.closed:
		return errQueueClosed
	case q == e.queue:
		return nil
	}
	if err := q.openMark(); err != nil {
		return err
	}
	defer q.tidy()
	q.open.awaited = append(q.open.awaited, m.hold())
	await := func() error { return q.list.Await(m.event) }
	if submitted == nil {
		return q.submit(false, await)
	}
	q.postpone(step{gate: submitted, work: await})
	return nil
}

// reach returns the device's time at the event.
func (e *Event) reach(ctx context.Context) (ticks uint64, reached bool, err error) {
	q := e.queue
	defer q.reclaim()
	q.mu.Lock()
	defer q.mu.Unlock()
	if e.mark == nil {
		return 0, false, errEventClosed
	}
	m := e.mark.hold()
	defer m.drop()
	if q.done.Load() < m.count {
		if err := q.reach(ctx, m.count); err != nil {
			return 0, false, err
		}
		q.flushList()
	}
	return m.ticks, true, m.failure
}

// Wait returns when the event is reached, or ctx ends. If work before the event
// failed and its queue's Wait had not returned that failure yet, so does this.
func (e *Event) Wait(ctx context.Context) error {
	_, _, err := e.reach(ctx)
	return both(err, e.queue.report())
}

// Done is Wait without blocking: it reports whether the event is reached.
func (e *Event) Done() (bool, error) {
	_, reached, err := e.reach(ended)
	if errors.Is(err, context.Canceled) {
		return false, nil
	}
	return reached, err
}

// Since waits for two events of one device, and returns the time from start to
// e by the device's clock.
func (e *Event) Since(ctx context.Context, start *Event) (time.Duration, error) {
	d := e.queue.device
	if start == nil || start.queue == nil || start.queue.device != d {
		return 0, invalidf("time between events: they are not of one device")
	}
	from, _, err := start.reach(ctx)
	if err != nil {
		return 0, err
	}
	to, _, err := e.reach(ctx)
	if err != nil {
		return 0, err
	}
	return elapsed(from, to, d.adapter.limits.TickBits, d.adapter.limits.Tick), nil
}

// elapsed allows for a clock of few bits that has wrapped round.
func elapsed(from, to uint64, bits int, tick float64) time.Duration {
	unused := (64 - min(bits, 64)) % 64
	return time.Duration(math.Round(float64(int64((to-from)<<unused)>>unused) * tick))
}

// Close releases the event. Queues that wait for it still do. A second call does nothing.
func (e *Event) Close() error {
	e.queue.mu.Lock()
	defer e.queue.mu.Unlock()
	if e.mark != nil {
		e.mark.drop()
		e.mark = nil
	}
	return nil
}
