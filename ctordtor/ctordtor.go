// Package ctordtor runs the global constructors and destructors of an image that is loaded on a device. Level
// Zero doesn't run them itself. The package follows the protocol of LLVM's SPIR-V back end.
//
// The image has one function pointer for each constructor (see package elfscan), and a kernel that calls every
// pointer in a table. Run copies the pointers into such a table in order of priority, tells the image where the
// table is, and launches the kernel. It works on any device that implements Module:
//
//	ran, err := ctordtor.Run(module, elfscan.Constructor)
package ctordtor

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// The kernels that call the functions in the tables. InitKernel goes forwards, and FiniKernel backwards.
const (
	InitKernel = "spirv$device$init"
	FiniKernel = "spirv$device$fini"
)

// The kinds of failure, for errors.Is. An error from the Module stays in the chain too.
var (
	ErrInvalidBinary  = errkind.ErrInvalidBinary
	ErrOutOfResources = errkind.ErrOutOfResources
)

// Module is an image loaded on a device, with one in-order queue. Addresses
// are the device's; this package never dereferences one.
type Module interface {
	// HasKernel reports whether the module has the kernel.
	HasKernel(name string) bool
	// NativeBinary returns the driver's binary of the module.
	NativeBinary() ([]byte, error)
	// Exports returns the names of the image's exported variables, in the image's order. known is false if the
	// image doesn't record them.
	Exports() (names []string, known bool)
	// Global returns the address and the size of an exported variable.
	Global(name string) (address, size uint64, err error)

	// Alloc and Free manage the table's device memory. Each is called at most once in a Run: Alloc before any work
	// is enqueued, and Free after Wait.
	Alloc(size uint64) (address uint64, err error)
	Free(address uint64) error

	// Copy, Write and Launch enqueue work. Launch runs one work-item with no arguments. The caller doesn't change
	// data after passing it to Write.
	Copy(dst, src, size uint64) error
	Write(dst uint64, data []byte) error
	Launch(kernel string) error
	// Wait returns when the enqueued work is done.
	Wait() error
}

// Error is a failure to run the constructors or the destructors.
type Error struct {
	Kind   elfscan.Kind
	Step   string // such as "look up" or "launch"
	Symbol string // what the step was working on, or ""
	Err    error
}

func (e *Error) Error() string {
	step := e.Step
	if e.Symbol != "" {
		step += fmt.Sprintf(" %q", e.Symbol)
	}
	return fmt.Sprintf("failed to call global %vs in the image: %s: %v", e.Kind, step, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Run runs the module's constructors or its destructors, and returns them in the order in which they ran (see
// RunOrder). It waits for the device once, however many there are. Every error that it returns wraps an *Error.
func Run(m Module, kind elfscan.Kind) ([]elfscan.Symbol, error) {
	if kind == elfscan.Destructor {
		return stage{m, kind, FiniKernel, "__fini_array_start", "__fini_array_end"}.run()
	}
	return stage{m, kind, InitKernel, "__init_array_start", "__init_array_end"}.run()
}

const pointerSize = 8

// stage is one run of the constructors or of the destructors, with the names of the symbols that it uses.
type stage struct {
	m                  Module
	kind               elfscan.Kind
	kernel, start, end string
}

// fail wraps err in an *Error. It returns nil if err is nil.
func (s stage) fail(step, symbol string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{s.kind, step, symbol, err}
}

func (s stage) run() ([]elfscan.Symbol, error) {
	if !s.m.HasKernel(s.kernel) {
		return nil, nil
	}
	symbols, err := s.discover()
	if err != nil || len(symbols) == 0 {
		return nil, err
	}
	// Look everything up first, so that a bad image enqueues nothing.
	layout, err := s.locate(tableOrder(symbols))
	if err != nil {
		return nil, err
	}
	table, err := s.m.Alloc(layout.size)
	if err != nil {
		return nil, s.fail(fmt.Sprintf("allocate %d bytes of table for", layout.size), s.kernel, err)
	}
	enqueueErr := s.enqueue(layout, table)
	// Wait even after a failure, as the work that was enqueued before it may still be using the table.
	waitErr := s.fail("wait for", s.kernel, s.m.Wait())
	freeErr := s.fail("free the table of", s.kernel, s.m.Free(table))
	if err := errors.Join(enqueueErr, waitErr, freeErr); err != nil {
		return nil, err
	}
	return RunOrder(symbols), nil
}

// layout has the device addresses that the table is copied from, and those of the variables that get its
// bounds.
type layout struct {
	pieces     []piece
	size       uint64
	start, end uint64
}

// piece is a run of table entries that are also adjacent in the image, so that one copy moves them all.
type piece struct {
	first     string
	src, size uint64
}

func (s stage) locate(symbols []elfscan.Symbol) (l layout, err error) {
	for _, symbol := range symbols {
		src, err := s.pointer(symbol.Name)
		if err != nil {
			return l, err
		}
		if last := len(l.pieces) - 1; last >= 0 && l.pieces[last].src+l.pieces[last].size == src {
			l.pieces[last].size += pointerSize
		} else {
			l.pieces = append(l.pieces, piece{symbol.Name, src, pointerSize})
		}
		l.size += pointerSize
	}
	l.start, err = s.pointer(s.start)
	if err != nil {
		return l, err
	}
	l.end, err = s.pointer(s.end)
	return l, err
}

// pointer returns the address of a variable that must hold one pointer.
func (s stage) pointer(name string) (uint64, error) {
	address, size, err := s.m.Global(name)
	switch {
	case errors.Is(err, errkind.ErrNotFound):
		err = errkind.Errorf(ErrInvalidBinary, "%w", err)
	case err == nil && size != pointerSize:
		err = errkind.Errorf(ErrInvalidBinary, "it has %d bytes; expected a pointer of %d", size, pointerSize)
	}
	return address, s.fail("look up", name, err)
}

func (s stage) enqueue(l layout, table uint64) error {
	end := table
	for _, p := range l.pieces {
		if err := s.m.Copy(end, p.src, p.size); err != nil {
			return s.fail("copy", p.first, err)
		}
		end += p.size
	}
	if err := s.m.Write(l.start, binary.LittleEndian.AppendUint64(nil, table)); err != nil {
		return s.fail("set", s.start, err)
	}
	if err := s.m.Write(l.end, binary.LittleEndian.AppendUint64(nil, end)); err != nil {
		return s.fail("set", s.end, err)
	}
	return s.fail("launch", s.kernel, s.m.Launch(s.kernel))
}
