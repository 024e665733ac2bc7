package hostmem

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// span is a range of addresses.
type span struct{ start, end uintptr }

func (s span) size() uintptr { return s.end - s.start }

// area is the range of addresses in which blocks are placed. It is the middle half of the widest hole in the
// address space, which on x86-64 is terabytes from anything else. Linux and memory allocators fill a hole from
// its ends, so they stay away from it.
//
// The area is not reserved, as that would count against the host's RLIMIT_AS.
type area struct {
	span
	mu   sync.Mutex
	next uintptr // cycles through the area, so that a freed address stays unmapped for a long time
}

var (
	chosen   atomic.Pointer[area]
	choosing sync.Mutex
)

// deviceArea returns the area, and chooses it on first use. It doesn't cache a failure, as the limit that
// caused it may be raised later.
func deviceArea() (*area, error) {
	if a := chosen.Load(); a != nil {
		return a, nil
	}
	choosing.Lock()
	defer choosing.Unlock()
	if a := chosen.Load(); a != nil {
		return a, nil
	}
	a, err := chooseArea()
	chosen.Store(a)
	return a, err
}

func chooseArea() (*area, error) {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return nil, fmt.Errorf("the CPU device needs /proc to be mounted: %w", err)
	}
	page := uintptr(os.Getpagesize())
	// Under an emulator such as valgrind, some holes can't be used, so try each in turn.
	for _, hole := range holesIn(string(maps)) {
		margin := hole.size() / 4 &^ (page - 1)
		a := &area{span: span{hole.start + margin, hole.end - margin}, next: hole.start + margin}
		probe, err := mapAt(a.start, page, unix.PROT_NONE)
		if err != nil {
			return nil, err
		}
		if probe != nil {
			return a, unix.MunmapPtr(probe, page)
		}
	}
	return nil, errors.New("the address space has no room for the device's memory")
}

// holesIn returns the ranges between a process's mappings, the widest first.
func holesIn(maps string) (holes []span) {
	const userLimit = 1 << 48 // on x86-64, the list also has the kernel's vsyscall page
	var end uintptr
	for line := range strings.Lines(maps) {
		var mapping span
		if _, err := fmt.Sscanf(line, "%x-%x", &mapping.start, &mapping.end); err != nil || mapping.end > userLimit {
			continue
		}
		if mapping.start > end {
			holes = append(holes, span{end, mapping.start})
		}
		end = max(end, mapping.end)
	}
	slices.SortFunc(holes, func(a, b span) int { return cmp.Compare(b.size(), a.size()) })
	return holes
}

// mapAt maps memory at an address. It returns nil, and no error, if the range is already in use.
func mapAt(address, length uintptr, protection int) (unsafe.Pointer, error) {
	hint := *(*unsafe.Pointer)(unsafe.Pointer(&address))
	p, err := unix.MmapPtr(-1, 0, hint, length, protection, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	switch {
	case err != nil:
		return nil, err
	case p != hint:
		return nil, unix.MunmapPtr(p, length)
	}
	return p, nil
}

// place maps pages at a multiple of boundary, and leaves gap bytes free before them.
func (a *area) place(length, boundary, gap uintptr, protection int) ([]byte, error) {
	const tries = 1024 // with the step below, this many tries cover the area once
	if gap+boundary+length > a.size() {
		return nil, unix.ENOMEM
	}
	for range tries {
		p, err := mapAt(a.advance(length, boundary, gap), length, protection)
		if err != nil {
			return nil, err
		}
		if p != nil {
			return unsafe.Slice((*byte)(p), length), nil
		}
		a.advance(a.size()/tries, 1, 0) // skip the blocks that are still live from an earlier cycle
	}
	return nil, unix.ENOMEM
}

// advance claims the next range of addresses, and returns its start.
func (a *area) advance(length, boundary, gap uintptr) uintptr {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.next+gap+boundary+length > a.end {
		a.next = a.start
	}
	start := (a.next + gap + boundary - 1) &^ (boundary - 1)
	a.next = start + length
	return start
}

// Holds reports whether an address is in the area where blocks are placed.
func Holds(address uintptr) bool {
	a := chosen.Load()
	return a != nil && address-a.start <= a.size()
}
