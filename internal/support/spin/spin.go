// Package spin waits without sleeping, for as long as waking up would take.
package spin

import (
	"math"
	"runtime"
	"sync"
	"time"
)

const patience = 100 * time.Microsecond

// On one core, whoever could end the wait can't run while we spin.
var useful = min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) > 1

// Until polls done for a moment, and reports whether it came true.
func Until(done func() bool) bool {
	if ok := done(); ok || !useful {
		return ok
	}
	for start := time.Now(); time.Since(start) < patience; {
		if done() {
			return true
		}
	}
	return false
}

// Forever is the timeout of a wait that has none.
const Forever = time.Duration(math.MaxInt64)

// Wait is Until, and then sleep for the rest of the timeout. Whoever makes done
// true must do so with the lock of changed held, and broadcast.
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
		defer time.AfterFunc(timeout, func() {
			changed.L.Lock()
			defer changed.L.Unlock()
			changed.Broadcast()
		}).Stop()
	}
	for !done() && time.Since(start) < timeout {
		changed.Wait()
	}
	return done()
}
