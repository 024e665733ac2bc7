package cl

// #include "stacks.h"
import "C"

import "golang.org/x/sys/unix"

// workerStack is the size of the stacks of a runtime's threads. PoCL keeps the private memory of a whole work-group on
// one of them, and ends the process if that doesn't fit. A group has up to 4096 work-items, and each recursion in a
// kernel takes 64 KiB for each. Only the pages that are touched take memory.
const workerStack = 1 << 30

// withLargeStacks makes a call in which a runtime may start its threads. It needs signalLock.
// Under a limit on address space it changes nothing, as a thread might then fail to start.
func withLargeStacks(call func()) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur != unix.RLIM_INFINITY {
		call()
		return
	}
	size := uint64(workerStack)
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil { // Linux refuses one mapping that is larger than its memory
		size = min(size, system.Totalram*uint64(system.Unit)/2)
	}
	before := C.zocl_set_default_stack(C.size_t(size))
	call()
	if before != 0 {
		C.zocl_set_default_stack(before)
	}
}
