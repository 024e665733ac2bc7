package harness

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// capture redirects file descriptor 1 to a file in memory. Drivers print kernels'
// output straight to that descriptor, where it would corrupt a JSON result.
type capture struct {
	file     *os.File
	original *os.File // the real standard output
	taken    int64    // the bytes of file that take has returned
}

func startCapture() (_ *capture, err error) {
	c := &capture{}
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
	if err == nil {
		c.file = os.NewFile(uintptr(fd), "output")
		fd, err = unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err == nil {
		c.original = os.NewFile(uintptr(fd), os.Stdout.Name())
		err = unix.Dup3(int(c.file.Fd()), unix.Stdout, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("capture the device's output: %w", err)
	}
	return c, nil
}

// take returns what was written since the last call.
func (c *capture) take() (string, error) {
	flushC()
	info, err := c.file.Stat()
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.NewSectionReader(c.file, c.taken, info.Size()-c.taken))
	c.taken += int64(len(data))
	return string(data), err
}

// stop restores standard output.
func (c *capture) stop() error {
	return errors.Join(unix.Dup3(int(c.original.Fd()), unix.Stdout, 0), c.original.Close(), c.file.Close())
}
