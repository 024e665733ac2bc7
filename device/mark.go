package device

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// mark is a point in a queue that can be waited for. API 1.4 has no way to wait
// for an immediate list but through an event.
type mark struct {
	pool  *markPool
	event *ze.Event
	stamp uint64       // the address where the device can write its time
	users atomic.Int32 // it goes back to the pool at zero

	// The lock of the queue that it is in guards the rest.
	count     uint64         // of the commands before it
	pins      runtime.Pinner // the Go memory that those use
	awaited   []*mark        // the marks that those wait for
	postponed bool           // behind a call, so that no device may wait for it yet
	timed     bool
	reached   bool
	ticks     uint64
	failure   error   // of the work before it
	ends      *timing // the observed command just before it, or nil
}

func (m *mark) hold() *mark {
	m.users.Add(1)
	return m
}

// release lets go of what the commands before the mark used.
func (m *mark) release() {
	m.pins.Unpin()
	for _, other := range m.awaited {
		other.drop()
	}
	m.awaited = m.awaited[:0]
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
	p.spare, m.timed, m.reached, m.failure = p.spare[:last], false, false, nil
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
		p.spare = append(p.spare, &mark{pool: p, event: &pool.Events[i], stamp: stamps + uint64(i*stampSize)})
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
