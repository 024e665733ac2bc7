package device

import (
	"errors"
	"slices"
)

// step is an entry of a queue's backlog: a command that the driver doesn't have yet, or a
// host function. One goroutine takes the steps in order, and holds no lock while it does.
//
// A backlog starts with a host function, with a wait for an event that is in another backlog,
// or with a copy whose append may block. So no device ever waits for the host: that would stall
// every queue that shares its engine, and hang a driver whose appends block.
type step struct {
	count uint64 // its place in the queue

	gate <-chan struct{} // to wait for before the work, or nil
	work func() error    // appends the command, which then signals the mark; nil for a bare mark
	mark *mark           // or nil

	call func(failure error) // in place of all those
}

// postpone adds a step. Like submit, it needs q.mu.
func (q *Queue) postpone(s step) {
	q.enqueued++
	s.count = q.enqueued
	if s.mark != nil {
		s.mark.submitted = make(chan struct{})
	}
	q.backlog = append(q.backlog, s)
	if len(q.backlog) == 1 {
		q.waiting++
		go q.serveBacklog()
	}
}

// submit adds a command. The driver gets it now, unless there is a backlog or its append may block.
func (q *Queue) submit(mayBlock bool, work func() error) error {
	if q.mustPostpone(mayBlock) {
		q.postpone(step{work: work})
		return nil
	}
	q.enqueued++ // even work that fails may have appended a part
	return work()
}

func (q *Queue) mustPostpone(mayBlock bool) bool {
	return len(q.backlog) > 0 || mayBlock && q.device.adapter.isLikeGPU() && !q.lent
}

// needsHost reports whether the step waits for a host function, in its own queue or another.
func (s step) needsHost() bool { return s.call != nil || s.gate != nil }

func (q *Queue) waitsForHost() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.backlog, step.needsHost)
}

func (q *Queue) serveBacklog() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.backlog) > 0 {
		s := q.backlog[0]
		if s.call != nil {
			q.runCall(s)
		} else {
			q.passGate(s)
			q.appendStep(s)
		}
		q.backlog[0] = step{}
		q.backlog = q.backlog[1:]
		q.changed.Broadcast()
	}
	q.waiting--
}

// passGate sleeps until the step's gate opens, or the step is aborted.
func (q *Queue) passGate(s step) {
	for open := s.gate == nil; !open && s.count > q.aborted; {
		q.mu.Unlock()
		select {
		case <-s.gate:
			open = true
		case <-q.interrupt:
		}
		q.mu.Lock()
	}
}

// appendStep gives a step to the driver. If its work is aborted or fails, its mark is signalled all the same.
func (q *Queue) appendStep(s step) {
	works := s.work != nil && s.count > q.aborted
	q.mu.Unlock()
	var err error
	if works {
		err = s.work()
	}
	if s.mark != nil && (!works || err != nil) {
		err = both(err, during("mark the queue", q.signal(s.mark)))
	}
	q.mu.Lock()
	if works && s.count <= q.aborted { // the abort came during the append, and may have missed it
		err = both(err, q.list.Abort())
	}
	q.failure = both(q.failure, err)
	if s.mark != nil {
		close(s.mark.submitted)
		s.mark.submitted = nil
	}
}

// signal appends a mark. If the driver won't take it, the host signals it, as somebody may be waiting.
func (q *Queue) signal(m *mark) error {
	appended, err := persist(func() error { return m.appendTo(&q.list) })
	if !appended {
		_, signalErr := persist(m.event.Signal)
		err = errors.Join(err, signalErr)
	}
	return err
}
