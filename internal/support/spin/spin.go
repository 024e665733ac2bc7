// Package spin waits for a condition by polling briefly before it sleeps. Waking a sleeping thread takes longer
// than a short kernel runs, so polling for about that long gives much lower latency at little cost.
package spin

import (
	"math"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// pollTime is how long to poll.
const pollTime = 100 * time.Microsecond

// Spinning is useless on one core, as the thread that would end the wait can't run meanwhile.
var useful = min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) > 1

// Until polls done for a short time, and reports whether it became true.
func Until(done func() bool) bool {
	if ok := done(); ok || !useful {
		return ok
	}
	for start := time.Now(); time.Since(start) < pollTime; {
		if done() {
			return true
		}
	}
	return false
}

// Forever is the timeout of a wait that has none.
const Forever = time.Duration(math.MaxInt64)

// Wait polls done as Until does, and then sleeps on changed for the rest of the timeout. It reports whether
// done became true. Whoever makes done true must hold the lock of changed while doing so, and then broadcast.
func Wait(changed *sync.Cond, timeout time.Duration, done func() bool) bool {
	if ok := done(); ok || timeout == 0 {
		return ok
	}
	start := time.Now()
	if Until(done) {
		return true
	}
	changed.L.Lock()
	defer changed.L.Unlock()
	if timeout != Forever {
		timer := time.AfterFunc(timeout, func() {
			changed.L.Lock()
			defer changed.L.Unlock()
			changed.Broadcast()
		})
		defer timer.Stop()
	}
	for !done() && time.Since(start) < timeout {
		changed.Wait()
	}
	return done()
}

// Punctually makes a wait end at its timeout, where Go's timers would end it a millisecond or two later.
// It leaves the last part of the time to the operating system's timer, and then polls.
func Punctually(timeout time.Duration, wait func(time.Duration) bool) bool {
	const lateness = 2 * time.Millisecond
	if timeout == 0 || timeout == Forever {
		return wait(timeout)
	}
	start := time.Now()
	done := func() bool { return wait(0) }
	if timeout > lateness && wait(timeout-lateness) {
		return true
	}
	for !done() {
		passed := time.Since(start)
		switch left := timeout - passed; {
		case left <= 0:
			return false
		case left > 2*pollTime && (passed > pollTime || !useful):
			nap := unix.NsecToTimespec(int64(pollTime / 2))
			_ = unix.Nanosleep(&nap, nil) // a signal only cuts it short
		}
	}
	return true
}
