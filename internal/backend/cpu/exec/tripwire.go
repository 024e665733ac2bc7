package exec

/*
#include "tripwire.h"
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/support/memfile"
)

// Tripwires implements check.Tripwires. A process can use only one.
type Tripwires struct {
	wires  []C.zecpu_tripwire
	pinner runtime.Pinner
}

// Arm protects the pages.
func (t *Tripwires) Arm(wires []check.Tripwire) {
	catchFaults()
	t.wires = make([]C.zecpu_tripwire, len(wires))
	for i, w := range wires {
		t.wires[i] = C.zecpu_tripwire{start: C.uintptr_t(w.Start), size: C.uintptr_t(w.Size), protection: unix.PROT_NONE}
		if w.AllowsReads {
			t.wires[i].protection = unix.PROT_READ
		}
	}
	t.pinner.Pin(&t.wires[0])
	C.zecpu_arm(&t.wires[0], C.uint32_t(len(wires)))
}

// Disarm ends the protection, and returns the first access to each wire that has had one.
func (t *Tripwires) Disarm() (trips []check.Trip) {
	C.zecpu_disarm()
	t.pinner.Unpin()
	for i, w := range t.wires {
		if w.address != 0 {
			trips = append(trips, check.Trip{Wire: i, Address: uint64(w.address), PC: uintptr(w.pc)})
		}
	}
	return trips
}

// Locate returns the line of an instruction in Go code, or its file and offset in other code, or "".
func (t *Tripwires) Locate(pc uintptr) string {
	if f := runtime.FuncForPC(pc); f != nil {
		file, line := f.FileLine(pc)
		return fmt.Sprintf("%s:%d", file, line)
	}
	var text [unix.PathMax]C.char
	C.zecpu_locate(C.uintptr_t(pc), &text[0], C.uint64_t(len(text)))
	return C.GoString(&text[0])
}

// MoveToFile makes an empty file the memory behind whole pages. It loses no write that a kernel or the host makes meanwhile.
func MoveToFile(pages []byte, file *os.File) error {
	if err := memfile.CheckSize(len(pages)); err != nil {
		return err
	}
	catchFaults()
	errno := C.zecpu_move_to_file((*C.char)(unsafe.Pointer(&pages[0])), C.uint64_t(len(pages)), C.int(file.Fd()))
	runtime.KeepAlive(file)
	if errno != 0 {
		return unix.Errno(errno)
	}
	return nil
}
