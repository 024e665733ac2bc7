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
	failure error // that olSyncQueue is yet to return
}

func (q *queue) fail(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failure = cmp.Or(q.failure, err)
}

func (q *queue) takeFailure() (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	err, q.failure = q.failure, nil
	return err
}

func (q *queue) isEmpty() bool {
	ended, end := context.WithCancel(context.Background())
	end()
	err := q.Wait(ended)
	if err != ended.Err() { //nolint:errorlint // anything more is a failure of the work
		q.fail(err)
	}
	return !errors.Is(err, ended.Err())
}

// CreateQueue is olCreateQueue.
func (s *Session) CreateQueue(on Handle, out *Handle) error {
	t, err := lookUp[*target](s, on)
	if err = cmp.Or(err, need("Queue", out)); err != nil {
		return err
	}
	q := &queue{target: t}
	if q.Queue, err = t.newQueue(); err == nil {
		q.handle = s.add(q)
		*out = q.handle
	}
	return err
}

func (t *target) newQueue() (*device.Queue, error) {
	d, err := t.open()
	if err != nil {
		return nil, err
	}
	return d.NewQueue()
}

// DestroyQueue is olDestroyQueue. It doesn't wait: work that is left goes on,
// and olShutDown returns its failure.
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
			s.late = cmp.Or(s.late, err)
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
	queue        *queue
	bornComplete bool         // its queue had no work
	users        atomic.Int32 // its handle, and queues of other devices that wait for it
}

// hold reports false if the event has gone.
func (e *event) hold() bool {
	for n := e.users.Load(); n > 0; n = e.users.Load() {
		if e.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (e *event) drop() error {
	if e.users.Add(-1) == 0 {
		return e.Close()
	}
	return nil
}

// CreateEvent is olCreateEvent.
func (s *Session) CreateEvent(h Handle, out *Handle) error {
	q, err := lookUp[*queue](s, h)
	if err = cmp.Or(err, need("Event", out)); err != nil {
		return err
	}
	e := &event{queue: q}
	e.users.Store(1)
	e.bornComplete = q.isEmpty()
	if e.Event, err = q.Record(); err != nil {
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
	if err = cmp.Or(err, need("Events", first)); err != nil {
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

func (q *queue) await(e *event) error {
	if e.queue.target == q.target {
		return q.WaitFor(e.Event)
	}
	if !e.hold() {
		return errorf(InvalidEvent, "the event was destroyed")
	}
	// Devices have a context each, so the host has to pass the word.
	err := q.Call(func(error) { q.fail(errors.Join(e.Wait(context.Background()), e.drop())) })
	if err != nil {
		return errors.Join(err, e.drop())
	}
	return nil
}
