package check

import (
	"fmt"
	"os"
	"sync"
)

// The layout of a Stamp, as in exec/race.h, which explains the race detector.
const (
	// Timelines is how many there are. The first is for a worker that has none, and the last marks a split word.
	Timelines     = 1024
	timelineShift = 54
	momentShift   = 18
	unknownSite   = 1<<17 - 1
)

// Stamp is a moment on a timeline. That of an access also has its site, and whether it was atomic.
type Stamp uint64

const (
	moment = Stamp(1) << momentShift
	never  = ^Stamp(0) // is after every stamp
)

// Timeline returns the number of the stamp's timeline.
func (s Stamp) Timeline() int { return int(s >> timelineShift) }

func (s Stamp) site() uint32   { return uint32(s % moment / 2) }
func (s Stamp) isAtomic() bool { return s%2 == 1 }

// timeline is the clock of one worker of one queue.
type timeline struct {
	queue *Queue // or nil, if it is free
	now   Stamp  // is after every stamp of a command that has ended
	// Stamps below trusted race with no other queue's. They are from a queue that has been closed,
	// or from a launch that may have synchronized with others through atomics.
	trusted Stamp
	// launches has the latest few, oldest first, so that a report can give a site's line.
	launches []pastLaunch
}

type pastLaunch struct {
	start  Stamp
	module *Module
}

// timelines is shared by every checked context. Its lock also guards Queue.clock.
var timelines struct {
	sync.Mutex
	all [Timelines]timeline
}

var warnOfNoTimeline sync.Once

// takeTimeline returns the number of a timeline for q, or zero if none is left. It needs the lock.
func takeTimeline(q *Queue) int {
	for i := 1; i < Timelines-1; i++ {
		t := &timelines.all[i]
		t.now = max(t.now, Stamp(i)<<timelineShift)
		if t.queue == nil && !t.isHalfUsed() {
			t.queue = q
			return i
		}
	}
	warnOfNoTimeline.Do(func() {
		fmt.Fprintln(os.Stderr, "zeoffload: warning: races will be missed, as the race detector has no clock left for another queue")
	})
	return 0
}

// isHalfUsed reports whether the timeline should be retired, so that no launch runs out of moments on it.
func (t *timeline) isHalfUsed() bool { return t.now>>(timelineShift-1)%2 == 1 }

func (t *timeline) release() { *t = timeline{now: t.now, trusted: t.now} }

func (t *timeline) noteLaunch(m *Module) {
	const remembered = 64
	if n := len(t.launches); n > 0 && t.launches[n-1].module == m {
		return
	}
	t.launches = append(t.launches[max(len(t.launches)+1-remembered, 0):], pastLaunch{t.now, m})
}

// placeOf returns the function and the line of an access, after a space, or "". It needs the lock.
func placeOf(record Stamp) string {
	var module *Module
	for _, l := range timelines.all[record.Timeline()].launches {
		if l.start <= record {
			module = l.module
		}
	}
	if module == nil || record.site() == unknownSite || int(record.site()) >= len(module.Sites) {
		return ""
	}
	return " " + module.place(record.site())
}
