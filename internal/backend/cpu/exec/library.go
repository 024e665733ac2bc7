// Package exec loads the binaries that the CPU compiler builds, and runs their kernels. It spreads a launch's
// work-groups over the cores, and supplies what kernels need at run time: stacks, a heap, printf, locks and
// checks. A fault in a kernel ends only its launch. The package knows nothing of Level Zero.
//
//	library, err := exec.Load(binary)
//	var launch exec.Launch
//	launch.Start(&library.Kernels[0])
//	launch.Groups, launch.GroupSize = [3]uint32{64, 1, 1}, [3]uint32{256, 1, 1}
//	err = launch.Run()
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
	file      *os.File // kept open for a debugger that attaches later; or nil
}

// Kernel is an entry point of a Library.
type Kernel struct {
	// LocalSize is the work-group memory that the kernel's variables take. FrameSize is the memory in which each
	// SIMD batch keeps the values that are live across a barrier.
	LocalSize, FrameSize uint64

	library *Library
	code    C.zecpu_kernel
}

var catchFaults = sync.OnceFunc(func() { C.zecpu_catch_faults() })

// Load maps a binary, which must not change afterwards. Each call writes it to a new anonymous file, because
// the dynamic loader would share one copy, and so one set of globals, between two loads of the same path.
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
	if !hasSpareDescriptors(file) {
		l.file = nil
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
	return l, nil
}

var loads atomic.Uint64

// newPath returns a path to an open file that differs from the path of every earlier load. The descriptor's
// number alone is not enough, as numbers are reused. So the path also spells the count of loads in binary, with
// "./" for 1 and "/" for 0. Those components don't change which file the path refers to.
func newPath(file *os.File) (string, error) {
	// Use the process id, as a debugger would resolve "self" to its own process.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return "", fmt.Errorf("the CPU device needs /proc to be mounted: %w", err)
	}
	count := strings.NewReplacer("1", "./", "0", "/").Replace(strconv.FormatUint(loads.Add(1), 2))
	return fmt.Sprintf("/proc/%s/fd/%s%d", self, count, file.Fd()), nil
}

// hasSpareDescriptors reports whether the process has descriptors to spare, so that the file can stay open. Descriptors are
// allocated lowest first, so a low number means that few are in use.
func hasSpareDescriptors(file *os.File) bool {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return false
	}
	return uint64(file.Fd()) < limit.Cur/4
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
	// Copy the tables, as strict mode may make the binary's memory inaccessible.
	for _, k := range unsafe.Slice(table.kernels, table.kernel_count) {
		l.Kernels = append(l.Kernels, Kernel{uint64(table.local_size), uint64(k.frame_size), l, k})
	}
	l.Globals = slices.Clone(unsafe.Slice(table.globals, table.global_count))
	l.structors = map[uintptr]string{}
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

// Close unmaps the binary. None of its kernels may be running. Close takes the dynamic loader's lock, so the
// caller must not hold a lock that a shared library's constructor could need.
func (l *Library) Close() error {
	var err error
	if l.checks != nil {
		err = l.checks.Close()
	}
	if l.handle != nil {
		status := C.dlclose(l.handle)
		if status != 0 {
			return errors.Join(err, errors.New("dlclose failed"))
		}
	}
	if l.file == nil {
		return err
	}
	return errors.Join(err, l.file.Close())
}
