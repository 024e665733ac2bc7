package queuepool

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

type queue struct{ users atomic.Int32 }

var errNoQueue = errors.New("no queue")

func fail() (*queue, error) { return nil, errNoQueue }

func TestEveryQueueComesBackBeforeANewOneIsCreated(t *testing.T) {
	var pool Pool[queue]
	idle := map[*queue]bool{{}: true, {}: true, {}: true}
	for q := range idle {
		pool.Put(q)
	}
	for range len(idle) {
		q, err := pool.Get(fail)
		if err != nil || !idle[q] {
			t.Fatalf("got %p, %v; want one of %v", q, err, idle)
		}
		delete(idle, q)
	}
	if _, err := pool.Get(fail); !errors.Is(err, errNoQueue) {
		t.Errorf("an empty pool gave %v; want the error of create", err)
	}
}

func TestAQueueHasOneUserAtATimeAndIsNeverLost(t *testing.T) {
	var pool Pool[queue]
	var created atomic.Int32
	create := func() (*queue, error) {
		created.Add(1)
		return &queue{}, nil
	}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 500 {
				q, _ := pool.Get(create)
				if users := q.users.Add(1); users != 1 {
					t.Errorf("a queue has %d users", users)
				}
				runtime.Gosched()
				q.users.Add(-1)
				pool.Put(q)
			}
		})
	}
	group.Wait()
	for i := range created.Load() {
		if _, err := pool.Get(fail); err != nil {
			t.Fatalf("the pool has %d of %d queues", i, created.Load())
		}
	}
}
