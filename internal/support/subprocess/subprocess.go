// Package subprocess runs a tool, such as the C compiler, without disturbing the host program that zeoffload is
// loaded into.
//
// With package os/exec, the tool would be the host program's child. The program would get its SIGCHLD, could
// take its exit status with wait, or could discard that status by ignoring SIGCHLD. And if the program were
// killed, the tool's temporary files would stay. So a supervisor process runs the tool instead; see
// supervisor.c.
//
//	cmd := subprocess.New("/usr/bin/gcc", "-c")
//	cmd.Args = append(cmd.Args, cmd.Input("a.c", source), "-o", cmd.Output("a.o"))
//	object, log, err := cmd.Run()
package subprocess

/*
#cgo CFLAGS: -Wall -Werror
#include <stdlib.h>
#include "supervisor.h"
*/
import "C"

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/memfile"
)

// Command is one run of a tool, in a temporary folder that exists only while it runs.
type Command struct {
	Args  []string // the first is the tool's path
	Stdin []byte
	// HidesFolder makes a compiler record the current folder as /proc/self/cwd, so that its output is the same
	// from any folder.
	HidesFolder bool

	folder string
	inputs []input
	output string
}

type input struct {
	path string
	data []byte
}

// New returns a command for the program at a path.
func New(path string, args ...string) *Command {
	folder := filepath.Join(os.TempDir(), "zeoffload-"+rand.Text())
	return &Command{Args: append([]string{path}, args...), folder: folder}
}

// Input adds a file for the tool to read, and returns the path that it will have.
func (c *Command) Input(name string, data []byte) string {
	path := filepath.Join(c.folder, name)
	c.inputs = append(c.inputs, input{path, data})
	return path
}

// Output names the one file that the tool must write, and returns the path that it will have.
func (c *Command) Output(name string) string {
	c.output = filepath.Join(c.folder, name)
	return c.output
}

// Run runs the tool. It returns the contents of the output file, if there is one, and everything that the tool
// printed.
func (c *Command) Run() (output, log []byte, err error) {
	// The thread that starts the supervisor is suspended until the supervisor ends. So do it on one of Go's own
	// threads. The caller's thread may belong to the host program, and have signals to handle.
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, log, err = c.run()
	}()
	<-done
	return output, log, err
}

func (c *Command) run() (output, log []byte, err error) {
	contents := [][]byte{c.Stdin, nil, nil}
	var paths []string
	for _, in := range c.inputs {
		contents = append(contents, in.data)
		paths = append(paths, in.path)
	}
	var files []*os.File
	var descriptors []C.int
	for _, data := range contents {
		file, err := memfile.New(data)
		if err != nil {
			return nil, nil, err
		}
		defer file.Close()
		files = append(files, file)
		descriptors = append(descriptors, C.int(file.Fd()))
	}

	lists := [][]*C.char{cList(c.Args), cList(c.environment()), cList(paths), cList([]string{c.folder, c.output})}
	defer func() {
		for _, text := range slices.Concat(lists...) {
			C.free(unsafe.Pointer(text))
		}
	}()
	outcome := C.zecpu_supervise(&lists[0][0], &lists[1][0], &lists[2][0], lists[3][0], lists[3][1], &descriptors[0])

	log, logErr := memfile.Read(files[C.ZECPU_LOG])
	output, outputErr := memfile.Read(files[C.ZECPU_OUTPUT])
	return output, log, errors.Join(errorOf(outcome), logErr, outputErr)
}

// environment returns the tool's environment. It leaves out LD_PRELOAD, which is meant for the host program: a
// preloaded sanitizer would report the tool's leaks, and make it fail.
func (c *Command) environment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "LD_PRELOAD=") || strings.HasPrefix(setting, "TMPDIR=")
	})
	if c.HidesFolder {
		kept = slices.DeleteFunc(kept, func(setting string) bool { return strings.HasPrefix(setting, "PWD=") })
		kept = append(kept, "PWD=/proc/self/cwd")
	}
	return append(kept, "TMPDIR="+c.folder)
}

// cList returns a NULL-terminated list of C strings, which the caller must free.
func cList(texts []string) []*C.char {
	list := make([]*C.char, len(texts)+1)
	for i, text := range texts {
		list[i] = C.CString(text)
	}
	return list
}

func errorOf(outcome C.zecpu_outcome) error {
	status := syscall.WaitStatus(outcome.status)
	switch {
	case outcome.failed_step != nil && outcome.error == 0:
		return errors.New(C.GoString(outcome.failed_step))
	case outcome.failed_step != nil:
		return fmt.Errorf("%s: %w", C.GoString(outcome.failed_step), syscall.Errno(outcome.error))
	case status.Signaled():
		return fmt.Errorf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", status.ExitStatus())
	}
	return nil
}
