package ctordtor_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
)

// fake is a device that runs its queued work only when it is waited for. Its memory consists of 8-byte words,
// and a function pointer is the index of the function's symbol.
type fake struct {
	native  []byte
	exports []string // nil if unknown
	kernels []string
	globals map[string]uint64
	sizes   map[string]uint64 // of the globals whose size isn't 8
	failing map[string]error  // by call; "Copy 2" is the second call of Copy

	symbols []string
	memory  map[uint64]uint64
	queue   []func()
	calls   map[string]int
	table   uint64 // its size, while it is allocated
	ran     []string
}

const tableAddress = 1 << 40

// newFake lays the symbols out in the given order, and lists them backwards in its native binary.
func newFake(symbols ...string) *fake {
	backwards := slices.Clone(symbols)
	slices.Reverse(backwards)
	f := &fake{
		native: withSymbols(backwards...), exports: append([]string{"other"}, symbols...), symbols: symbols,
		kernels: []string{ctordtor.InitKernel, ctordtor.FiniKernel},
		globals: map[string]uint64{}, memory: map[uint64]uint64{}, calls: map[string]int{},
	}
	for i, name := range append(slices.Clip(symbols), "__init_array_start", "__init_array_end", "__fini_array_start", "__fini_array_end") {
		address := uint64(4096 + 8*i)
		f.globals[name] = address
		f.memory[address] = uint64(i)
	}
	return f
}

func withSymbols(names ...string) []byte { return elftest.Build(205, elftest.Symbols(names...)...) }

func (f *fake) call(name string) error {
	f.calls[name]++
	return f.failing[fmt.Sprint(name, " ", f.calls[name])]
}

func (f *fake) enqueue(name string, work func()) error {
	err := f.call(name)
	if err == nil {
		f.queue = append(f.queue, work)
	}
	return err
}

func (f *fake) HasKernel(name string) bool    { return slices.Contains(f.kernels, name) }
func (f *fake) NativeBinary() ([]byte, error) { return f.native, f.call("NativeBinary") }
func (f *fake) Exports() ([]string, bool)     { return f.exports, f.exports != nil }

func (f *fake) Global(name string) (address, size uint64, err error) {
	address, ok := f.globals[name]
	if !ok {
		return 0, 0, errkind.ErrNotFound
	}
	size, ok = f.sizes[name]
	if !ok {
		size = 8
	}
	return address, size, f.call("Global")
}

func (f *fake) Alloc(size uint64) (uint64, error) {
	if err := f.call("Alloc"); err != nil {
		return 0, err
	}
	f.table = size
	return tableAddress, nil
}

func (f *fake) Free(address uint64) error {
	if address != tableAddress || f.table == 0 || len(f.queue) > 0 {
		return errors.New("freed what is not the table, or is in use")
	}
	f.table = 0
	return f.call("Free")
}

func (f *fake) Copy(dst, src, size uint64) error {
	if dst < tableAddress || dst+size > tableAddress+f.table {
		return errors.New("copied past the table")
	}
	return f.enqueue("Copy", func() {
		for i := uint64(0); i < size; i += 8 {
			f.memory[dst+i] = f.memory[src+i]
		}
	})
}

func (f *fake) Write(dst uint64, data []byte) error {
	return f.enqueue("Write", func() { f.memory[dst] = binary.LittleEndian.Uint64(data) })
}

// Launch walks the table as LLVM's kernels do.
func (f *fake) Launch(kernel string) error {
	bound := func(name string) uint64 { return f.memory[f.globals[name]] }
	return f.enqueue("Launch", func() {
		for at := bound("__init_array_start"); kernel == ctordtor.InitKernel && at < bound("__init_array_end"); at += 8 {
			f.ran = append(f.ran, f.symbols[f.memory[at]])
		}
		for at := bound("__fini_array_end"); kernel == ctordtor.FiniKernel && at > bound("__fini_array_start"); at -= 8 {
			f.ran = append(f.ran, f.symbols[f.memory[at-8]])
		}
	})
}

func (f *fake) Wait() error {
	for _, work := range f.queue {
		work()
	}
	f.queue = nil
	return f.call("Wait")
}
