// Package memfile makes anonymous files in memory, for data that must be passed as a file: to the dynamic
// loader, or to a child process. Such a file has no name in any folder, so nothing is left behind if the
// process is killed.
package memfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// CheckSize returns an error if the process's RLIMIT_FSIZE forbids a file of that size. Trying the write
// instead would raise SIGXFSZ, which kills the host program.
func CheckSize(size int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
		return fmt.Errorf("getrlimit: %w", err)
	}
	if uint64(size) > limit.Cur {
		return fmt.Errorf("a file of %d bytes is over the limit of %d (ulimit -f): %w", size, limit.Cur, unix.EFBIG)
	}
	return nil
}

// New returns a file that holds data, positioned at its start.
func New(data []byte) (*os.File, error) {
	if err := CheckSize(len(data)); err != nil {
		return nil, err
	}
	fd, err := create()
	if err != nil {
		return nil, fmt.Errorf("memfd_create: %w", err)
	}
	file := os.NewFile(uintptr(fd), "a file in memory")
	if _, err := file.WriteAt(data, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Zeros returns a file of a size, whose pages take no memory until they are used.
func Zeros(size int) (*os.File, error) {
	if err := CheckSize(size); err != nil {
		return nil, err
	}
	file, err := New(nil)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(int64(size)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// create makes the file's descriptor. It avoids the numbers 0 to 2: the program may have closed a standard
// stream, and still write to that number.
func create() (int, error) {
	fd, err := unix.MemfdCreate("zeoffload", unix.MFD_CLOEXEC)
	if err != nil || fd > unix.Stderr {
		return fd, err
	}
	higher, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	return higher, errors.Join(err, unix.Close(fd))
}

// Read returns the whole contents of a file, whatever its current position.
func Read(file *os.File) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}
