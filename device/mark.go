package device

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// mark is a point in a queue that can be waited for. API 1.4 has no way to wait
// for an immediate list but through an event.
type mark struct {
	pool  *markPool
	event *ze.Event
	stamp *atomic.Uint64 // in host memory, where the device can write its time
	users atomic.Int32   // it goes back to the pool at zero

	// The lock of the queue that it is in guards the rest.
	fence                              // its place in that queue
	pins                runtime.Pinner // the Go memory that the commands before it use
	pinned, pinnedBytes int
	awaited             []*mark       // the marks that those commands wait for
	submitted           chan struct{} // while it is in a backlog, and so not to be waited for in the driver; then closed
	after               bool          // its timestamp has to be told to wait for those commands
	timed               bool
	reached             bool
	ticks               uint64
	failure             error   // of the work before it
	ends                *timing // the observed command just before it, or nil
}

func (m *mark) appendTo(list *ze.List) error {
	var stamp uint64
	if m.timed {
		stamp = uint64(uintptr(unsafe.Pointer(m.stamp)))
	}
	return list.Signal(m.after, m.event, stamp)
}

func (m *mark) hold() *mark {
	m.users.Add(1)
	return m
}

// markPool keeps a device's events until it closes.
type markPool struct {
	mu     sync.Mutex
	spare  []*mark
	events []*ze.EventPool
	stamps []uint64 // allocations
}

// take returns a mark that is held once. Its event may be signalled.
func (p *markPool) take(c *ze.Context) (*mark, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spare) == 0 {
		if err := p.grow(c); err != nil {
			return nil, err
		}
	}
	last := len(p.spare) - 1
	m := p.spare[last]
	p.spare, m.reached, m.failure = p.spare[:last], false, nil
	return m.hold(), nil
}

func (p *markPool) grow(c *ze.Context) error {
	const stampSize = 64 // a cache line, as the device and the host both use it
	count := 16 << min(len(p.events), 6)
	stamps, err := c.AllocHost(count*stampSize, stampSize)
	if err != nil {
		return err
	}
	pool, err := c.NewEventPool(count)
	if err != nil {
		return errors.Join(err, c.Free(stamps))
	}
	p.events, p.stamps = append(p.events, pool), append(p.stamps, stamps)
	for i := range pool.Events {
		p.spare = append(p.spare, &mark{pool: p, event: &pool.Events[i], stamp: (*atomic.Uint64)(ze.Pointer(stamps + uint64(i*stampSize)))})
	}
	return nil
}

func (m *mark) drop() {
	if p := m.pool; m.users.Add(-1) == 0 {
		p.mu.Lock()
		p.spare = append(p.spare, m)
		p.mu.Unlock()
	}
}

func (p *markPool) destroy(c *ze.Context) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, pool := range p.events {
		err = errors.Join(err, pool.Destroy(), c.Free(p.stamps[i]))
	}
	return err
}

// openMark makes sure of q.open. Like all that follows, it needs q.mu.
func (q *Queue) openMark() (err error) {
	if q.open == nil {
		q.open, err = q.device.marks.take(q.device.context)
	}
	return err
}

// placeMark adds a mark after all the work so far. It counts as a command.
func (q *Queue) placeMark(timed bool) (*mark, error) {
	m, err := q.addMark(timed, nil)
	if err == nil {
		q.marked = m.count
	}
	return m, err
}

// addMark adds a command that signals a new mark: the given one, or if that is nil a barrier.
func (q *Queue) addMark(timed bool, command func(*ze.Event) error) (_ *mark, err error) {
	if err := q.openMark(); err != nil {
		return nil, err
	}
	m := q.open
	m.timed, m.after = timed, q.needsBarrier()
	if timed {
		m.stamp.Store(0)
	}
	var work func() error
	if command != nil {
		work = func() error { return command(m.event) }
	}
	switch {
	case len(q.backlog) > 0:
		q.postpone(step{work: work, mark: m})
	case work != nil:
		q.enqueued++
		err = work()
	default:
		q.enqueued++
		err = m.appendTo(&q.list)
	}
	if err != nil {
		return nil, err
	}
	m.fence = fence{q, q.enqueued}
	q.marks, q.open = append(q.marks, m), nil
	q.sweeper.unswept++
	if m.pinned > 0 {
		q.sweeper.pinnedUpTo = m.count
	}
	return m, nil
}

// retire notes that the commands before the first mark have ended, well or not.
func (q *Queue) retire(failure error) {
	m := q.marks[0]
	if len(q.marks) > 8 {
		q.marks = q.marks[1:]
	} else {
		q.marks = slices.Delete(q.marks, 0, 1) // which keeps the slice's memory
	}
	if failure != nil {
		q.failure = errors.Join(q.failure, failure)
		q.direct = false // a wait for the list would tell of it again
	}
	m.reached, m.failure = true, q.failure
	if m.timed {
		m.ticks = m.stamp.Load()
	}
	if m.ends != nil {
		q.observe(m, failure)
	}
	q.advance(m.count)
	q.letGo(m)
}

// letGo ends the queue's hold on a mark, and the mark's on what the commands before it used.
func (q *Queue) letGo(m *mark) {
	m.pins.Unpin()
	m.pinned, m.pinnedBytes = 0, 0
	for _, other := range m.awaited {
		q.noteUpstream(other.fence)
		other.drop()
	}
	m.awaited = m.awaited[:0]
	m.drop()
}
