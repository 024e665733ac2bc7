package full

import (
	"os"

	"github.com/zeoffload/zeoffload/backend"
)

// Mapper is for a Context whose device can use the pages of a file as its memory. The core builds virtual memory and
// IPC on that: physical memory is a file, and so is an allocation once it is shared with another process.
//
// Sizes and offsets are multiples of the host's page size, except where a method says otherwise.
type Mapper interface {
	// Reserve returns a range of addresses that have no memory yet. It starts at hint if that suits the device.
	Reserve(hint uintptr, size int) (Reservation, error)
	// Export moves an allocation into an empty file, without changing its address or its contents, even if it is in use.
	// It returns the allocation's offset in the file.
	Export(memory backend.Memory, file *os.File) (offset int, _ error)
	// Import makes an allocation of any part of a file. The file may be closed afterwards.
	Import(kind backend.MemoryKind, file *os.File, offset, size int) (backend.Memory, error)
}

// Reservation is a range of virtual memory. Its methods take offsets into it, and Free unmaps all that is left.
type Reservation interface {
	backend.Memory
	// Map puts a part of a file there, with no access. The file may be closed afterwards.
	Map(offset, size int, file *os.File, fileOffset int) error
	Unmap(offset, size int) error
	// Protect takes mapped pages, and a protection of mprotect.
	Protect(offset, size, protection int) error
}
