package check

// The host's mistakes are races between the commands of different queues.
//
// Each queue has a vector clock: how far along each timeline it has waited, through events or through the
// host. A kernel finds another queue's kernel in the shadow cells, as it finds another work-item. A copy
// writes no cells, which would cost four times its size. It is logged as a range instead, and the
// cells in that range are searched only if a launch that is not ordered with it has used the object.

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Queue is the checks' view of a queue. The zero value is ready. It runs one command at a time.
type Queue struct {
	own   []int // its timelines, one for each worker; copies use the first
	clock map[int]uint64

	// What the running command has done, for HostWatch.
	ended    *Launch
	lastCopy Stamp
}

// Clock returns, for each timeline, the stamp up to which the queue's next command is ordered after it.
func (q *Queue) Clock() map[int]uint64 {
	timelines.Lock()
	defer timelines.Unlock()
	return maps.Clone(q.clock)
}

// Follow orders the queue's later commands after those that another clock covers.
func (q *Queue) Follow(clock map[int]uint64) {
	timelines.Lock()
	defer timelines.Unlock()
	for _, stamp := range clock {
		q.advance(Stamp(stamp))
	}
}

func (q *Queue) advance(to Stamp) {
	if q.clock == nil {
		q.clock = map[int]uint64{}
	}
	q.clock[to.Timeline()] = max(q.clock[to.Timeline()], uint64(to))
}

// Close frees the queue's timelines. The host has then waited for all its commands.
func (q *Queue) Close() {
	timelines.Lock()
	defer timelines.Unlock()
	for _, i := range q.own {
		timelines.all[i].release()
	}
	q.own = nil
}

// reserve gives the queue at least n timelines, and reports whether there were enough. It needs the lock.
func (q *Queue) reserve(n int) bool {
	q.own = slices.DeleteFunc(q.own, func(i int) bool {
		t := &timelines.all[i]
		if t.isHalfUsed() {
			t.release()
		}
		return t.queue == nil
	})
	for len(q.own) < n {
		i := takeTimeline(q)
		if i == 0 {
			return false
		}
		q.own = append(q.own, i)
	}
	return true
}

// settled returns the stamp below which a timeline's accesses can't race with the queue's next command. It needs the lock.
//
// A free timeline is trusted only as far as it has come, as another queue may take it while the command runs.
func (q *Queue) settled(i int) Stamp {
	if i == 0 { // it is for workers that have none
		return never
	}
	return max(Stamp(q.clock[i]), timelines.all[i].trusted)
}

func (q *Queue) isOrderedAfter(s Stamp) bool { return s < q.settled(s.Timeline()) }

// transfer is one side of a copy, or a fill.
type transfer struct {
	address, size uint64
	writes        bool
	stamp         Stamp
}

func (t transfer) overlaps(other transfer) bool {
	return t.address < other.address+other.size && other.address < t.address+t.size
}

func (t transfer) String() string {
	if t.writes {
		return fmt.Sprintf("write of %s at %#x", bytes(t.size), t.address)
	}
	return fmt.Sprintf("read of %s at %#x", bytes(t.size), t.address)
}

// history is what the queues have lately done to an object. The timelines' lock guards it.
type history struct {
	transfers []transfer    // the latest few
	launches  map[int]Stamp // for the first timeline of each queue, the start of its last launch that used the object
}

// Copy checks a copy that the queue is about to make. A fill has zero as its source.
func (q *Queue) Copy(to, from, size uint64) error {
	if err := q.checkTransfers(transfer{address: from, size: size}, transfer{address: to, size: size, writes: true}); err != nil {
		return err
	}
	CopyDefinedness(to, from, size)
	return nil
}

func (q *Queue) checkTransfers(transfers ...transfer) error {
	const remembered = 32
	table.RLock()
	defer table.RUnlock()
	timelines.Lock()
	defer timelines.Unlock()
	if !q.reserve(1) {
		return nil
	}
	own := &timelines.all[q.own[0]]
	stamp := own.now
	q.lastCopy = stamp
	own.now += moment
	q.advance(own.now)
	for _, t := range transfers {
		o := liveObject(t.address)
		if o == nil {
			continue
		}
		t.stamp = stamp
		if err := q.findConflict(o, t); err != nil {
			return err
		}
		o.history.transfers = append(o.history.transfers, t)
		forgotten := max(len(o.history.transfers)-remembered, 0)
		o.history.transfers = o.history.transfers[forgotten:]
	}
	return nil
}

const noEvent = "on another queue, with no event or wait between them"

func verb(wrote bool) string {
	if wrote {
		return "wrote"
	}
	return "read"
}

