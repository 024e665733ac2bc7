// Package exec loads the compiler's binaries and runs their kernels, with
// work-groups spread over the cores. It knows nothing of Level Zero.
package exec

/*
#cgo CFLAGS: -Wall -Werror
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "guard.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/lines"
	"github.com/zeoffload/zeoffload/internal/support/memfile"
	"github.com/zeoffload/zeoffload/internal/support/staticlink"
)

// Library is a loaded binary, with globals of its own.
type Library struct {
	Kernels []Kernel
	Globals []unsafe.Pointer

	structors map[uintptr]string
	checks    *check.Module // or nil
	hasLines  bool
	handle    unsafe.Pointer
	binary    []byte
	file      *os.File // for a debugger that attaches later; or nil
}

// Kernel is an entry point of a Library.
type Kernel struct {
	// LocalSize is the work-group memory that its variables take, and
	// FrameSize what each strand keeps across barriers.
	LocalSize, FrameSize uint64

	library *Library
	code    C.zecpu_kernel
}

var catchFaults = sync.OnceFunc(func() { C.zecpu_catch_faults() })

// Load maps a binary, which must not change afterwards. Each call makes a new anonymous
// file, as the dynamic loader would share one copy between two loads of a path.
func Load(binary []byte) (_ *Library, err error) {
	catchFaults()
	if staticlink.IsStatic() {
		binary, err = weakenLibraryCalls(binary)
		if err != nil {
			return nil, err
		}
	}
	file, err := memfile.New(binary)
	if err != nil {
		return nil, err
	}
	l := &Library{binary: binary, hasLines: lines.Present(binary), file: file}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	if l.hasLines {
		prepareTraces()
	}
	path, err := newPath(file)
	if err != nil {
		return nil, err
	}
	if err := l.open(path); err != nil {
		return nil, err
	}
	if staticlink.IsStatic() {
		if err := l.Bind(binary, libraryFunction); err != nil {
			return nil, err
		}
	}
	if !isSpare(file) {
		l.file = nil
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
	return l, nil
}

var loads atomic.Uint64

// newPath returns a path for an open file that no earlier load has had, though one may
// have had the descriptor's number. It counts the loads in binary, with "./" and "/" for digits.
func newPath(file *os.File) (string, error) {
	// A debugger would take "self" to mean itself.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return "", fmt.Errorf("the CPU device needs /proc to be mounted: %w", err)
	}
	count := strings.NewReplacer("1", "./", "0", "/").Replace(strconv.FormatUint(loads.Add(1), 2))
	return fmt.Sprintf("/proc/%s/fd/%s%d", self, count, file.Fd()), nil
}

// isSpare reports whether the program can do without a file's descriptor.
// Descriptors are given out lowest first, so a low one means that few are in use.
func isSpare(file *os.File) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(file.Fd()) < limit.Cur/4
}

func (l *Library) open(path string) (err error) {
	cPath, cName := C.CString(path), C.CString(abi.Library)
	defer C.free(unsafe.Pointer(cPath))
	defer C.free(unsafe.Pointer(cName))
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()
	l.handle = C.dlopen(cPath, C.RTLD_NOW|C.RTLD_LOCAL)
	if l.handle == nil {
		return fmt.Errorf("dlopen: %s", C.GoString(C.dlerror()))
	}
	table := (*C.zecpu_library)(C.dlsym(l.handle, cName))
	if table == nil || table.abi_version != C.ZECPU_ABI_VERSION {
		return fmt.Errorf("the binary has no %s of version %d", abi.Library, C.ZECPU_ABI_VERSION)
	}
	// These are copies, as strict mode may hide the tables.
	for _, k := range unsafe.Slice(table.kernels, table.kernel_count) {
		l.Kernels = append(l.Kernels, Kernel{uint64(table.local_size), uint64(k.frame_size), l, k})
	}
	l.Globals, l.structors = slices.Clone(unsafe.Slice(table.globals, table.global_count)), map[uintptr]string{}
	for s := table.structors; s.function != nil; s = (*C.zecpu_structor)(unsafe.Add(unsafe.Pointer(s), C.sizeof_zecpu_structor)) {
		l.structors[uintptr(unsafe.Pointer(s.function))] = C.GoString(s.name)
	}
	if table.checks != nil {
		addresses := make([]uint64, len(l.Globals))
		for i, p := range l.Globals {
			addresses[i] = uint64(uintptr(p))
		}
		l.checks, err = check.Load([]byte(C.GoString(table.checks)), addresses)
	}
	return err
}

// Close unmaps the binary. None of its kernels may be running. It waits for the dynamic
// loader's lock, so the caller must hold none that a library's constructor could need.
func (l *Library) Close() error {
	if l.checks != nil {
		l.checks.Close()
	}
	if l.handle != nil && C.dlclose(l.handle) != 0 {
		return errors.New("dlclose failed")
	}
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
