package exec

/*
#include <stdlib.h>
#include "guard.h"
#include "locks.h"
*/
import "C"

import (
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
	LocalSize                       uint64 // variables and arguments together

	localArgs []check.LocalArg
	output    cgo.Handle // of an Output, or zero
	shares    []share
	traces    []C.zecpu_trace // one for each share, or none
	joined    int             // how many workers have joined; guarded by the pool's lock
	helping   atomic.Int32    // how many of those are still at work
	failure   atomic.Pointer[error]

	mu      sync.Mutex // keeps shares and running still for Abort
	running bool
}

// share is the groups that one worker starts with. A kernel that is launched
// again so finds its data in the same core's cache. Idle workers take from the
// others' shares.
type share struct {
	next      atomic.Uint64
	end, step uint64
	control   C.zecpu_control
	_         [72]byte // to the end of a pair of cache lines
	// work is its worker's alone. On the heap it can go to C as an integer, which spares cgo's checks.
	work C.zecpu_work
	_    [128 - C.sizeof_zecpu_work%128]byte
}

// Run returns when every group is done, or with the first fault.
func (l *Launch) Run() error {
	const stepsPerShare = 16
	total := uint64(l.Groups[0]) * uint64(l.Groups[1]) * uint64(l.Groups[2])
	if total == 0 {
		return nil
	}
	n := min(total, uint64(Workers()))
	l.mu.Lock()
	if uint64(cap(l.shares)) < n {
		l.shares = make([]share, n)
	}
	l.shares = l.shares[:n]
	for i, start := uint64(0), uint64(0); i < n; i++ {
		s, size := &l.shares[i], (total-start)/(n-i)
		s.next.Store(start)
		s.control = C.zecpu_control{output: C.uintptr_t(l.output)}
		start += size
		s.end, s.step = start, (size+stepsPerShare-1)/stepsPerShare
	}
	l.resetTraces()
	l.running = true
	l.mu.Unlock()
	if n == 1 {
		l.shares[0].step = total
		l.work(0)
	} else {
		workers.run(l)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = false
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

// Abort makes the Run that is under way return reason, even from a kernel that
// never would. It reports whether there was one, and may be called at any time.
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

// lanes returns how many work-items may share a strand.
func (l *Launch) lanes() uint32 {
	for d := range 3 {
		if uint64(l.Groups[d])*uint64(l.GroupSize[d])+uint64(l.GlobalOffset[d]) > abi.MaxWideID {
			return 1
		}
	}
	return uint32(l.Kernel.code.lanes)
}

// structor names the constructor or destructor that the launch has got to, if any.
func (l *Launch) structor() string {
	return l.Kernel.library.structors[uintptr(l.shares[0].control.structor)]
}

// Start begins a new launch of k, with no work-group memory for arguments yet.
func (l *Launch) Start(k *Kernel) {
	l.Kernel, l.LocalSize, l.localArgs = k, k.LocalSize, l.localArgs[:0]
}

// CopyFrom makes l another run of a launch that is set up.
func (l *Launch) CopyFrom(from *Launch) {
	l.Kernel, l.LocalSize = from.Kernel, from.LocalSize
	l.Groups, l.GroupSize, l.GlobalOffset = from.Groups, from.GroupSize, from.GlobalOffset
	l.Args = append(l.Args[:0], from.Args...)
	l.localArgs = append(l.localArgs[:0], from.localArgs...)
}

// PlaceLocal returns the offset of an argument's work-group memory.
func (l *Launch) PlaceLocal(index int, size uint64) uint64 {
	offset := spirv.AlignUp(l.LocalSize, abi.Align)
	l.LocalSize = offset + size
	if l.Kernel.library.checks != nil {
		l.localArgs, l.LocalSize = append(l.localArgs, check.LocalArg{Index: index, Offset: offset, Size: size}), l.LocalSize+abi.Align
	}
	return offset
}

// work runs groups, from share number own onwards, until none is left.
func (l *Launch) work(own int) {
	localSize, lanes := spirv.AlignUp(l.LocalSize, abi.Align), l.lanes()
	axes := [3]int{0, 1, 2}
	if l.Kernel.code.transposed != 0 {
		axes = [3]int{1, 0, 2}
	}
	var framesSize uint64
	if l.Kernel.FrameSize > 0 {
		framesSize = l.Kernel.FrameSize * uint64((l.GroupSize[axes[0]]+lanes-1)/lanes*l.GroupSize[axes[1]]*l.GroupSize[2])
	}
	work := &l.shares[own].work
	*work = C.zecpu_work{}
	work.kernel, work.lanes = l.Kernel.code, C.uint32_t(lanes)
	work.local_size, work.frames_size = C.uint64_t(l.LocalSize), C.uint64_t(framesSize)
	work.trace = l.traceOf(own)
	for d, axis := range axes {
		work.group_count[d], work.group_size[d] = C.uint32_t(l.Groups[axis]), C.uint32_t(l.GroupSize[axis])
		work.global_offset[d] = C.uint32_t(l.GlobalOffset[axis])
	}
	if size := localSize + framesSize; size > 0 {
		block, err := takeScratch(size + 2*abi.Margin)
		if err != nil {
			l.Abort(fmt.Errorf("no room for %d bytes of work-group memory: %w", size, err))
			return
		}
		defer giveBackScratch(block)
		work.local, work.frames = (*C.char)(unsafe.Add(block.Pointer(), abi.Margin)), (*C.char)(unsafe.Add(block.Pointer(), abi.Margin+localSize))
	}
	if l.Kernel.library.checks != nil {
		var err error
		work.checker, err = l.newChecker(work.local)
		if err != nil {
			l.Abort(err)
			return
		}
		defer closeChecker(work.checker)
	}
	args := (*C.char)(unsafe.Pointer(unsafe.SliceData(l.Args)))
	for i := range l.shares {
		s := &l.shares[(own+i)%len(l.shares)]
		for s.next.Load() < s.end && l.failure.Load() == nil {
			first := s.next.Add(s.step) - s.step
			if first >= s.end {
				break
			}
			work.first, work.end = C.uint64_t(first), C.uint64_t(min(first+s.step, s.end))
			if reason := C.zecpu_run(C.uintptr_t(uintptr(unsafe.Pointer(work))), args, &l.shares[own].control); reason != nil {
				l.Abort(&fault{C.GoString(reason), work.trace}) // the others may be waiting for this one
				C.free(unsafe.Pointer(reason))
				// Only now, so that the others don't go on with what this one has left half done.
				C.zecpu_abandon_locks(l.shares[own].control.owner)
			}
		}
	}
}