// findConflict returns any race between a transfer and an earlier command.
func (q *Queue) findConflict(o *Object, t transfer) error {
	for _, other := range o.history.transfers {
		if (t.writes || other.writes) && t.overlaps(other) && !q.isOrderedAfter(other.stamp) {
			return queueRace(t.String(), fmt.Sprintf("a copy or a fill %s it %s", verb(other.writes), noEvent), max(t.address, other.address), o)
		}
	}
	for _, start := range o.history.launches {
		if q.isOrderedAfter(start) {
			continue
		}
		found, ok := o.search(t, func(record Stamp) bool { return !q.isOrderedAfter(record) })
		if !ok {
			break
		}
		return queueRace(t.String(), fmt.Sprintf("a kernel %s it%s, %s", verb(found.writes), placeOf(found.stamp), noEvent), found.address, o)
	}
	return nil
}

func queueRace(access, other string, address uint64, o *Object) error {
	return errors.New(strings.Join([]string{"race between queues: " + access, other, where(address, o)}, "\n  "))
}

// search returns the first access by a kernel that conflicts with a transfer, among those that match.
func (o *Object) search(t transfer, match func(record Stamp) bool) (transfer, bool) {
	load := func(record *Stamp) Stamp { return Stamp(atomic.LoadUint64((*uint64)(record))) }
	if o.shadow.words == nil {
		return transfer{}, false
	}
	offset := t.address - o.Start
	for end := min(offset+t.size, o.Size); offset < end; {
		c, size := &o.shadow.words[offset/4], 4-offset%4
		if load(&c.write) == split {
			c, size = &o.shadow.bytes[offset], 1
		}
		write, read := load(&c.write), load(&c.read)
		switch {
		case write != 0 && write != split && match(write):
			return transfer{o.Start + offset, size, true, write}, true
		case read != 0 && t.writes && match(read):
			return transfer{o.Start + offset, size, false, read}, true
		}
		offset += size
	}
	return transfer{}, false
}

// Launch is a checked launch on a queue.
type Launch struct {
	*Module
	Queue *Queue
	// Each worker starts at its stamp in Starts, and leaves the one after its last in Ends.
	Starts, Ends []Stamp
	// Blind is set if a worker has no timeline, or has used it up.
	Blind bool
	// isTrusted is set at the end, if the launch may have synchronized with others in ways that the checks can't see.
	isTrusted bool

	mu   sync.Mutex
	used map[*Object]bool // the buffers and variables
}

// Begin starts a launch. It fills settled with the stamps below which each timeline is ordered before the launch.
func (q *Queue) Begin(m *Module, workers int, settled *[Timelines]Stamp) *Launch {
	timelines.Lock()
	defer timelines.Unlock()
	hasTimelines := q.reserve(workers)
	l := &Launch{Module: m, Queue: q, Starts: make([]Stamp, workers), Blind: !hasTimelines, used: map[*Object]bool{}}
	for worker := 0; worker < workers && hasTimelines; worker++ {
		t := &timelines.all[q.own[worker]]
		t.noteLaunch(m)
		q.advance(t.now)
		l.Starts[worker] = t.now
	}
	l.Ends = slices.Clone(l.Starts)
	for i := range Timelines - 1 {
		settled[i] = q.settled(i)
	}
	return l
}

// use notes that the launch has been granted an object.
func (l *Launch) use(o *Object) {
	l.mu.Lock()
	isNew := !l.used[o]
	l.used[o] = true
	l.mu.Unlock()
	if !isNew {
		return
	}
	timelines.Lock()
	defer timelines.Unlock()
	if o.history.launches == nil {
		o.history.launches = map[int]Stamp{}
	}
	o.history.launches[l.Starts[0].Timeline()] = l.Starts[0]
}

// Released notes that a work-item has released an atomic variable. The host or another queue's kernel
// may acquire it unseen, so nothing that the launch does is taken for a race between queues.
func (l *Launch) Released() {
	timelines.Lock()
	defer timelines.Unlock()
	for _, start := range l.Starts {
		timelines.all[start.Timeline()].trusted = never
	}
}

// owns reports whether the launch has made an access.
func (l *Launch) owns(record Stamp) bool {
	return slices.ContainsFunc(l.Starts, func(start Stamp) bool { return record.Timeline() == start.Timeline() && record >= start })
}

// End finishes the launch, and returns any race between it and a copy on another queue.
func (l *Launch) End() error {
	table.RLock()
	defer table.RUnlock()
	timelines.Lock()
	defer timelines.Unlock()
	l.Queue.ended = l
	l.isTrusted = l.Blind
	for _, end := range l.Ends {
		t := &timelines.all[end.Timeline()]
		t.now = end
		if t.trusted == never || l.Blind {
			t.trusted = end
			l.isTrusted = true
		}
		l.Queue.advance(end)
	}
	if l.isTrusted {
		return nil
	}
	for o := range l.used {
		for _, t := range o.history.transfers {
			if o.freed.Load() || l.Queue.isOrderedAfter(t.stamp) {
				continue
			}
			if found, ok := o.search(t, l.owns); ok {
				access := found.String() + placeOf(found.stamp)
				return queueRace(access, fmt.Sprintf("a copy or a fill %s it %s", verb(t.writes), noEvent), found.address, o)
			}
		}
	}
	return nil
}
