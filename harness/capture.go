package harness

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// captureStdout returns what is written to file descriptor 1 while work runs.
// Drivers print there directly, which would break a JSON result.
func captureStdout(work func() error) (text string, err error) {
	fail := func(err error) error { return fmt.Errorf("capture the device's output: %w", err) }
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
	if err != nil {
		return "", fail(err)
	}
	file := os.NewFile(uintptr(fd), "output")
	defer file.Close()
	saved, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return "", fail(err)
	}
	defer unix.Close(saved)
	if err := unix.Dup3(fd, unix.Stdout, 0); err != nil {
		return "", fail(err)
	}
	workErr := work()
	err = unix.Dup3(saved, unix.Stdout, 0)
	data, readErr := io.ReadAll(io.NewSectionReader(file, 0, 1<<62))
	if err = errors.Join(err, readErr); err != nil {
		err = fail(err)
	}
	return string(data), errors.Join(workErr, err)
}
