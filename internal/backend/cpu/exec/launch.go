package exec

/*
#include <stdlib.h>
#include "guard.h"
#include "locks.h"
*/
import "C"

import (
	"cmp"
	"fmt"
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Launch is one run of a kernel. Run allocates nothing when a Launch is reused.
type Launch struct {
	Kernel                          *Kernel
	Groups, GroupSize, GlobalOffset [3]uint32
	Args                            []byte
	LocalSize                       uint64 // the work-group memory for variables and arguments together
	// Queue orders a checked launch with those of other queues. With none, the launch is taken to follow only closed queues.
	Queue *check.Queue

	checks    launchChecks
	localArgs []check.LocalArg
	output    cgo.Handle // of an Output, or zero
	shares    []share
	traces    []C.zecpu_trace // one for each share, or none
	joined    int             // how many workers have joined; guarded by the pool's lock
	helping   atomic.Int32    // how many of those are still running groups
	failure   atomic.Pointer[error]

	mu      sync.Mutex // guards shares and running against Abort
	running bool
}

// share is the range of groups that one worker starts with. The ranges are the same on every launch, so a
// kernel that is launched again finds its data in the same core's cache. A worker that finishes its share
// steals groups from the others.
type share struct {
	taken             atomic.Uint64 // how many of its groups workers have taken; it may overshoot
	start, size, step uint64
	control           C.zecpu_control
	_                 [64]byte // pads to a pair of cache lines, to avoid false sharing
	// work is private to the share's worker. It is on the heap, so its address can be passed to C as an integer,
	// which avoids cgo's pointer checks.
	work C.zecpu_work
	_    [128 - C.sizeof_zecpu_work%128]byte
}

// Run runs the launch. It returns when every group is done, or after the first fault.
func (l *Launch) Run() error {
	total := uint64(l.Groups[0]) * uint64(l.Groups[1]) * uint64(l.Groups[2])
	if total == 0 {
		return nil
	}
	n := min(total, uint64(Workers()))
	checked := l.Kernel.library.checks != nil
	if checked {
		if err := l.beginChecks(n, total); err != nil {
			return err
		}
	}
	l.begin(n, total)
	if n == 1 {
		l.shares[0].step = total
		l.work(0)
	} else {
		workers.run(l)
	}
	err := l.end()
	if checked {
		race := l.endChecks()
		return cmp.Or(err, race)
	}
	return err
}

// begin divides the groups among n workers.
func (l *Launch) begin(n, total uint64) {
	const stepsPerShare = 16
	l.mu.Lock()
	if uint64(cap(l.shares)) < n {
		l.shares = make([]share, n)
	}
	l.shares = l.shares[:n]
	for i, start := uint64(0), uint64(0); i < n; i++ {
		s := &l.shares[i]
		s.taken = atomic.Uint64{}
		s.start = start
		s.size = (total - start) / (n - i)
		s.step = (s.size + stepsPerShare - 1) / stepsPerShare
		s.control = C.zecpu_control{output: C.uintptr_t(l.output)}
		start += s.size
	}
	l.resetTraces()
	l.running = true
	l.mu.Unlock()
}

// end returns the launch's failure, if it has one.
func (l *Launch) end() error {
	l.mu.Lock()
	l.running = false
	l.mu.Unlock()
	if failure := l.failure.Load(); failure != nil {
		l.failure.Store(nil)
		err := l.located(*failure)
		if name := l.structor(); name != "" {
			return fmt.Errorf("in %s: %w", name, err)
		}
		return err
	}
	return nil
}

// Abort stops the Run that is in progress, even if its kernel would never return, and makes it return reason.
// It reports whether a Run was in progress. It may be called at any time.
func (l *Launch) Abort(reason error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.running {
		return false
	}
	l.failure.CompareAndSwap(nil, &reason)
	for i := range l.shares {
		for C.zecpu_interrupt(&l.shares[i].control) != 0 {
			time.Sleep(100 * time.Microsecond)
		}
	}
	return true
}

// Lanes returns how many neighbouring work-items the kernel runs at a time.
func (k *Kernel) Lanes() uint32 { return uint32(k.code.lanes) }

// SubgroupSize returns the size of the kernel's sub-groups, but for the last of a group.
func (k *Kernel) SubgroupSize() uint32 { return uint32(k.code.subgroup_size) }

// version returns the code that suits this launch, and the number of work-items in each of its SIMD batches.
// That is 1 if the ids are too large for the vectorized code.
func (l *Launch) version() (code *C.zecpu_kernel, lanes uint32) {
	hasLargeIDs := false
	for d := range 3 {
		hasLargeIDs = hasLargeIDs || uint64(l.Groups[d])*uint64(l.GroupSize[d])+uint64(l.GlobalOffset[d]) > abi.MaxWideID
	}
	code = &l.Kernel.code
	if code.fallback != 0 {
		spansRows := l.GroupSize[0]%uint32(code.lanes) != 0 && l.GroupSize[1]*l.GroupSize[2] > 1
		if spansRows || hasLargeIDs {
			code = &l.Kernel.library.Kernels[code.fallback].code
		}
	}
	if hasLargeIDs && !bool(code.takes_any_id) {
		return code, 1
	}
	return code, uint32(code.lanes)
}

// HasNarrowRows reports whether each batch could take several of a group's rows, if the kernel were built for this shape.
func (l *Launch) HasNarrowRows() bool {
	code := &l.Kernel.code
	row := l.GroupSize[0]
	if code.transposed {
		row = l.GroupSize[1]
	}
	return bool(code.reshapable) && row < uint32(code.lanes) && uint32(code.lanes)%row == 0 && row < l.GroupSize[0]*l.GroupSize[1]*l.GroupSize[2]
}

// structor returns the name of the constructor or destructor that the launch has reached, or "".
func (l *Launch) structor() string {
	return l.Kernel.library.structors[uintptr(l.shares[0].control.structor)]
}

// Start resets l for a new launch of k, with no work-group memory for arguments yet.
func (l *Launch) Start(k *Kernel) {
	l.Kernel = k
	l.LocalSize = k.LocalSize
	l.localArgs = l.localArgs[:0]
}

// CopyFrom gives l the same kernel, grid and arguments as another launch.
func (l *Launch) CopyFrom(from *Launch) {
	l.Kernel = from.Kernel
	l.LocalSize = from.LocalSize
	l.Groups = from.Groups
	l.GroupSize = from.GroupSize
	l.GlobalOffset = from.GlobalOffset
	l.Args = append(l.Args[:0], from.Args...)
	l.localArgs = append(l.localArgs[:0], from.localArgs...)
}

// PlaceLocal reserves work-group memory for an argument, and returns its offset.
func (l *Launch) PlaceLocal(index int, size uint64) uint64 {
	offset := spirv.AlignUp(l.LocalSize, abi.Align)
	l.LocalSize = offset + size
	if l.Kernel.library.checks != nil {
		l.localArgs = append(l.localArgs, check.LocalArg{Index: index, Offset: offset, Size: size})
		l.LocalSize += abi.Align // a red zone
	}
	return offset
}

func asNumber(p unsafe.Pointer) C.uintptr_t { return C.uintptr_t(uintptr(p)) }

// work is one worker's loop. It runs the groups of share number own, and then steals from the other shares
// until no group is left.
func (l *Launch) work(own int) {
	localSize := spirv.AlignUp(l.LocalSize, abi.Align)
	code, lanes := l.version()
	axes := [3]int{0, 1, 2}
	if code.transposed {
		axes = [3]int{1, 0, 2}
	}
	var framesSize uint64
	if code.frame_size > 0 { // a flat group has no more batches than this
		batches := (l.GroupSize[axes[0]] + lanes - 1) / lanes * l.GroupSize[axes[1]] * l.GroupSize[2]
		framesSize = uint64(code.frame_size) * uint64(batches)
	}
	work := &l.shares[own].work
	*work = C.zecpu_work{}
	work.kernel = *code
	work.lanes = C.uint32_t(lanes)
	work.local_size = C.uint64_t(l.LocalSize)
	work.frames_size = C.uint64_t(framesSize)
	work.cache_lines = C.uint64_t(cacheLines())
	work.trace = l.traceOf(own)
	for d, axis := range axes {
		work.group_count[d] = C.uint32_t(l.Groups[axis])
		work.group_size[d] = C.uint32_t(l.GroupSize[axis])
		work.global_offset[d] = C.uint32_t(l.GlobalOffset[axis])
	}
	if size := localSize + framesSize; size > 0 {
		block, err := takeScratch(size + 2*abi.Margin)
		if err != nil {
			l.Abort(fmt.Errorf("no room for %d bytes of work-group memory: %w", size, err))
			return
		}
		defer giveBackScratch(block)
		work.local = (*C.char)(unsafe.Add(block.Pointer(), abi.Margin))
		work.frames = (*C.char)(unsafe.Add(block.Pointer(), abi.Margin+localSize))
	}
	if l.Kernel.library.checks != nil {
		var err error
		work.checker, err = l.newChecker(own, work.local)
		if err != nil {
			l.Abort(err)
			return
		}
		defer l.closeChecker(work.checker)
	}
	work.args = asNumber(unsafe.Pointer(unsafe.SliceData(l.Args)))
	work.control = asNumber(unsafe.Pointer(&l.shares[own].control))
	for i := range l.shares {
		s := &l.shares[(own+i)%len(l.shares)]
		for s.taken.Load() < s.size && l.failure.Load() == nil {
			first := s.taken.Add(s.step) - s.step
			if first >= s.size {
				break
			}
			work.first, work.end = C.uint64_t(s.start+first), C.uint64_t(s.start+min(first+s.step, s.size))
			reason := C.zecpu_run(asNumber(unsafe.Pointer(work)))
			if reason != nil {
				// Stop the other workers, which may be waiting for this one.
				l.Abort(&fault{C.GoString(reason), work.trace})
				C.free(unsafe.Pointer(reason))
				// Release the locks only now, so that the others don't continue with half-updated data.
				C.zecpu_abandon_locks(l.shares[own].control.owner)
			}
		}
	}
}
