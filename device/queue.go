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
	number      int
	done        atomic.Uint64 // how many commands are known to have ended
	anyUpstream atomic.Bool
	interrupt   chan struct{} // wakes the backlog at an abort

	// Whoever frees memory or unloads a module sets its flag and then takes mu.
	// So a command either sees the flag, or is in the queue by then.
	mu        sync.Mutex
	list      ze.List
	closing   bool // Close is waiting for the host functions
	closed    bool
	destroyed bool // the list is gone
	direct    bool // a wait may do without a mark
	lent      bool // the user has the list's handle
	enqueued  uint64
	marked    uint64        // how many commands the last barrier follows
	modules   []*Module     // those that commands which may not have ended use
	open      *mark         // the next mark, if it holds something already
	marks     []*mark       // placed and not yet reached, in order
	upstream  []fence       // of other queues, which are passed but may not know it
	backlog   []step        // in order; the first is being served
	calls     int           // host functions that have not returned
	aborted   uint64        // work up to this count is dropped, if it is still in the backlog
	failure   error         // that no Wait has returned yet
	waiting   int           // how many goroutines use the list or the marks without the lock
	changed   sync.Cond     // waiting or the backlog has shrunk
	watched   uint64        // the count that the watcher is to reach; zero until there is one
	watchable sync.Cond     // watched has grown, or the queue is closed
	progress  chan struct{} // to be closed when done grows, or nil
	sweeper   sweeper
	observed  []observed // commands that have ended, for the observer
	last      struct {   // launch, whose grid needn't be checked again
		kernel *Kernel
		grid   Grid
		shape  shape
	}

	close func() error
}

// NewQueue creates a queue.
func (d *Device) NewQueue() (*Queue, error) {
	if err := d.admit(); err != nil {
		return nil, during("create queue", err)
	}
	defer d.creating.Done()
	list, err := d.context.NewList(&d.adapter.limits)
	if err != nil {
		return nil, during("create queue", err)
	}
	q := &Queue{device: d, number: int(d.lastQueue.Add(1)), list: list, interrupt: make(chan struct{}, 1)}
	q.direct = list.InOrder && !d.adapter.isLikeGPU() // Intel's wait for a list is not safe beside an append
	q.close, q.changed.L, q.watchable.L = firstCallOnly(q.release), &q.mu, &q.mu
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues.Store(new(append(slices.Clip(d.allQueues()), q)))
	return q, nil
}

var errQueueClosed = errkind.Errorf(ErrClosed, "the queue was closed")

// needsBarrier reports whether the next command has to be told to wait. A mark is a barrier.
func (q *Queue) needsBarrier() bool { return q.enqueued > q.marked && !q.list.InOrder }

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

func (q *Queue) fence() fence {
	q.mu.Lock()
	defer q.mu.Unlock()
	return fence{q, q.enqueued}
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
		q.tidy()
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
	return q.timed(&Activity{Kind: Launching, Module: k.module.name, Name: k.name, Grid: *grid}, func() error { return q.appendLaunch(k, grid, args) })
}

func (q *Queue) appendLaunch(k *Kernel, grid *Grid, args []Arg) error {
	s, err := q.check(k, grid, args)
	switch {
	case err != nil:
		return err
	case k.prints:
		// Intel's driver prints a kernel's output at a wait for the kernel's own event, but not for a later one.
		_, err = q.addMark(false, q.laterLaunch(k, s, args))
	case len(q.backlog) > 0:
		launch := q.laterLaunch(k, s, args)
		q.postpone(step{work: func() error { return launch(nil) }})
	default: // apart from those, so that nothing escapes to the heap
		if err = k.appendTo(&q.list, q.needsBarrier(), s, args, nil); err == nil {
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
	return nil
}

// laterLaunch returns a function that appends the launch as the queue's next command, with an event to signal or nil.
func (q *Queue) laterLaunch(k *Kernel, s shape, args []Arg) func(signal *ze.Event) error {
	after, postponed, own := q.needsBarrier(), len(q.backlog) > 0, slices.Clone(args)
	for i := range own {
		own[i].raw = bytes.Clone(own[i].raw)
	}
	return func(signal *ze.Event) error {
		err := k.appendTo(&q.list, after, s, own, signal)
		if err != nil && postponed { // so Launch can't name the kernel
			return fmt.Errorf("launch %q: %w", k.name, err)
		}
		return err
	}
}

// check returns the shape of a launch that is right.
func (q *Queue) check(k *Kernel, grid *Grid, args []Arg) (_ shape, err error) {
	if k.revoked.Load() || k.module.closed.Load() {
		return shape{}, errkind.Errorf(ErrClosed, "its program was unloaded")
	}
	if last := &q.last; k != last.kernel || *grid != last.grid {
		if last.shape, err = k.shape(*grid); err != nil {
			last.kernel = nil
			return shape{}, err
		}
		last.kernel, last.grid = k, *grid
	}
	return q.last.shape, k.checkArgs(args)
}

// Handle returns the queue's immediate command list, for code that calls Level
// Zero directly. The queue knows nothing of the commands appended that way.
// From then on, the queue's own reach the list in the call that enqueues them,
// unless a host function holds them back.
func (q *Queue) Handle() uintptr {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lent = true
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
	for len(q.marks) > 0 { // only if the driver has failed
		q.retire(err)
	}
	if q.open != nil {
		q.letGo(q.open)
	}
	q.open, q.failure = nil, nil
	q.advance(q.enqueued) // even if the device was lost, nothing more can be waited for
	if timer := q.sweeper.timer; timer != nil {
		timer.Stop()
	}
	q.mu.Unlock()

	d := q.device
	d.mu.Lock()
	d.queues.Store(new(slices.DeleteFunc(slices.Clone(d.allQueues()), func(other *Queue) bool { return other == q })))
	d.mu.Unlock()
	return during("close queue", errors.Join(err, q.afterWait()))
}
