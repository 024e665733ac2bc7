package device

import (
	"context"
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// freeable is an allocation or an image object.
type freeable interface {
	// release gives it back to its device. The caller holds d.mu.
	release(d *Device) error
}

func (a *allocation) release(d *Device) error { return d.releaseChunk(a) }

// deferredFree waits for the work that was queued before its Free.
type deferredFree struct {
	object freeable
	points []syncPoint
}

// syncPoint is a position in a queue. It is passed when the queue's first count commands have ended.
type syncPoint struct {
	queue *Queue
	count uint64
}

func (point syncPoint) pending() bool { return point.queue.done.Load() < point.count }

// Free releases a whole allocation. It doesn't block: work that is already
// queued may still use the memory, which is reused only after that.
func (m Memory) Free() error {
	a := m.allocation
	if a == nil || m.address != a.address || m.size != a.size {
		return invalidf("free memory: it is not a whole allocation")
	}
	if wasFreed := a.freed.Swap(true); wasFreed {
		return errkind.Errorf(ErrClosed, "free memory: it was freed already")
	}
	return m.device.freeAfterQueuedWork(a, a.size)
}

func (d *Device) freeAfterQueuedWork(object freeable, size int) error {
	// A kernel can reach any memory through pointers, so every queue counts.
	var points []syncPoint
	for _, q := range d.allQueues() {
		if point := q.syncPoint(); point.pending() {
			points = append(points, point)
		}
	}
	if points != nil {
		if deferred := d.deferFree(object, size, points); deferred {
			return nil
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return object.release(d)
}

// deferFree leaves an object for reclaim to free once the queues have passed the given
// points. If they have passed them already, it returns false and the caller frees it.
func (d *Device) deferFree(object freeable, size int, points []syncPoint) bool {
	const pollEvery, pollFrom = 64, 1 << 20
	d.mu.Lock()
	d.anyDeferred.Store(true) // set before the check below, so that a Wait which ends just after it calls reclaim
	pending := slices.ContainsFunc(points, syncPoint.pending)
	if pending {
		d.deferred = append(d.deferred, deferredFree{object, points})
	}
	poll := pending && (len(d.deferred)%pollEvery == 0 || size >= pollFrom && len(d.deferred) > 1)
	d.mu.Unlock()
	if poll { // without this, a queue that nobody waits for would hold up every free
		for _, point := range points {
			point.queue.poll()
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
		if slices.ContainsFunc(f.points, syncPoint.pending) {
			return false
		}
		err := f.object.release(d)
		if d.freeErr == nil {
			d.freeErr = err
		}
		return true
	})
	d.anyDeferred.Store(len(d.deferred) > 0)
}

// releaseFreedMemory is called when the device is out of memory. It completes the deferred frees,
// and returns all of the pool's idle blocks to the driver.
func (d *Device) releaseFreedMemory() {
	for _, q := range d.allQueues() {
		// Skip a queue that waits for a host function: that function may be our caller.
		if d.anyDeferred.Load() && !q.waitsForHost() {
			_ = q.drain(context.Background()) // the queue keeps a failure for its own next Wait
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.freeErr = errors.Join(d.freeErr, d.trim(0))
}
