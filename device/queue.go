package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// Queue runs copies and launches in order, in the background. Queues are
// independent of each other.
type Queue struct {
	device *Device
	done   atomic.Uint64 // how many commands are known to have ended

	// Whoever frees memory or unloads a module sets its flag and then takes mu.
	// So a command either sees the flag, or is in the queue by then.
	mu        sync.Mutex
	list      ze.List
	closed    bool
	enqueued  uint64
	marked    uint64    // how many commands the last mark follows
	modules   []*Module // those that commands which may not have ended use
	open      *mark     // the next mark, if it holds pins already
	abandoned *mark     // left by a wait that was cancelled
	spare     []*mark
	failure   error     // met by a wait that the user didn't ask for
	waiting   int       // how many waits are blocked on marks
	quiet     sync.Cond // that number is zero

	close func() error
}

// NewQueue creates a queue.
func (d *Device) NewQueue() (*Queue, error) {
	if err := d.admit(); err != nil {
		return nil, during("create queue", err)
	}
	defer d.creating.Done()
	list, err := d.context.NewList(d.adapter.limits.ComputeOrdinal)
	if err != nil {
		return nil, during("create queue", err)
	}
	q := &Queue{device: d, list: list}
	q.close, q.quiet.L = firstCallOnly(q.release), &q.mu
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queues = append(slices.Clip(d.queues), q)
	return q, nil
}

var errQueueClosed = errkind.Errorf(ErrClosed, "the queue was closed")

// needsBarrier reports whether the next command has to be told to wait. A mark is a barrier.
func (q *Queue) needsBarrier() bool { return q.enqueued > q.marked }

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
	if err := q.launch(k, grid, args); err != nil {
		return fmt.Errorf("launch %q: %w", k.name, err)
	}
	return nil
}

func (q *Queue) launch(k *Kernel, grid Grid, args []Arg) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return errQueueClosed
	case k.module.device != q.device:
		return invalidf("the kernel belongs to another device")
	}
	if err := k.appendTo(&q.list, q.needsBarrier(), grid, args); err != nil {
		return err
	}
	q.enqueued++
	q.use(k.module)
	for i := range args {
		q.use(args[i].memory.module)
	}
	return nil
}

// Copy enqueues a copy of all of src to the start of dst.
func (q *Queue) Copy(dst, src Memory) error {
	if dst.address < src.address+uint64(src.size) && src.address < dst.address+uint64(src.size) {
		return invalidf("copy: the source and the destination overlap")
	}
	return during("copy", q.copy(dst, src, nil))
}

// Write enqueues a copy of src to the start of dst. Leave src unchanged until
// a Wait has succeeded; it needn't be kept alive.
func (q *Queue) Write(dst Memory, src []byte) error {
	return during("write", q.copy(dst, q.hostRange(src), src))
}

// Read enqueues a copy from the start of src that fills dst. The bytes are
// there after a Wait.
func (q *Queue) Read(dst []byte, src Memory) error {
	if len(dst) > src.size && src.device != nil {
		return invalidf("read: %d bytes from memory of %d", len(dst), src.size)
	}
	src.size = len(dst)
	return during("read", q.copy(q.hostRange(dst), src, dst))
}

// hostRange is valid once data is pinned. Data that is to be pinned is never on a stack, and so doesn't move.
func (q *Queue) hostRange(data []byte) Memory {
	return q.device.MemoryAt(uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))), len(data))
}

func (q *Queue) copy(dst, src Memory, goMemory []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return errQueueClosed
	}
	if err := errors.Join(dst.usable(q.device), src.usable(q.device)); err != nil {
		return err
	}
	switch {
	case src.size > dst.size:
		return invalidf("%d bytes don't fit memory of %d", src.size, dst.size)
	case src.size == 0:
		return nil
	case goMemory != nil:
		if err := q.openMark(); err != nil {
			return err
		}
		q.open.pins.Pin(&goMemory[0])
	}
	if err := q.list.Copy(q.needsBarrier(), dst.address, src.address, uint64(src.size)); err != nil {
		return err
	}
	q.enqueued++
	q.use(dst.module)
	q.use(src.module)
	return nil
}

// Close waits for the queue's work and releases the queue. It returns any
// failure of that work which no call has returned yet. A second call does nothing.
func (q *Queue) Close() error { return q.close() }

func (q *Queue) awaitQuiet() {
	for q.waiting > 0 {
		q.quiet.Wait()
	}
}

func (q *Queue) release() error {
	q.mu.Lock()
	q.closed = true
	q.awaitQuiet() // a wait that is cancelled leaves its marks for us
	err := q.finish(context.Background())

	q.mu.Lock()
	q.awaitQuiet()
	errs := []error{err, q.list.Destroy()}
	for m := q.abandoned.then(q.open); m != nil; m = m.next {
		q.spare = append(q.spare, m)
	}
	q.abandoned, q.open = nil, nil
	for _, m := range q.spare {
		m.pins.Unpin()
		errs = append(errs, m.event.Destroy())
	}
	q.spare, q.modules = nil, nil
	q.done.Store(q.enqueued) // even if the device was lost, nothing more can be waited for
	q.mu.Unlock()

	d := q.device
	d.mu.Lock()
	d.queues = slices.DeleteFunc(slices.Clone(d.queues), func(other *Queue) bool { return other == q })
	d.mu.Unlock()
	d.reclaim()
	return during("close queue", errors.Join(errs...))
}
