package conformance

import (
	"maps"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// fenced is memory for a kernel of which only the pages that a model has touched can be accessed. It is
// wide enough for any 32-bit index. So a vectorized access that strays past its last element faults.
type fenced struct {
	all     []byte
	written map[int64]byte // what the model has stored, by offset from the origin
	touched map[int64]bool
	origin  int64 // in all
}

const fencedSize = 1 << 37

func newFenced(t *testing.T) *fenced {
	t.Helper()
	all, err := unix.Mmap(-1, 0, fencedSize, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, unix.Munmap(all)) })
	return &fenced{all: all, written: map[int64]byte{}, touched: map[int64]bool{}}
}

// at returns what the model has at an offset. A byte that it hasn't written is a hash of its offset.
func (f *fenced) at(offset int64) byte {
	if value, ok := f.written[offset]; ok {
		return value
	}
	return initialByte(offset)
}

func initialByte(offset int64) byte { return byte(uint64(offset) * 0x9e3779b97f4a7c15 >> 56) }

func (f *fenced) load(offset int64, size int) (value uint64) {
	for i := range int64(size) {
		f.touched[offset+i] = true
		value |= uint64(f.at(offset+i)) << (8 * i)
	}
	return value
}

func (f *fenced) store(offset int64, size int, value uint64) {
	for i := range int64(size) {
		f.touched[offset+i] = true
		f.written[offset+i] = byte(value >> (8 * i))
	}
}

// expect runs a launch on the memory as it was before the model ran, and returns an offset at which the two then
// differ. The lowest byte that was touched starts a page, or else the highest ends one. The model then starts afresh.
func (f *fenced) expect(t *testing.T, atStart bool, launch func(origin uint64)) (offset int64, differs bool) {
	t.Helper()
	page := int64(os.Getpagesize())
	offsets := slices.Sorted(maps.Keys(f.touched))
	f.origin = fencedSize / 2
	if len(offsets) > 0 && atStart {
		f.origin -= offsets[0] % page
	} else if len(offsets) > 0 {
		f.origin -= (offsets[len(offsets)-1] + 1) % page
	}
	for i, at := range offsets {
		offsets[i] = (f.origin + at) &^ (page - 1)
	}
	pages := slices.Compact(offsets)
	for _, start := range pages {
		testenv.Check(t, unix.Mprotect(f.all[start:start+page], unix.PROT_READ|unix.PROT_WRITE))
		for i := start; i < start+page; i++ {
			f.all[i] = initialByte(i - f.origin)
		}
	}
	launch(uint64(uintptr(unsafe.Pointer(&f.all[f.origin]))))
	for at, want := range f.written {
		if f.all[f.origin+at] != want {
			offset, differs = at, true
		}
		f.all[f.origin+at] = initialByte(at)
	}
	for _, start := range pages {
		for i := start; i < start+page; i++ {
			if f.all[i] != initialByte(i-f.origin) {
				offset, differs = i-f.origin, true
			}
		}
		testenv.Check(t, unix.Mprotect(f.all[start:start+page], unix.PROT_NONE))
	}
	f.forget()
	return offset, differs
}

func (f *fenced) forget() {
	clear(f.written)
	clear(f.touched)
}
