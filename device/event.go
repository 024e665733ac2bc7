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
	queue  *Queue
	marker *marker // nil once closed; the queue's lock guards it
}

// Record enqueues an event. Close it when it is no longer needed.
func (q *Queue) Record() (*Event, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, during("record event", errQueueClosed)
	}
	m, err := q.placeMarker(true)
	if err != nil {
		return nil, during("record event", err)
	}
	e := &Event{q, m.hold()}
	q.maybeSweep()
	return e, nil
}

var errEventClosed = errkind.Errorf(ErrClosed, "the event was closed")

// WaitFor makes the queue's later work wait until an event of the same device is
// reached. The call itself doesn't block.
func (q *Queue) WaitFor(e *Event) error { return during("wait for event", q.waitFor(e)) }

func (q *Queue) waitFor(e *Event) error {
	if e == nil || e.queue == nil || e.queue.device != q.device {
		return invalidf("the event is not one of this device")
	}
	e.queue.mu.Lock()
	m := e.marker
	var submitted chan struct{}
	if m != nil {
		submitted = m.submitted
		m.hold() // the event may be closed as soon as its queue's lock is released
		defer m.drop()
	}
	e.queue.mu.Unlock()

	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case m == nil:
		return errEventClosed
	case q.closed:
		return errQueueClosed
	case q == e.queue: // a queue is in order anyway
		return nil
	}
	if err := q.openMarker(); err != nil {
		return err
	}
	defer q.maybeSweep()
	q.open.awaited = append(q.open.awaited, m.hold())
	await := func() error { return q.list.Await(m.event) }
	if submitted == nil {
		return q.submit(false, await)
	}
	// The event is still in its own queue's backlog, and the device must not wait for the host.
	q.postpone(backlogEntry{gate: submitted, work: await})
	return nil
}

// waitUntil waits for the event, and returns the device's time at it.
func (e *Event) waitUntil(ctx context.Context) (ticks uint64, reached bool, err error) {
	q := e.queue
	defer q.reclaim()
	q.mu.Lock()
	defer q.mu.Unlock()
	if e.marker == nil {
		return 0, false, errEventClosed
	}
	m := e.marker.hold()
	defer m.drop()
	if q.done.Load() < m.count {
		if err := q.waitUntil(ctx, m.count); err != nil {
			return 0, false, err
		}
		q.flushList()
	}
	return m.ticks, true, m.failure
}

// Wait returns when the event is reached, or ctx ends. If work before the event failed,
// Wait returns that failure, unless the queue's own Wait had already returned it.
func (e *Event) Wait(ctx context.Context) error {
	_, _, err := e.waitUntil(ctx)
	return both(err, e.queue.report())
}

// Done is Wait without blocking: it reports whether the event is reached.
func (e *Event) Done() (bool, error) {
	_, reached, err := e.waitUntil(cancelled)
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
	from, _, err := start.waitUntil(ctx)
	if err != nil {
		return 0, err
	}
	to, _, err := e.waitUntil(ctx)
	if err != nil {
		return 0, err
	}
	return elapsed(from, to, d.adapter.limits.TickBits, d.adapter.limits.Tick), nil
}

// elapsed returns the signed time between two readings of a clock that has that many
// bits and may have wrapped round. tick is its period in nanoseconds.
func elapsed(from, to uint64, bits int, tick float64) time.Duration {
	unused := (64 - min(bits, 64)) % 64
	ticks := int64((to-from)<<unused) >> unused // sign-extended from the clock's width
	return time.Duration(math.Round(float64(ticks) * tick))
}

// Close releases the event. Queues that already wait for it go on waiting. A second call does nothing.
func (e *Event) Close() error {
	e.queue.mu.Lock()
	defer e.queue.mu.Unlock()
	if e.marker != nil {
		e.marker.drop()
		e.marker = nil
	}
	return nil
}
