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

// marker is a point in a queue that can be waited for, like OpenCL's marker. It is a Level Zero
// event that the device signals when the commands before it have ended. Level Zero 1.4 has
// no other way to wait for an immediate command list.
//
// A marker also owns what those commands need, such as pinned Go memory. That is
// released when the queue sees that the marker has been reached, and retires it.
type marker struct {
	pool  *markerPool
	event *ze.Event
	stamp *atomic.Uint64 // in host memory, where the device can write a timestamp
	users atomic.Int32   // a reference count; at zero, the marker returns to the pool

	// The lock of the marker's queue guards the rest.
	syncPoint                          // its position in that queue
	pins                runtime.Pinner // the Go memory that the commands before it use
	pinned, pinnedBytes int            // the number of slices in pins, and their total size
	awaited             []*marker      // the markers of other queues that those commands wait for
	// submitted is non-nil while the marker is in a backlog, when its event must not be
	// waited for in the driver. The channel is closed when the driver gets the marker.
	submitted chan struct{}
	after     bool // its timestamp needs a barrier to come after those commands
	timed     bool // the device writes a timestamp
	reached   bool
	ticks     uint64  // the timestamp, once the marker is reached
	failure   error   // of the work before it
	ends      *timing // the observed command just before it, or nil
}

func (m *marker) appendTo(list *ze.List) error {
	var stamp uint64
	if m.timed {
		stamp = uint64(uintptr(unsafe.Pointer(m.stamp)))
	}
	return list.Signal(m.after, m.event, stamp)
}

// hold adds a reference, which the caller must drop.
func (m *marker) hold() *marker {
	m.users.Add(1)
	return m
}

// markerPool recycles a device's markers. Their events are destroyed only when the device closes.
type markerPool struct {
	mu     sync.Mutex
	spare  []*marker
	events []*ze.EventPool
	stamps []uint64 // for each event pool, the address of the memory for its timestamps
}

// take returns a marker with one reference. Its event may still be signalled from its last use.
func (p *markerPool) take(c *ze.Context) (*marker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spare) == 0 {
		if err := p.grow(c); err != nil {
			return nil, err
		}
	}
	last := len(p.spare) - 1
	m := p.spare[last]
	p.spare = p.spare[:last]
	m.reached = false
	m.failure = nil
	return m.hold(), nil
}

// grow adds an event pool, twice the size of the last up to a limit. The caller holds p.mu.
func (p *markerPool) grow(c *ze.Context) error {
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
	p.events = append(p.events, pool)
	p.stamps = append(p.stamps, stamps)
	for i := range pool.Events {
		stamp := (*atomic.Uint64)(ze.Pointer(stamps + uint64(i*stampSize)))
		p.spare = append(p.spare, &marker{pool: p, event: &pool.Events[i], stamp: stamp})
	}
	return nil
}

// drop releases a reference.
func (m *marker) drop() {
	if users := m.users.Add(-1); users == 0 {
		p := m.pool
		p.mu.Lock()
		p.spare = append(p.spare, m)
		p.mu.Unlock()
	}
}

func (p *markerPool) destroy(c *ze.Context) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, pool := range p.events {
		err = errors.Join(err, pool.Destroy(), c.Free(p.stamps[i]))
	}
	return err
}

// The callers of all the methods below hold q.mu.

// openMarker makes sure that q.open is set, so that a command can attach what it needs to the next marker.
func (q *Queue) openMarker() (err error) {
	if q.open == nil {
		q.open, err = q.device.markers.take(q.device.context)
	}
	return err
}

// placeMarker enqueues a marker after all the work so far. It counts as a command, and acts as a barrier.
func (q *Queue) placeMarker(timed bool) (*marker, error) {
	m, err := q.addMarker(timed, nil)
	if err == nil {
		q.lastBarrier = m.count
	}
	return m, err
}

// addMarker enqueues a command that signals a new marker. If command is nil, a barrier signals it.
func (q *Queue) addMarker(timed bool, command func(*ze.Event) error) (_ *marker, err error) {
	if err := q.openMarker(); err != nil {
		return nil, err
	}
	m := q.open
	m.timed = timed
	m.after = q.needsBarrier()
	if timed {
		m.stamp.Store(0)
	}
	var work func() error
	if command != nil {
		work = func() error { return command(m.event) }
	}
	switch {
	case len(q.backlog) > 0:
		q.postpone(backlogEntry{work: work, marker: m})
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
	m.syncPoint = syncPoint{q, q.enqueued}
	q.markers = append(q.markers, m)
	q.open = nil
	q.sweeper.unswept++
	if m.pinned > 0 {
		q.sweeper.pinnedUpTo = m.count
	}
	return m, nil
}

// retire removes the oldest marker, whose commands have ended. failure is their error, if any.
func (q *Queue) retire(failure error) {
	m := q.markers[0]
	if len(q.markers) > 8 {
		q.markers = q.markers[1:]
	} else {
		q.markers = slices.Delete(q.markers, 0, 1) // shifting keeps the capacity, so a short list never allocates
	}
	failure = both(failure, q.takeReported())
	if failure != nil {
		q.failure = errors.Join(q.failure, failure)
		q.direct = false // a wait for the whole list would report the failure again
	}
	m.reached = true
	m.failure = q.failure
	if m.timed {
		m.ticks = m.stamp.Load()
	}
	if m.ends != nil {
		q.observe(m, failure)
	}
	q.advance(m.count)
	q.releaseMarker(m)
}

// releaseMarker releases what a marker holds for the commands before it, and the queue's reference to the marker.
func (q *Queue) releaseMarker(m *marker) {
	m.pins.Unpin()
	m.pinned, m.pinnedBytes = 0, 0
	for _, other := range m.awaited {
		q.recordUpstream(other.syncPoint)
		other.drop()
	}
	m.awaited = m.awaited[:0]
	m.drop()
}
