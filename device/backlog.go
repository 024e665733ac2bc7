package device

import (
	"errors"
	"slices"
)

// A queue's backlog holds, on the host, the work that can't be given to the driver yet.
// Three things start one: a host function, a wait for an event that is still in another
// queue's backlog, and a copy whose append may block. All later work then joins the backlog,
// to keep the queue's order. One goroutine serves it, and releases the queue's lock while it waits.
//
// As a result the device never waits for the host. Such a wait would stall every queue
// that shares the device's engine, and would hang a driver whose appends block.

// backlogEntry is an entry of a queue's backlog: a command that the driver doesn't have yet, or a host function.
type backlogEntry struct {
	count uint64 // its position in the queue, from 1

	gate   <-chan struct{} // if not nil, the work waits until this is closed
	work   func() error    // appends the command, which signals the marker; nil for a marker alone
	marker *marker         // or nil

	call func(failure error) // a host function, in which case the three fields above are nil
}

// postpone adds an entry to the backlog, and starts its goroutine if need be. The caller holds q.mu.
func (q *Queue) postpone(entry backlogEntry) {
	q.enqueued++
	entry.count = q.enqueued
	if entry.marker != nil {
		entry.marker.submitted = make(chan struct{})
	}
	q.backlog = append(q.backlog, entry)
	if len(q.backlog) == 1 {
		q.waiting++
		go q.serveBacklog()
	}
}

// submit adds a command. The driver gets it at once, unless it has to go in the
// backlog. The caller holds q.mu.
func (q *Queue) submit(mayBlock bool, work func() error) error {
	if q.mustPostpone(mayBlock) {
		q.postpone(backlogEntry{work: work})
		return nil
	}
	q.enqueued++ // even work that fails may have appended a part
	return work()
}

// mustPostpone reports whether the next command has to go in the backlog. Once the user has
// the list's handle, a blocking append is made at once, to stay in order with the user's own appends.
func (q *Queue) mustPostpone(mayBlock bool) bool {
	return len(q.backlog) > 0 || mayBlock && q.device.adapter.isLikeGPU() && !q.handleShared
}

// needsHost reports whether the entry waits for a host function, in its own queue or another.
func (entry backlogEntry) needsHost() bool { return entry.call != nil || entry.gate != nil }

func (q *Queue) waitsForHost() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.backlog, backlogEntry.needsHost)
}

// serveBacklog is the goroutine that works through the backlog. It ends when that is empty.
func (q *Queue) serveBacklog() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.backlog) > 0 {
		entry := q.backlog[0]
		if entry.call != nil {
			q.runCall(entry)
		} else {
			q.passGate(entry)
			q.appendEntry(entry)
		}
		q.backlog[0] = backlogEntry{}
		q.backlog = q.backlog[1:]
		q.changed.Broadcast()
	}
	q.waiting--
}

// passGate sleeps until the entry's gate opens, or the entry is aborted.
// The caller holds q.mu, which is released meanwhile.
func (q *Queue) passGate(entry backlogEntry) {
	for open := entry.gate == nil; !open && entry.count > q.aborted; {
		q.mu.Unlock()
		select {
		case <-entry.gate:
			open = true
		case <-q.interrupt:
		}
		q.mu.Lock()
	}
}

// appendEntry gives an entry to the driver. Its marker is signalled even if its work was
// aborted or fails. The caller holds q.mu, which is released meanwhile.
func (q *Queue) appendEntry(entry backlogEntry) {
	runsWork := entry.work != nil && entry.count > q.aborted
	q.mu.Unlock()
	var err error
	if runsWork {
		err = entry.work()
	}
	if entry.marker != nil && (!runsWork || err != nil) {
		err = both(err, during("mark the queue", q.signal(entry.marker)))
	}
	q.mu.Lock()
	if runsWork && entry.count <= q.aborted { // the abort came during the append, and may have missed it
		err = both(err, q.list.Abort())
	}
	q.failure = both(q.failure, err)
	if entry.marker != nil {
		close(entry.marker.submitted)
		entry.marker.submitted = nil
	}
}

// signal appends a marker. If the driver refuses that, the host signals the marker's
// event itself, because somebody may be waiting for it.
func (q *Queue) signal(m *marker) error {
	appended, err := retryOutOfMemory(func() error { return m.appendTo(&q.list) })
	if !appended {
		_, signalErr := retryOutOfMemory(m.event.Signal)
		err = errors.Join(err, signalErr)
	}
	return err
}
