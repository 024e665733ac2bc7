// Package queuepool keeps idle device queues for reuse.
//
// A synchronous call, such as a blocking copy or an OpenMP target region, needs a queue that
// no other thread uses meanwhile, or it would wait for their work and receive their faults.
// Creating a queue costs far more than a small copy, so such calls borrow one:
//
//	q, err := pool.Get(dev.NewQueue)
//	if err != nil {
//		return err
//	}
//	defer pool.Put(q)
//
// Unlike sync.Pool, a Pool never drops a queue, as a dropped one would stay open.
// It never closes one either: closing their device does that.
package queuepool

import (
	"sync"
	"sync/atomic"
)

// Pool holds idle queues. Q is a queue, or a structure that owns one.
// The zero value is an empty pool. It is safe for concurrent use.
type Pool[Q any] struct {
	// spare serves a single thread without the lock, which is the common case.
	spare atomic.Pointer[Q]

	mu   sync.Mutex
	idle []*Q // those that were put back while spare was full
}

// Get returns an idle queue, or if there is none, the results of create.
func (p *Pool[Q]) Get(create func() (*Q, error)) (*Q, error) {
	if q := p.spare.Swap(nil); q != nil {
		return q, nil
	}
	if q := p.popIdle(); q != nil {
		return q, nil
	}
	return create()
}

// Put gives a queue back. The caller must not use it again.
func (p *Pool[Q]) Put(q *Q) {
	if !p.spare.CompareAndSwap(nil, q) {
		p.pushIdle(q)
	}
}

func (p *Pool[Q]) pushIdle(q *Q) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, q)
}

func (p *Pool[Q]) popIdle() *Q {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	q := p.idle[last]
	p.idle = p.idle[:last]
	return q
}
