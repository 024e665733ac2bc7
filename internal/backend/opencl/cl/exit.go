package cl

// #include "exit.h"
import "C"

import "errors"

// A runtime is C++, and its static objects are destroyed by exit handlers. Those run in the reverse order of
// their registration, so they run before any that a C program registered earlier, such as the destructors
// of its own globals. A call from one of those would crash in the runtime. So a handler of ours runs
// before the runtime's, and notes that the end has come. A Go program runs no exit handlers.

var errEnded = errors.New("the process is exiting, and the OpenCL runtime has shut down")

// CheckAlive returns an error once exit has come to the runtimes' handlers. No other call may be made from then on.
func CheckAlive() error {
	if C.zocl_has_ended() != 0 {
		return errEnded
	}
	return nil
}

// WatchExit must follow work in which a runtime may have made static objects, as it does when it first compiles or
// launches. This package calls it after the runtime has started, and after each build.
func WatchExit() { C.zocl_watch_exit() }
