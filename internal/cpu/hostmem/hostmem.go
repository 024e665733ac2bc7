// Package hostmem gives out the memory that kernels work in. It comes straight
// from the operating system, with a guard page after it, so that a kernel which
// runs off the end of a buffer faults rather than overwrite the host's heap.
package hostmem

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxGuarded keeps guards, which take two mappings a block, well within Linux's
// limit of 65,530. Blocks without one merge with their neighbours.
const maxGuarded = 8192

var guarded atomic.Int64

// Block is zeroed memory outside Go's heap.
type Block struct {
	Bytes   []byte
	mapping []byte
	guarded bool
}

// Alloc returns size bytes at a multiple of align, a power of two.
func Alloc(size, align int) (*Block, error) {
	const hugePage = 2 << 20
	page := os.Getpagesize()
	end := (size + max(align-page, 0) + page - 1) &^ (page - 1)
	mapping, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	base := uintptr(unsafe.Pointer(unsafe.SliceData(mapping)))
	start := int((base+uintptr(end-size))&^uintptr(align-1) - base) // as near the guard as it may be
	b := &Block{Bytes: mapping[start : start+size : start+size], mapping: mapping}
	if size >= hugePage {
		_ = unix.Madvise(mapping[:end], unix.MADV_HUGEPAGE) // a hint, which a kernel may lack
	}
	if guarded.Load() < maxGuarded {
		if err := unix.Mprotect(mapping[end:], unix.PROT_NONE); err != nil {
			return nil, errors.Join(err, b.Free())
		}
		b.guarded = true
		guarded.Add(1)
	}
	return b, nil
}

// Pointer returns the address of the first byte.
func (b *Block) Pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b.Bytes)) }

// Pages returns the whole pages that hold the block.
func (b *Block) Pages() []byte { return b.mapping[:len(b.mapping)-os.Getpagesize()] }

// Free returns the memory to the operating system.
func (b *Block) Free() error {
	if b.guarded {
		guarded.Add(-1)
	}
	return unix.Munmap(b.mapping)
}
