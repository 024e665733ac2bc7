package core

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/internal/driver/stream"
	"github.com/zeoffload/zeoffload/internal/support/spin"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// signal is the state of an event or a fence: a flag that a command sets, and that others wait for.
type signal struct {
	timed   bool         // it records when its command began and ended
	isSet   *atomic.Bool // ownFlag, or that of its slot
	ownFlag atomic.Bool
	fault   atomic.Pointer[fault] // stored before isSet
	clock   sharedClock           // likewise; see clocks.go
	waiters atomic.Int32

	// If processes share it, it has a slot, and keeps that mapped; see ipc_event.go.
	slot  *eventSlot
	slots *eventSlots

	mu         sync.Mutex
	changed    sync.Cond
	start, end uint64
	// The stream and the number of the command that is to set it, so that a waiter can have that command run.
	source *stream.Stream
	number uint64
}

func (s *signal) init(timed bool) {
	s.timed = timed
	s.isSet = &s.ownFlag
	s.changed.L = &s.mu
}

// expect records which command is to set the signal.
func (s *signal) expect(source *stream.Stream, number uint64) {
	s.mu.Lock()
	s.source = source
	s.number = number
	s.mu.Unlock()
	// Its waiters began before there was a command to ask for, or may be in another process.
	if s.waiters.Load() > 0 || s.slot != nil {
		source.Hurry(number)
	}
}

// set is for a command that began at start. f is the fault that the signal carries, or nil.
func (s *signal) set(start uint64, f *fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timed {
		s.start = start
		s.end = clock()
	}
	if f != nil {
		s.fault.Store(f)
	}
	if s.slot != nil {
		s.slot.record(s.start, s.end, f)
	}
	s.isSet.Store(true)
	s.changed.Broadcast()
}

func (s *signal) clear() {
	s.isSet.Store(false)
	if s.fault.Load() != nil { // a load is cheaper than a store
		s.fault.Store(nil)
	}
	if s.slot != nil {
		s.slot.reasonLength.Store(0)
	}
}

// carried returns the fault of a signal that is set, or nil.
func (s *signal) carried() *fault {
	if s.slot != nil {
		return s.slot.carried(s.fault.Load())
	}
	return s.fault.Load()
}

// sleep waits for done, which becomes true when the signal is set or its waiters are woken.
func (s *signal) sleep(timeout time.Duration, done func() bool) bool {
	if s.slot != nil {
		return s.poll(timeout, done)
	}
	return spin.Wait(&s.changed, timeout, done)
}

// wakeWaiters has each waiter look again at why it waits.
func (s *signal) wakeWaiters() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

// wait is the host's. It reports whether the signal was set in time.
func (s *signal) wait(timeout time.Duration) bool {
	if s.isSet.Load() {
		return true
	}
	s.waiters.Add(1)
	defer s.waiters.Add(-1)
	s.requestProgress(timeout)
	return spin.Punctually(timeout, func(part time.Duration) bool { return s.sleep(part, s.isSet.Load) })
}

// requestProgress has the command that sets the signal run. A waiter
// with no timeout runs it on its own thread, which saves two wake-ups.
func (s *signal) requestProgress(timeout time.Duration) {
	s.mu.Lock()
	source, number := s.source, s.number
	s.mu.Unlock()
	switch {
	case source == nil:
	case timeout == spin.Forever:
		source.Help(number, s.isSet)
	default:
		source.Hurry(number)
	}
}

func (s *signal) timestamps() spec.KernelTimestampResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	span := spec.KernelTimestampData{KernelStart: s.start, KernelEnd: s.end}
	if s.slot != nil {
		span = spec.KernelTimestampData{KernelStart: s.slot.start.Load(), KernelEnd: s.slot.end.Load()}
	}
	return spec.KernelTimestampResult{Global: span, Context: span}
}
