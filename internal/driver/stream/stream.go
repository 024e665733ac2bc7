// Package stream runs commands in order, in the background.
//
// Handing a short command to another thread and waiting for it costs far more
// than running it. So a thread that waits runs the commands itself, and while
// that keeps happening the background runner dozes: it is not woken for each
// command, but looks for forgotten ones every so often.
package stream

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

const (
	dozeTime = 200 * time.Microsecond // Go's timers may stretch this to a millisecond
	backlog  = 32                     // so many commands wake a dozing runner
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
	head      int
	submitted atomic.Uint64
	done      atomic.Uint64
	wanted    uint64 // the last command that may run
	running   bool   // somebody is running commands
	serving   bool   // the runner exists
	helped    bool   // since the runner last looked, a waiter has offered to run commands
	hurried   bool   // or has asked for them to be run
	wake      chan struct{}
	timer     *time.Timer
}

// Submit adds a command and returns its number.
func (s *Stream) Submit(c Command) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.head > len(s.queue)/2 {
		s.queue, s.head = s.queue[:copy(s.queue, s.queue[s.head:])], 0
	}
	s.queue = append(s.queue, c)
	if s.wake == nil {
		s.wake, s.timer, s.progress.L = make(chan struct{}, 1), time.NewTimer(dozeTime), &s.mu
	}
	n := s.submitted.Add(1)
	if !s.Lazy {
		if s.wanted = n; !s.serving || len(s.queue)-s.head == backlog {
			s.rouse()
		}
	}
	return n
}

// Help runs the commands up to number n on this thread, unless another thread
// is running commands already. It stops early once enough is set.
func (s *Stream) Help(n uint64, enough *atomic.Bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.helped, s.wanted = true, max(s.wanted, n)
	s.drain(n, enough)
}

// Hurry is Help for a waiter that can't risk being held up by a long command.
func (s *Stream) Hurry(n uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hurried, s.wanted = true, max(s.wanted, n)
	if s.due() {
		s.rouse()
	}
}

// Unwanted reports whether there are commands that nobody has asked for.
func (s *Stream) Unwanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted < s.submitted.Load()
}

// Finish reports whether the commands submitted so far have run within the timeout.
func (s *Stream) Finish(timeout time.Duration) bool {
	n := s.submitted.Load()
	finished := func() bool { return s.done.Load() >= n }
	switch {
	case finished():
		return true
	case timeout == spin.Forever:
		s.Help(n, &never)
	default:
		s.Hurry(n)
	}
	return spin.Wait(&s.progress, timeout, finished)
}

var never atomic.Bool

// due reports whether a command is waiting for its turn to run.
func (s *Stream) due() bool { return s.submitted.Load()-uint64(len(s.queue)-s.head) < s.wanted }

func (s *Stream) rouse() {
	if !s.serving {
		s.serving = true
		go s.serve()
		return
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// drain runs commands up to number n. It releases the lock around each.
func (s *Stream) drain(n uint64, enough *atomic.Bool) {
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
	if s.due() {
		s.rouse()
	}
}

// serve is the runner. It ends when the stream has gone quiet.
func (s *Stream) serve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		s.drain(s.wanted, &never)
		seen, waiting := s.submitted.Load(), s.due()
		hurried, helped := s.hurried, s.helped
		if waiting && !s.running {
			continue
		}
		if !hurried && !helped { // whoever is running commands starts a runner for any that it leaves
			s.serving = false
			return
		}
		s.hurried, s.helped = false, false
		s.mu.Unlock()
		switch {
		case hurried && !waiting:
			spin.Until(func() bool { return s.submitted.Load() != seen })
		default:
			s.timer.Reset(dozeTime)
			select {
			case <-s.wake:
			case <-s.timer.C:
			}
		}
		s.mu.Lock()
	}
}

// Submitted returns the number of the last command.
func (s *Stream) Submitted() uint64 { return s.submitted.Load() }

// Done returns the number of the last command that has ended.
func (s *Stream) Done() uint64 { return s.done.Load() }
