// Package tempdir makes temporary folders that are removed even if the process is killed.
package tempdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// New makes a folder whose name starts with prefix, and returns a function that removes it.
//
// It also starts a shell that waits to read a line from this process. If the process dies first, the pipe
// closes and the shell removes the folder.
func New(prefix string) (path string, remove func() error, err error) {
	path = filepath.Join(os.TempDir(), prefix+rand.Text())
	janitor := exec.Command("/bin/sh", "-c", `read -r removed || command -p rm -rf -- "$0"`, path)
	janitor.Stderr = os.Stderr                                // so that whoever reads our stderr to its end also waits for the cleanup
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not reach it
	pipe, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return "", nil, fmt.Errorf("start the shell that cleans up: %w", err)
	}
	dismiss := func() error {
		_, err := fmt.Fprintln(pipe)
		return errors.Join(err, janitor.Wait())
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return "", nil, errors.Join(err, dismiss())
	}
	return path, func() error { return errors.Join(os.RemoveAll(path), dismiss()) }, nil
}
