package harness

// #cgo CFLAGS: -Wall -Werror
// #include "exec_signals.h"
import "C"

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// signalRelay takes the signals that this process gets, and keeps them for a program.
type signalRelay struct {
	caught *os.File // the reading end of a pipe
	relay  int      // the handler's end
}

func catchSignals() (*signalRelay, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, err
	}
	C.zeo_exec_catch_signals(C.int(ends[1]))
	return &signalRelay{os.NewFile(uintptr(ends[0]), "signals"), ends[1]}, nil
}

// passTo sends each signal to a process, until the relay is released.
func (r *signalRelay) passTo(p *os.Process) {
	for number := make([]byte, 1); ; {
		if _, err := r.caught.Read(number); err != nil {
			return
		}
		_ = p.Signal(syscall.Signal(number[0])) // it may have ended
	}
}

func (r *signalRelay) release() {
	C.zeo_exec_release_signals()
	_ = unix.Close(r.relay) // nothing is lost with a pipe
	_ = r.caught.Close()
}

// dieBy ends this process as its program ended, so that a shell or a test runner can tell a crash from an exit.
func dieBy(signal syscall.Signal) { C.zeo_exec_die_by(C.int(signal)) }
