// Package spin waits without sleeping, for as long as waking up would take.
package spin

import (
	"runtime"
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
