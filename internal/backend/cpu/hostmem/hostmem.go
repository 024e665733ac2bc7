// Package hostmem allocates the memory that kernels use on the CPU device. Kernels run in the host's process,
// so with an ordinary allocator an overrun could corrupt the host. Instead, each block is mapped straight from
// the operating system, far from the host's own memory, with unmapped addresses around it:
//
//	host ... terabytes ... | gap | block | gap | block | ... terabytes ... host
//
// A kernel that overruns a buffer, or uses one that was freed, then either faults or stays within the device's
// memory.
package hostmem

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxGuarded limits the number of blocks with a gap before them. Each is a separate mapping, and Linux allows a
// process 65,530 mappings. Any further blocks get no gap, so their mappings merge with their neighbours'.
const maxGuarded = 16384

var guarded atomic.Int64

// Block is zeroed memory outside Go's heap.
type Block struct {
	Bytes   []byte
	pages   []byte
	guarded bool
}

// Alloc returns size bytes at a multiple of align, a power of two.
func Alloc(size, align int) (*Block, error) {
	return newBlock(size, align, unix.PROT_READ|unix.PROT_WRITE)
}

func newBlock(size, align, protection int) (*Block, error) {
	const hugePage, leastGap, mostGap = 2 << 20, 256 << 10, 1 << 30
	a, err := deviceArea()
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	length := (size + page - 1) &^ (page - 1)
	boundary := max(align, page)
	if size >= hugePage {
		boundary = max(boundary, hugePage)
	}
	b := &Block{guarded: guarded.Load() < maxGuarded}
	gap := 0
	if b.guarded {
		gap = min(max(length, leastGap), mostGap)
	}
	b.pages, err = a.place(uintptr(length), uintptr(boundary), uintptr(gap), protection)
	if err != nil {
		return nil, err
	}
	if b.guarded {
		guarded.Add(1)
	}
	start := (length - size) &^ (align - 1) // as near the end as the alignment allows, so that an overrun faults
	b.Bytes = b.pages[start : start+size : start+size]
	if size >= hugePage {
		_ = unix.Madvise(b.pages, unix.MADV_HUGEPAGE) // only a hint, which Linux may be built without
	}
	return b, nil
}

// Pointer returns the address of the first byte.
func (b *Block) Pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b.Bytes)) }

// Pages returns the whole pages that hold the block.
func (b *Block) Pages() []byte { return b.pages }

// Free returns the memory to the operating system.
func (b *Block) Free() error {
	if b.guarded {
		guarded.Add(-1)
	}
	return unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(b.pages)), uintptr(len(b.pages)))
}
