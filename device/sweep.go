package device

import (
	"slices"
	"time"
)

// This file lets go of what finished commands hold, in a queue that nobody waits for:
// the Go memory that they pinned, and their events.

const (
	// A queue places a mark of its own once the commands since the last hold this much.
	markAfterBytes, markAfterItems = 1 << 20, 256
	// A queue sweeps each time it has placed this many marks.
	sweepEvery = 16
	// With this many marks outstanding, a sweep asks the driver even if no timestamp has appeared.
	crowded = 256

	firstSweepDelay, lastSweepDelay = 20 * time.Millisecond, time.Second
)

// sweeper is a queue's state for this file. The queue's lock guards it.
type sweeper struct {
	unswept    int    // marks placed since the last sweep
	pinnedUpTo uint64 // the count of the last mark that holds Go memory
	timer      *time.Timer
	delay      time.Duration // zero while the timer is not set
}

// tidy ends a call that has enqueued a command which holds something. It needs q.mu, and may release it.
func (q *Queue) tidy() {
	s := &q.sweeper
	if m := q.open; m != nil && (m.pinnedBytes >= markAfterBytes || m.pinned+len(m.awaited) >= markAfterItems) {
		_, err := q.placeMark(true)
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

// sweep retires the marks that the device has passed. It goes by their timestamps,
// as asking the driver about any other would start the work that strict mode holds back.
func (q *Queue) sweep() {
	q.sweeper.unswept = 0
	var passed uint64
	for _, m := range q.marks {
		if m.timed && m.stamp.Load() == 0 {
			break
		}
		if m.timed {
			passed = m.count
		}
	}
	if n := len(q.marks); n >= crowded { // they have no timestamps, or a fault has skipped one
		passed = q.marks[n-1].count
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

// noteUpstream records that a mark of another queue, which this one waited for, has been passed. It needs q.mu.
func (q *Queue) noteUpstream(f fence) {
	if len(q.upstream) == cap(q.upstream) { // so that it stays short in a queue that nobody waits for
		q.upstream = slices.DeleteFunc(q.upstream, func(old fence) bool { return !old.pending() })
		q.upstream = slices.Grow(q.upstream, len(q.upstream))
	}
	if f.pending() {
		q.upstream = append(q.upstream, f)
		q.anyUpstream.Store(true)
	}
}

func (q *Queue) takeUpstream() []fence {
	q.mu.Lock()
	defer q.mu.Unlock()
	upstream := q.upstream
	q.upstream = nil
	q.anyUpstream.Store(false)
	return upstream
}

// retireUpstream passes on what a wait has shown to the queues that this one waited for, and to theirs.
// It holds one queue's lock at a time, as two queues may wait for each other.
func (q *Queue) retireUpstream() {
	for work := q.takeUpstream(); len(work) > 0; {
		f := work[0]
		f.queue.mu.Lock()
		f.queue.query(f.count)
		f.queue.mu.Unlock()
		work = append(work[1:], f.queue.takeUpstream()...)
	}
}
