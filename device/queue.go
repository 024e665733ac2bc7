package device

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// Queue runs copies and launches in order, in the background. Queues are
// independent of each other, but for the events that they wait for.
type Queue struct {
	device      *Device
	number      int           // see Activity.Queue
	done        atomic.Uint64 // how many commands are known to have ended
	anyUpstream atomic.Bool   // whether upstream has entries; read without the lock
	interrupt   chan struct{} // wakes the backlog's goroutine at an abort

	// Code that frees memory or unloads a module sets its flag first, and then takes mu.
	// So a command that uses the memory or module either sees the flag, or is already in the queue.
	mu           sync.Mutex
	list         ze.List
	closing      bool // Close is waiting for the host functions
	closed       bool // no more work is accepted
	destroyed    bool // list has been destroyed
	direct       bool // a wait can synchronize with the whole list, and so needs no marker
	handleShared bool // Handle has given the list to the user

	enqueued    uint64    // how many commands have been enqueued
	lastBarrier uint64    // the position of the last marker that is a barrier
	modules     []*Module // those that unfinished commands may use
	failure     error     // a failure that no Wait has returned yet
	reportCopy  reportCopy
	observed    []observed // commands that have ended and that the observer has yet to see

	// Markers; see marker.go and sweep.go.
	open     *marker     // the next marker, if a command has already attached something to it
	markers  []*marker   // enqueued and not yet retired, in order
	upstream []syncPoint // points in other queues that have been passed, which those may not know yet
	sweeper  sweeper

	// The backlog; see backlog.go.
	backlog []backlogEntry // in order; the first is being served
	calls   int            // host functions that have not returned
	aborted uint64         // work up to this position is dropped if it is still in the backlog

	// Waiting; see wait.go.
	waiting   int           // how many goroutines are using the list or the markers without the lock
	changed   sync.Cond     // signalled when waiting or the backlog shrinks
	watched   uint64        // the position that the watcher is to wait for; zero until it is started
	watchable sync.Cond     // signalled when watched grows, or the queue is closed
	progress  chan struct{} // if not nil, it is closed when done grows

	// last caches the check of the last launch's grid.
	last struct {
		kernel *Kernel
		grid   Grid
		shape  shape
	}

	close func() error
}

// NewQueue creates a queue.
func (d *Device) NewQueue() (*Queue, error) {
	if err := d.beginCreating(); err != nil {
		return nil, during("create queue", err)
	}
	defer d.creating.Done()
	list, err := d.context.NewList(&d.adapter.limits)
	if err != nil {
		return nil, during("create queue", err)
	}
	q := &Queue{device: d, number: int(d.lastQueue.Add(1)), list: list, interrupt: make(chan struct{}, 1)}
	q.direct = list.InOrder && !d.adapter.isLikeGPU() // Intel's wait for a list is not safe during an append
	q.close = firstCallOnly(q.release)
	q.changed.L = &q.mu
	q.watchable.L = &q.mu
	d.mu.Lock()
	defer d.mu.Unlock()
	queues := append(slices.Clip(d.allQueues()), q)
	d.queues.Store(&queues)
	return q, nil
}

var errQueueClosed = errkind.Errorf(ErrClosed, "the queue was closed")

// needsBarrier reports whether the next command needs a barrier to keep the queue's order.
// It doesn't in an in-order list, nor straight after a marker, which is a barrier itself.
func (q *Queue) needsBarrier() bool { return q.enqueued > q.lastBarrier && !q.list.InOrder }

// use records that a command uses a module, so that unloading it waits for this queue. The caller holds q.mu.
func (q *Queue) use(m *Module) {
	if m != nil && !slices.Contains(q.modules, m) {
		q.modules = append(q.modules, m)
	}
}

func (q *Queue) uses(m *Module) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Contains(q.modules, m)
}

// syncPoint returns the position after the last command so far.
func (q *Queue) syncPoint() syncPoint {
	q.mu.Lock()
	defer q.mu.Unlock()
	return syncPoint{q, q.enqueued}
}

// Launch enqueues a kernel. A wrong grid, or a wrong number, size or type of
// arguments, is an error here and enqueues nothing.
func (q *Queue) Launch(k *Kernel, grid Grid, args ...Arg) error {
	if k == nil {
		return invalidf("launch: the kernel is nil")
	}
	q.mu.Lock()
	err := q.launch(k, &grid, args)
	if k.prints {
		q.maybeSweep()
	}
	q.mu.Unlock()
	if err != nil {
		return fmt.Errorf("launch %q: %w", k.name, err)
	}
	return nil
}

