package core

// What processes share is a file in memory, and an IPC handle says where to find it. Programs pass a handle in two ways:
//
//   - As 64 bytes. The receiver then opens the sender's descriptor through /proc.
//   - As Intel's driver once required: they send the descriptor in its first 4 bytes over a socket, and put the
//     receiver's descriptor in its place. That also works between users, and between containers.
//
// The handle has the file's inode, so a descriptor that has been closed and used again is never taken for it.

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ipcHandle is the contents of a ze_ipc_mem_handle_t or a ze_ipc_event_pool_handle_t.
type ipcHandle struct {
	descriptor int32  // in the process that has the handle, if the program has passed it on
	_          uint32 // a program may write 8 bytes
	magic      ipcMagic
	process    int32
	original   int32  // the descriptor in that process
	flags      uint32 // a backend.MemoryKind, or the pool's flags
	file       fileID
	offset     uint64
	size       uint64 // in bytes, or in events
	_          uint64
}

type ipcMagic uint32

const (
	memoryMagic ipcMagic = 0x7a6f6d31 // "zom1"
	eventsMagic ipcMagic = 0x7a6f6531 // "zoe1"
)

type fileID struct{ device, inode uint64 }

func idOf(info *unix.Stat_t) fileID { return fileID{info.Dev, info.Ino} }

// newIPCHandle fills in the fields that find a file.
func newIPCHandle(magic ipcMagic, file *os.File) (ipcHandle, error) {
	fd := int(file.Fd())
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return ipcHandle{}, fmt.Errorf("the memory's file: %w", err)
	}
	return ipcHandle{descriptor: int32(fd), magic: magic, process: int32(os.Getpid()), original: int32(fd), file: idOf(&info)}, nil
}

func (h *ipcHandle) bytes() *[64]byte { return (*[unsafe.Sizeof(*h)]byte)(unsafe.Pointer(h)) }

func readIPCHandle(data [64]byte, magic ipcMagic) (h ipcHandle, _ error) {
	*h.bytes() = data
	if h.magic != magic {
		return h, Because(errArgument, errors.New("the IPC handle is of another kind, or is not from zeoffload's driver"))
	}
	return h, nil
}

// open returns a new descriptor for the handle's file, which must have size bytes at the handle's offset.
func (h *ipcHandle) open(size uint64) (*os.File, error) {
	fd, err := h.duplicate()
	if err != nil {
		fd, err = h.reopen()
	}
	if err != nil {
		return nil, Because(errArgument, fmt.Errorf("the IPC handle's memory was freed, or its process %d is gone or out of reach: %w", h.process, err))
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	var info unix.Stat_t
	err = unix.Fstat(fd, &info)
	if length := uint64(info.Size); err != nil || idOf(&info) != h.file || size == 0 || h.offset > length || size > length-h.offset {
		return nil, Because(errArgument, errors.Join(errors.New("the IPC handle doesn't fit its memory"), err, file.Close()))
	}
	return file, nil
}

var errOtherFile = errors.New("its descriptor is of another file")

func (h *ipcHandle) duplicate() (int, error) {
	var info unix.Stat_t
	if err := unix.Fstat(int(h.descriptor), &info); err != nil || idOf(&info) != h.file {
		return -1, errOtherFile
	}
	return unix.FcntlInt(uintptr(h.descriptor), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
}

// reopen looks before it opens, as opening some other kind of file could have an effect.
func (h *ipcHandle) reopen() (int, error) {
	path := fmt.Sprintf("/proc/%d/fd/%d", h.process, h.original)
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return -1, err
	}
	if idOf(&info) != h.file {
		return -1, errOtherFile
	}
	return unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
}
