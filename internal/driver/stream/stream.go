// Package stream runs commands in order, in the background.
//
//	var s stream.Stream
//	s.Submit(command)
//	s.Finish(spin.Forever)
//
// Handing a short command to another thread and waiting for it costs far more than running it. So a
// thread that waits runs the commands itself (Help). While that keeps happening, the background worker
// is not woken for each command. It polls instead, for commands that nobody has come to wait for.
package stream

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

const (
	pollInterval = 200 * time.Microsecond // Go's timers may stretch this to a millisecond
	backlog      = 32                     // this many waiting commands wake a worker that is polling
)

// Command is a unit of work.
type Command interface{ Run() }

// Stream is a sequence of commands, numbered from 1. The zero value is ready to use.
type Stream struct {
	// Lazy keeps each command from running until somebody asks for it. Set it before the first Submit.
	Lazy bool

	mu        sync.Mutex
	progress  sync.Cond // a command has ended
	queue     []Command
	head      int // the index in queue of the next command to run
	submitted atomic.Uint64
	done      atomic.Uint64
	requested uint64 // the last command that may run
	running   bool   // some thread is running commands
	hasWorker bool
	helped    bool // since the worker last looked, a waiter has offered to run commands
	hurried   bool // or has asked the worker to run them
	wake      chan struct{}
	timer     *time.Timer
}

// Submit adds a command and returns its number.
func (s *Stream) Submit(c Command) uint64 { return s.add(c, s.Lazy) }

// Hold is Submit, but the command doesn't run until somebody asks for it, or a later one is due.
func (s *Stream) Hold(c Command) uint64 { return s.add(c, true) }

func (s *Stream) add(c Command, held bool) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake == nil {
		s.wake = make(chan struct{}, 1)
		s.timer = time.NewTimer(pollInterval)
		s.progress.L = &s.mu
	}
	if s.head > len(s.queue)/2 { // reuse the room of the commands that have run
		waiting := copy(s.queue, s.queue[s.head:])
		s.queue = s.queue[:waiting]
		s.head = 0
	}
	s.queue = append(s.queue, c)
	number := s.submitted.Add(1)
	if held {
		return number
	}
	s.requested = number
	if !s.hasWorker || len(s.queue)-s.head == backlog {
		s.wakeWorker()
	}
	return number
}

// Help runs the commands up to number n on this thread, unless another thread
// is running commands already. It stops early once enough is set.
func (s *Stream) Help(n uint64, enough *atomic.Bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.help(n, enough)
}

func (s *Stream) help(n uint64, enough *atomic.Bool) {
	s.helped = true
	s.requested = max(s.requested, n)
	s.runUpTo(n, enough)
}

// Hurry has the worker run the commands up to number n. It is for
// a waiter with a timeout, which can't risk running a long command itself.
func (s *Stream) Hurry(n uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hurried = true
	s.requested = max(s.requested, n)
	if s.hasDue() {
		s.wakeWorker()
	}
}

// HasUnrequested reports whether the stream has commands that nobody has asked for.
func (s *Stream) HasUnrequested() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requested < s.submitted.Load()
}

// Finish reports whether the commands submitted so far have run within the timeout.
func (s *Stream) Finish(timeout time.Duration) bool {
	n := s.submitted.Load()
	finished := func() bool { return s.done.Load() >= n }
	switch {
	case finished():
		return true
	case timeout == spin.Forever:
		s.mu.Lock()
		s.help(n, &never)
		s.mu.Unlock()
	default:
		s.Hurry(n)
	}
	return spin.Punctually(timeout, func(part time.Duration) bool { return spin.Wait(&s.progress, part, finished) })
}

// Await waits for the commands up to number n, without asking for them to run.
func (s *Stream) Await(n uint64) {
	spin.Wait(&s.progress, spin.Forever, func() bool { return s.done.Load() >= n })
}

// LastQueued returns the number of the last command up to number n that has not started and that matches, or zero.
// It also returns the number of the last command that has started.
func (s *Stream) LastQueued(n uint64, match func(Command) bool) (found, started uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queued := s.queue[s.head:]
	started = s.submitted.Load() - uint64(len(queued))
	for number := n; number > started; number-- {
		if match(queued[number-started-1]) {
			return number, started
		}
	}
	return 0, started
}

// never is never set.
var never atomic.Bool

// hasDue reports whether a command that may run has not started yet.
func (s *Stream) hasDue() bool {
	started := s.submitted.Load() - uint64(len(s.queue)-s.head)
	return started < s.requested
}

func (s *Stream) wakeWorker() {
	if !s.hasWorker {
		s.hasWorker = true
		go s.work()
		return
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// runUpTo runs commands up to number n. It releases the lock around each.
func (s *Stream) runUpTo(n uint64, enough *atomic.Bool) {
	if s.running || s.done.Load() >= n {
		return
	}
	s.running = true
	for s.done.Load() < n && !enough.Load() {
		c := s.queue[s.head]
		s.queue[s.head] = nil
		s.head++
		s.mu.Unlock()
		c.Run()
		s.mu.Lock()
		s.done.Add(1)
		s.progress.Broadcast()
	}
	s.running = false
	if s.hasDue() {
		s.wakeWorker()
	}
}

// work is the background worker. It ends when the stream has gone quiet.
func (s *Stream) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		s.runUpTo(s.requested, &never)
		due := s.hasDue()
		if due && !s.running {
			continue
		}
		if !s.hurried && !s.helped { // a thread that is running commands starts a worker for any that it leaves
			s.hasWorker = false
			return
		}
		// A client that polls is likely to submit again at once, so it is worth spinning for.
		expectMore := s.hurried && !due
		seen := s.submitted.Load()
		s.hurried = false
		s.helped = false
		s.mu.Unlock()
		if expectMore {
			spin.Until(func() bool { return s.submitted.Load() != seen })
		} else {
			s.sleep()
		}
		s.mu.Lock()
	}
}

func (s *Stream) sleep() {
	s.timer.Reset(pollInterval)
	select {
	case <-s.wake:
	case <-s.timer.C:
	}
}

// Submitted returns the number of the last command.
func (s *Stream) Submitted() uint64 { return s.submitted.Load() }

// Done returns the number of the last command that has ended.
func (s *Stream) Done() uint64 { return s.done.Load() }
