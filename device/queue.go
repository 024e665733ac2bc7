package device

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// Queue runs copies and launches in order, in the background. Queues are
// independent of each other, but for the events that they wait for.
type Queue struct {
	device *Device
	number int
	done   atomic.Uint64 // how many commands are known to have ended

	// Whoever frees memory or unloads a module sets its flag and then takes mu.
	// So a command either sees the flag, or is in the queue by then.
	mu        sync.Mutex
	list      ze.List
	closed    bool
	direct    bool // a wait may do without a mark
	enqueued  uint64
	marked    uint64             // how many commands the last barrier follows
	modules   []*Module          // those that commands which may not have ended use
	open      *mark              // the next mark, if it holds something already
	marks     []*mark            // placed and not yet reached, in order
	calls     []call             // that have not returned, in order
	aborted   uint64             // work up to this count is dropped, if it is still behind a call
	interrupt context.CancelFunc // of the latest call
	failure   error              // that no Wait has returned yet
	waiting   int                // how many goroutines use the marks without the lock
	changed   sync.Cond          // waiting or calls has shrunk
	observed  []observed         // commands that have ended, for the observer
	last      struct {           // launch, whose grid needn't be checked again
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
	// Barriers and events cost a GPU little beside its launches, and work on every driver.
	limits := &d.adapter.limits
	list, err := d.context.NewList(limits.ComputeOrdinal, limits.API, limits.Type == ze.CPU)
	if err != nil {
		return nil, during("create queue", err)
	}
	q := &Queue{device: d, number: int(d.lastQueue.Add(1)), list: list, direct: list.InOrder}
	q.close, q.changed.L = firstCallOnly(q.release), &q.mu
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
	if q.mu.Unlock(); err != nil {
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
	case len(q.calls) > 0:
		after, own := q.needsBarrier(), slices.Clone(args)
		for i := range own {
			own[i].raw = bytes.Clone(own[i].raw)
		}
		err = q.submit(nil, func() error {
			return during(fmt.Sprintf("launch %q", k.name), k.appendTo(&q.list, after, s, own))
		})
	default: // apart from submit, so that nothing escapes to the heap
		if err = k.appendTo(&q.list, q.needsBarrier(), s, args); err == nil {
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
func (q *Queue) Handle() uintptr { return q.list.Handle() }

// Close waits for the queue's work and releases the queue. It returns any
// failure of that work which no Wait has returned yet. A second call does nothing.
func (q *Queue) Close() error { return q.close() }

func (q *Queue) release() error {
	q.mu.Lock()
	q.closed = true
	err := q.finish(context.Background())
	for q.waiting > 0 {
		q.changed.Wait()
	}
	err = errors.Join(err, q.failure, q.list.Destroy())
	for len(q.marks) > 0 { // only if the driver has failed
		q.retire(err)
	}
	if q.open != nil {
		q.open.release()
		q.open.drop()
	}
	q.open, q.modules, q.failure = nil, nil, nil
	q.done.Store(q.enqueued) // even if the device was lost, nothing more can be waited for
	q.mu.Unlock()

	d := q.device
	d.mu.Lock()
	d.queues.Store(new(slices.DeleteFunc(slices.Clone(d.allQueues()), func(other *Queue) bool { return other == q })))
	d.mu.Unlock()
	d.reclaim()
	return during("close queue", errors.Join(err, q.report()))
}
