// Package guest keeps Go's runtime from disturbing the C program that has loaded
// it. The runtime starts at the first call into a shim, and not when the library
// is loaded. Most of the work is in C, as it comes before any Go can run; guest.h
// is what the shims see.
package guest

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#cgo LDFLAGS: -ldl -lm
#include "internal.h"
*/
import "C"

import (
	"os/signal"
	"runtime/cgo"
	"syscall"

	"github.com/zeoffload/zeoffload/internal/offload/guest/entry"
)

// Package entry's assembly can refer only to those C symbols that Go does.
var _ = C.zeoffload_loaded

// zeoffloadStarted is the first call into Go, and so returns when every package is initialised.
//
//export zeoffloadStarted
func zeoffloadStarted() {
	// Package os would end the process on a write to a closed standard output. This
	// leaves the program's action as it is, since Go's table no longer lists the signal.
	signal.Ignore(syscall.SIGPIPE)
}

// zeoffloadAdoptThread makes room on the goroutine that serves the calling thread.
// A handler without SA_ONSTACK runs on whatever stack is in use, and a goroutine's
// starts at a few kilobytes. Blocking signals instead would cost two system calls
// in each call, and hold a signal back for as long as a kernel ran.
//
//export zeoffloadAdoptThread
func zeoffloadAdoptThread() { entry.ReserveStack() }

// HoldLoader is a loaderlock.Lock.
func HoldLoader(work func()) {
	handle := cgo.NewHandle(work)
	defer handle.Delete()
	C.zeoffload_hold_loader_for_go(C.uintptr_t(handle))
}

//export zeoffloadRunHandle
func zeoffloadRunHandle(handle C.uintptr_t) { cgo.Handle(handle).Value().(func())() }