func (q *Queue) launch(k *Kernel, grid *Grid, args []Arg) error {
	switch {
	case q.closed:
		return errQueueClosed
	case k.module.device != q.device:
		return invalidf("the kernel belongs to another device")
	case q.device.observer == nil:
		return q.appendLaunch(k, grid, args)
	}
	activity := Activity{Kind: Launching, Module: k.module.name, Name: k.name, Grid: *grid}
	return q.timed(&activity, func() error { return q.appendLaunch(k, grid, args) })
}

func (q *Queue) appendLaunch(k *Kernel, grid *Grid, args []Arg) error {
	err := q.check(k, grid, args)
	s := &q.last.shape
	switch {
	case err != nil:
		return err
	case k.prints:
		// Intel's driver prints a kernel's output at a wait for the kernel's own event, but not for a later one.
		_, err = q.addMarker(false, q.deferredLaunch(k, *s, args))
	case len(q.backlog) > 0:
		launch := q.deferredLaunch(k, *s, args)
		q.postpone(backlogEntry{work: func() error { return launch(nil) }})
	default: // the hot path, which makes no closure so that nothing escapes to the heap
		err = k.appendTo(&q.list, q.needsBarrier(), s, args, nil)
		if err == nil {
			q.enqueued++
		}
	}
	if err != nil {
		return err
	}
	q.use(k.module)
	for i := range args {
		q.use(args[i].memory.module)
	}
	if k.module.mayFail {
		return q.fetchReport(k)
	}
	return nil
}

// deferredLaunch returns a function that appends the launch later, with a copy of its arguments.
// The function takes an event for the launch to signal, or nil.
func (q *Queue) deferredLaunch(k *Kernel, s shape, args []Arg) func(signal *ze.Event) error {
	after := q.needsBarrier()
	postponed := len(q.backlog) > 0
	own := slices.Clone(args)
	for i := range own {
		own[i].raw = bytes.Clone(own[i].raw)
	}
	return func(signal *ze.Event) error {
		err := k.appendTo(&q.list, after, &s, own, signal)
		if err != nil && postponed { // Launch has returned, so the kernel's name is added here
			return fmt.Errorf("launch %q: %w", k.name, err)
		}
		return err
	}
}

// check validates a launch, and leaves its grid in q.last.shape.
func (q *Queue) check(k *Kernel, grid *Grid, args []Arg) (err error) {
	if k.revoked.Load() || k.module.closed.Load() {
		return errkind.Errorf(ErrClosed, "its program was unloaded")
	}
	if last := &q.last; k != last.kernel || *grid != last.grid {
		last.shape, err = k.shape(*grid)
		if err != nil {
			last.kernel = nil
			return err
		}
		last.kernel = k
		last.grid = *grid
	}
	return k.checkArgs(args)
}

// Handle returns the queue's immediate command list, for code that calls Level
// Zero directly. The queue knows nothing of the commands appended that way.
// After this call, each of the queue's own commands is in the list by the time
// that the call which enqueues it returns, unless it is behind a host function.
func (q *Queue) Handle() uintptr {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.handleShared = true
	for len(q.backlog) > 0 && !q.backlog[0].needsHost() {
		q.changed.Wait()
	}
	return q.list.Handle()
}

// Close waits for the queue's work, and for any that its host functions add, and
// releases the queue. It returns any failure of that work which no Wait has
// returned yet. A second call does nothing.
func (q *Queue) Close() error { return q.close() }

func (q *Queue) release() error {
	q.mu.Lock()
	q.closing = true
	q.finishCalls()
	q.closed = true
	err := q.finish(context.Background())
	q.watchable.Signal()
	for q.waiting > 0 {
		q.changed.Wait()
	}
	err = errors.Join(err, q.failure, q.list.Destroy())
	q.destroyed = true
	for len(q.markers) > 0 { // only if the driver has failed
		q.retire(err)
	}
	if q.open != nil {
		q.releaseMarker(q.open)
	}
	if q.reportCopy.address != 0 {
		err = errors.Join(err, q.device.context.Free(q.reportCopy.address))
	}
	q.reportCopy = reportCopy{}
	q.open = nil
	q.failure = nil
	q.advance(q.enqueued) // even if the device was lost: nothing can be waited for any more
	if timer := q.sweeper.timer; timer != nil {
		timer.Stop()
	}
	q.mu.Unlock()

	d := q.device
	d.mu.Lock()
	queues := slices.DeleteFunc(slices.Clone(d.allQueues()), func(other *Queue) bool { return other == q })
	d.queues.Store(&queues)
	d.mu.Unlock()
	return during("close queue", errors.Join(err, q.afterWait()))
}
