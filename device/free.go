package device

import (
	"context"
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// deferredFree is an allocation that waits for the work that was queued before its Free.
type deferredFree struct {
	allocation *allocation
	fences     []fence
}

// fence is a number of commands in a queue.
type fence struct {
	queue *Queue
	count uint64
}

func (f fence) pending() bool { return f.queue.done.Load() < f.count }

// Free releases a whole allocation. It doesn't block: work that is already
// queued may still use the memory, which is reused only after that.
func (m Memory) Free() error {
	a, d := m.allocation, m.device
	switch {
	case a == nil || m.address != a.address || m.size != a.size:
		return invalidf("free memory: it is not a whole allocation")
	case a.freed.Swap(true):
		return errkind.Errorf(ErrClosed, "free memory: it was freed already")
	}
	// A kernel can reach any memory through pointers, so every queue counts.
	var fences []fence
	for _, q := range d.allQueues() {
		if f := q.fence(); f.pending() {
			fences = append(fences, f)
		}
	}
	if fences != nil && d.postpone(a, fences) {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.giveBack(a)
}

// postpone reports whether the free has to wait.
func (d *Device) postpone(a *allocation, fences []fence) bool {
	const pollEvery, pollFrom = 64, 1 << 20
	d.mu.Lock()
	d.anyDeferred.Store(true) // before the last look, so that a Wait that ends now sees it
	pending := slices.ContainsFunc(fences, fence.pending)
	if pending {
		d.deferred = append(d.deferred, deferredFree{a, fences})
	}
	poll := pending && (len(d.deferred)%pollEvery == 0 || a.size >= pollFrom && len(d.deferred) > 1)
	d.mu.Unlock()
	if poll { // else a queue that nobody waits for would hold up every free
		for _, f := range fences {
			f.queue.poll()
		}
	}
	return pending
}

// reclaim performs the deferred frees whose work is done.
func (d *Device) reclaim() {
	if !d.anyDeferred.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deferred = slices.DeleteFunc(d.deferred, func(f deferredFree) bool {
		if slices.ContainsFunc(f.fences, fence.pending) {
			return false
		}
		if err := d.giveBack(f.allocation); d.freeErr == nil {
			d.freeErr = err
		}
		return true
	})
	d.anyDeferred.Store(len(d.deferred) > 0)
}

// makeRoom gives the driver all the memory that is freed.
func (d *Device) makeRoom() {
	for _, q := range d.allQueues() {
		// A host function may be the one that is allocating.
		if d.anyDeferred.Load() && !q.waitsForHost() {
			_ = q.drain(context.Background()) // the queue keeps a failure for its own next Wait
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.freeErr = errors.Join(d.freeErr, d.trim(0))
}
