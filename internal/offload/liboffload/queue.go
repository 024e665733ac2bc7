package liboffload

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
)

type queue struct {
	*device.Queue
	handle Handle
	target *target

	mu      sync.Mutex
	failure error // kept for the next olSyncQueue to return
}

// fail keeps an error for the next olSyncQueue, unless there is an earlier one.
func (q *queue) fail(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failure = cmp.Or(q.failure, err)
}

func (q *queue) takeFailure() (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	err = q.failure
	q.failure = nil
	return err
}

// isEmpty reports whether all of the queue's work is done. It polls by waiting with a context
// that has already ended. That wait may return a failure of the work, which is kept for olSyncQueue.
func (q *queue) isEmpty() bool {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	err := q.Wait(ctx)
	if err != ctx.Err() { //nolint:errorlint // an error that merely wraps it also holds a failure of the work
		q.fail(err)
	}
	return !errors.Is(err, ctx.Err())
}

// CreateQueue is olCreateQueue.
func (s *Session) CreateQueue(on Handle, out *Handle) error {
	t, err := lookUp[*target](s, on)
	err = cmp.Or(err, notNull("Queue", out))
	if err != nil {
		return err
	}
	q := &queue{target: t}
	q.Queue, err = t.newQueue()
	if err != nil {
		return err
	}
	q.handle = s.add(q)
	*out = q.handle
	return nil
}

func (t *target) newQueue() (*device.Queue, error) {
	d, err := t.open()
	if err != nil {
		return nil, err
	}
	return d.NewQueue()
}

// DestroyQueue is olDestroyQueue. It doesn't wait. Any unfinished work goes on in the
// background, and if it fails, olShutDown returns the failure.
func (s *Session) DestroyQueue(h Handle) error {
	q, err := remove[*queue](s, h)
	if err != nil {
		return err
	}
	release := func() error { return errors.Join(q.Close(), q.takeFailure()) }
	if q.isEmpty() {
		return release()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closing.Go(func() {
			err := release()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lateFailure = cmp.Or(s.lateFailure, err)
		})
	}
	return nil
}

// SyncQueue is olSyncQueue.
func (s *Session) SyncQueue(h Handle) error {
	q, err := lookUp[*queue](s, h)
	if err != nil {
		return err
	}
	err = q.Wait(context.Background())
	return errors.Join(q.takeFailure(), err)
}

// optionalQueue returns nil for the null handle.
func (s *Session) optionalQueue(h Handle) (*queue, error) {
	if h == 0 {
		return nil, nil
	}
	return lookUp[*queue](s, h)
}

// submit enqueues work in q. If q is nil, it runs the work on an idle queue and waits for it.
func (t *target) submit(q *queue, work func(*device.Queue) error) error {
	if q != nil {
		return work(q.Queue)
	}
	own, err := t.idleQueues.Get(t.newQueue)
	if err != nil {
		return err
	}
	defer t.idleQueues.Put(own)
	err = work(own)
	return errors.Join(err, own.Wait(context.Background()))
}

// LaunchHostFunction is olLaunchHostFunction. The function runs even if earlier
// work has failed, as the program may be waiting for it.
func (s *Session) LaunchHostFunction(h Handle, function func()) error {
	q, err := lookUp[*queue](s, h)
	switch {
	case err != nil:
		return err
	case function == nil:
		return errorf(InvalidNullPointer, "Callback is null")
	}
	return q.Call(func(error) { function() })
}

type event struct {
	*device.Event
	queue           *queue
	createdComplete bool         // its queue had no work when it was created
	users           atomic.Int32 // a reference count: its handle, and each queue of another device that waits for it
}

// hold adds a reference. It returns false if the event has already been closed.
func (e *event) hold() bool {
	for n := e.users.Load(); n > 0; n = e.users.Load() {
		if swapped := e.users.CompareAndSwap(n, n+1); swapped {
			return true
		}
	}
	return false
}

// drop releases a reference, and closes the event with the last.
func (e *event) drop() error {
	if users := e.users.Add(-1); users == 0 {
		return e.Close()
	}
	return nil
}

// CreateEvent is olCreateEvent.
func (s *Session) CreateEvent(h Handle, out *Handle) error {
	q, err := lookUp[*queue](s, h)
	err = cmp.Or(err, notNull("Event", out))
	if err != nil {
		return err
	}
	e := &event{queue: q}
	e.users.Store(1)
	e.createdComplete = q.isEmpty()
	e.Event, err = q.Record()
	if err != nil {
		return err
	}
	*out = s.add(e)
	return nil
}

// DestroyEvent is olDestroyEvent.
func (s *Session) DestroyEvent(h Handle) error {
	e, err := remove[*event](s, h)
	if err != nil {
		return err
	}
	return e.drop()
}

// SyncEvent is olSyncEvent.
func (s *Session) SyncEvent(h Handle) error {
	e, err := lookUp[*event](s, h)
	if err != nil {
		return err
	}
	return e.Wait(context.Background())
}

// WaitEvents is olWaitEvents.
func (s *Session) WaitEvents(h Handle, first *Handle, count uint64) error {
	q, err := lookUp[*queue](s, h)
	err = cmp.Or(err, notNull("Events", first))
	if err != nil {
		return err
	}
	var events []*event
	for _, handle := range unsafe.Slice(first, count) {
		e, err := lookUp[*event](s, handle)
		if err != nil {
			return err
		}
		events = append(events, e)
	}
	for _, e := range events {
		if err := q.await(e); err != nil {
			return err
		}
	}
	return nil
}

// await makes the queue's later work wait for an event of any device.
func (q *queue) await(e *event) error {
	if e.queue.target == q.target {
		return q.WaitFor(e.Event)
	}
	if held := e.hold(); !held {
		return errorf(InvalidEvent, "the event was destroyed")
	}
	// Each device has its own Level Zero context, and events don't cross contexts. So a host function waits.
	err := q.Call(func(error) {
		waitErr := e.Wait(context.Background())
		q.fail(errors.Join(waitErr, e.drop()))
	})
	if err != nil {
		return errors.Join(err, e.drop())
	}
	return nil
}
