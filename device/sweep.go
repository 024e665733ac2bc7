package device

import (
	"slices"
	"time"
)

// Finished commands keep their pinned Go memory and their events until their marker is retired.
// A wait normally does that. In a queue that nobody waits for, it is left to sweeps: checks
// that don't block, made after every few markers and on a timer.

const (
	// A queue adds a marker by itself once the commands since the last one hold this much.
	markerAfterBytes, markerAfterItems = 1 << 20, 256
	// A queue sweeps each time it has placed this many markers.
	sweepEvery = 16
	// With this many markers outstanding, a sweep asks the driver even if no timestamp has been written.
	maxUnsweptMarkers = 256

	firstSweepDelay, lastSweepDelay = 20 * time.Millisecond, time.Second
)

// sweeper is a queue's state for sweeping. The queue's lock guards it.
type sweeper struct {
	unswept    int    // markers placed since the last sweep
	pinnedUpTo uint64 // the position of the last marker that pins Go memory
	timer      *time.Timer
	delay      time.Duration // zero while the timer is not set
}

// maybeSweep is called after enqueueing a command that holds memory or an event. It adds a marker,
// starts the timer or sweeps, if any of those is due. The caller holds q.mu, which a sweep releases for a while.
func (q *Queue) maybeSweep() {
	s := &q.sweeper
	if m := q.open; m != nil && (m.pinnedBytes >= markerAfterBytes || m.pinned+len(m.awaited) >= markerAfterItems) {
		_, err := q.placeMarker(true)
		q.failure = both(q.failure, during("mark the queue", err))
		s.unswept = sweepEvery
	}
	if s.delay == 0 && q.done.Load() < s.pinnedUpTo {
		q.sweepAfter(firstSweepDelay)
	}
	if s.unswept >= sweepEvery {
		q.sweep()
	}
}

// sweep retires the markers that the device has passed. It finds them by their timestamps.
// Asking the driver about a later marker would start the work that strict mode holds back until a wait.
func (q *Queue) sweep() {
	q.sweeper.unswept = 0
	var passed uint64
	for _, m := range q.markers {
		if m.timed && m.stamp.Load() == 0 {
			break
		}
		if m.timed {
			passed = m.count
		}
	}
	if n := len(q.markers); n >= maxUnsweptMarkers { // they have no timestamps, or a fault made the device skip one
		passed = q.markers[n-1].count
	}
	q.query(passed)
}

func (q *Queue) sweepAfter(delay time.Duration) {
	s := &q.sweeper
	s.delay = delay
	if s.timer == nil {
		s.timer = time.AfterFunc(delay, q.sweepOnTimer)
	} else {
		s.timer.Reset(delay)
	}
}

// sweepOnTimer sweeps, and backs off exponentially while Go memory stays pinned.
func (q *Queue) sweepOnTimer() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sweep()
	if s := &q.sweeper; q.done.Load() < s.pinnedUpTo {
		q.sweepAfter(min(2*s.delay, lastSweepDelay))
	} else {
		s.delay = 0
	}
}

// recordUpstream records that another queue has passed a point, which is known because this
// queue waited for it. The caller holds q.mu.
func (q *Queue) recordUpstream(point syncPoint) {
	if len(q.upstream) == cap(q.upstream) { // prune it, or it would grow for ever in a queue that nobody waits for
		q.upstream = slices.DeleteFunc(q.upstream, func(old syncPoint) bool { return !old.pending() })
		q.upstream = slices.Grow(q.upstream, len(q.upstream))
	}
	if point.pending() {
		q.upstream = append(q.upstream, point)
		q.anyUpstream.Store(true)
	}
}

func (q *Queue) takeUpstream() []syncPoint {
	q.mu.Lock()
	defer q.mu.Unlock()
	upstream := q.upstream
	q.upstream = nil
	q.anyUpstream.Store(false)
	return upstream
}

// retireUpstream retires the passed markers of the queues that this one waited for, and of the
// queues that those waited for. It holds one queue's lock at a time, as two queues may wait for each other.
func (q *Queue) retireUpstream() {
	for work := q.takeUpstream(); len(work) > 0; {
		point := work[0]
		point.queue.mu.Lock()
		point.queue.query(point.count)
		point.queue.mu.Unlock()
		work = append(work[1:], point.queue.takeUpstream()...)
	}
}
