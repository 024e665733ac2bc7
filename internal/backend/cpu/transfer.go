package cpu

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
)

func bytesAt(p unsafe.Pointer, size int) []byte { return unsafe.Slice((*byte)(p), size) }

// survives runs work on the caller's addresses, and reports whether they were valid.
func survives(work func()) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			if _, fault := r.(runtime.Error); !fault {
				panic(r)
			}
		}
	}()
	work()
	return true
}

// copyBytes reports whether both ranges were valid. One core can't saturate
// the memory bus, so a large copy is shared out.
func copyBytes(dst, src []byte) bool {
	const leastShare, mostShares = 4 << 20, 8
	shares := min(len(dst)/leastShare, mostShares, exec.Workers())
	if distance := uintptr(unsafe.Pointer(&dst[0])) - uintptr(unsafe.Pointer(&src[0])); shares < 2 || min(distance, -distance) < uintptr(len(dst)) {
		return survives(func() { copy(dst, src) })
	}
	var group sync.WaitGroup
	var failed atomic.Bool
	share := func(i int) {
		from, to := len(dst)*i/shares, len(dst)*(i+1)/shares
		if !survives(func() { copy(dst[from:to], src[from:to]) }) {
			failed.Store(true)
		}
	}
	for i := 1; i < shares; i++ {
		group.Go(func() { share(i) })
	}
	share(0)
	group.Wait()
	return !failed.Load()
}

// repeat fills dst with a pattern.
func repeat(dst, pattern []byte) {
	const cached = 16 << 10 // a source that stays in the first-level cache
	seed := copy(dst, pattern)
	for filled := seed; filled < len(dst); {
		if filled += copy(dst[filled:], dst[:seed]); seed < cached {
			seed = filled
		}
	}
}
