package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// createUnshared creates or empties a file, and locks it until it is closed. MPI ranks all get
// the same path. So if another process has the lock on a.json, this one writes a.PID.json.
func createUnshared(path string) (*os.File, error) {
	file, err := createLocked(path)
	if !errors.Is(err, unix.EWOULDBLOCK) {
		return file, err
	}
	extension := filepath.Ext(path)
	return createLocked(fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), os.Getpid(), extension))
}

func createLocked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := lockAndEmpty(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func lockAndEmpty(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	// Any other failure means that the file system has no locks, which is no reason to refuse it.
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return file.Truncate(0)
}
