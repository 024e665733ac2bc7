package hostmem

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Reserve returns size bytes, in whole pages, that have no memory behind them. They start at hint if that range is
// free and in the area.
func Reserve(hint uintptr, size int) (*Block, error) {
	a, err := deviceArea()
	if err != nil {
		return nil, err
	}
	length := uintptr(size)
	if length <= a.size() && hint-a.start <= a.size()-length {
		p, err := mapAt(hint, length, unix.PROT_NONE)
		if err != nil {
			return nil, err
		}
		if p != nil {
			pages := unsafe.Slice((*byte)(p), size)
			return &Block{Bytes: pages, pages: pages}, nil
		}
	}
	return newBlock(size, 1, unix.PROT_NONE)
}

// OfFile returns a block that is a part of a file, and that shares its changes with the file's other mappings.
func OfFile(file *os.File, offset, size int) (*Block, error) {
	margin := offset % os.Getpagesize()
	b, err := newBlock(margin+size, os.Getpagesize(), unix.PROT_NONE)
	if err != nil {
		return nil, err
	}
	if err := MapFile(b.pages, file, offset-margin, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return nil, errors.Join(err, b.Free())
	}
	b.Bytes = b.Bytes[margin:]
	return b, nil
}

// MapFile replaces pages of a block with those of a file.
func MapFile(pages []byte, file *os.File, offset, protection int) error {
	return replace(pages, int(file.Fd()), offset, protection, unix.MAP_SHARED)
}

// Vacate takes the memory from pages of a block. Their addresses stay reserved.
func Vacate(pages []byte) error {
	return replace(pages, -1, 0, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
}

func replace(pages []byte, fd, offset, protection, flags int) error {
	_, err := unix.MmapPtr(fd, int64(offset), unsafe.Pointer(&pages[0]), uintptr(len(pages)), protection, flags|unix.MAP_FIXED)
	return err
}
