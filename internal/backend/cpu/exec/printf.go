package exec

// #include "guard.h"
import "C"

import (
	"math"
	"os"
	"runtime"
	"runtime/cgo"
	"runtime/debug"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/printf"
)

// The results of printf. OpenCL's printf returns zero on success, not a length.
const (
	printed   = 0
	malformed = -1
	badString = -2 // guard.c turns this into a fault
)

// Output buffers what a launch prints, instead of writing it to standard output.
type Output interface {
	Hold(text []byte)
	// Flush prints the buffered text. It is called before the kernel writes to a stream directly.
	Flush()
}

// RunWithOutput is like Run, but sends printf's output to o.
func (l *Launch) RunWithOutput(o Output) error {
	l.output = cgo.NewHandle(o)
	err := l.Run()
	l.output.Delete()
	l.output = 0
	return err
}

//export zecpuPrintf
func zecpuPrintf(output C.uintptr_t, format *C.char, args *C.zecpu_printf_arg, count C.zecpu_u32) (status C.int) {
	// A bad string argument then panics instead of crashing the process.
	wasSet := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(wasSet)
	defer func() {
		if _, fault := recover().(runtime.Error); fault {
			status = badString
		}
	}()
	scalars := unsafe.Slice((*printf.Arg)(unsafe.Pointer(args)), count)
	text, ok := printf.Format(stringAt(unsafe.Pointer(format), math.MaxInt), scalars, stringAtAddress)
	var err error
	if output != 0 {
		cgo.Handle(output).Value().(Output).Hold(text)
	} else {
		_, err = os.Stdout.Write(text) // one write for each call, so that work-items' lines don't interleave
	}
	if err != nil || !ok {
		return malformed
	}
	return printed
}

//export zecpuWrite
func zecpuWrite(output C.uintptr_t, descriptor C.zecpu_u32, text *C.char, size C.size_t) {
	if output != 0 {
		cgo.Handle(output).Value().(Output).Flush()
	}
	stream := os.Stdout
	if descriptor == 2 {
		stream = os.Stderr
	}
	_, _ = stream.Write(unsafe.Slice((*byte)(unsafe.Pointer(text)), size)) // as on a GPU, the kernel doesn't learn of a failure
}

func stringAt(p unsafe.Pointer, limit int) string {
	var s strings.Builder
	for ; s.Len() < limit && *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
		s.WriteByte(*(*byte)(p))
	}
	return s.String()
}

func stringAtAddress(address uint64, limit int) string {
	return stringAt(*(*unsafe.Pointer)(unsafe.Pointer(&address)), limit)
}
