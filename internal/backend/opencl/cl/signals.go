package cl

// #include "signals.h"
import "C"

import (
	"runtime"
	"sync"
)

// A runtime that is built on LLVM takes over a dozen signals when it starts, and replaces the
// thread's signal stack. Its handlers are one-shot, and don't pass a fault on with its address.
// They would end the process at a nil dereference in Go, at a fault that the CPU device is to
// catch, and at a signal that the program handles itself. So they are taken out again.

// signalLock keeps one call from saving, and later putting back, the handlers that another is about to take out.
var signalLock sync.Mutex

// starting makes a call in which a runtime may start. It undoes the runtime's changes to signals.
// Signals are blocked meanwhile, so that the threads which the runtime starts never take the program's.
func starting(call func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signalLock.Lock()
	defer signalLock.Unlock()
	saved := C.zocl_save_signals(1)
	withLargeStacks(call)
	WatchExit()
	if saved != nil {
		C.zocl_restore_signals(saved)
	}
}

// compiling is starting for a build, since a runtime may load its compiler as late as that. A build
// can be long, so signals stay unblocked, and other builds don't wait for it.
func compiling(call func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signalLock.Lock()
	saved := C.zocl_save_signals(0)
	signalLock.Unlock()
	call()
	WatchExit()
	if saved != nil {
		C.zocl_restore_signals(saved)
	}
}
