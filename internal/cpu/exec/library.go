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
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/cpu/check"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/abi"
	"github.com/zeoffload/zeoffload/internal/cpu/lines"
)

// Library is a loaded binary, with globals of its own.
type Library struct {
	Kernels []Kernel
	Globals []unsafe.Pointer

	structors map[uintptr]string
	checks    *check.Module // or nil
	hasLines  bool
	handle    unsafe.Pointer
	file      *os.File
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

// Load maps a binary. Each call makes a new anonymous file, as the dynamic
// loader would share one copy between two loads of a path.
func Load(binary []byte) (_ *Library, err error) {
	catchFaults()
	fd, err := unix.MemfdCreate("zeoffload", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("memfd_create: %w", err)
	}
	// The file stays open: the loader knows it by its descriptor's number.
	l := &Library{file: os.NewFile(uintptr(fd), "the module's file")}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	if _, err := l.file.Write(binary); err != nil {
		return nil, err
	}
	l.hasLines = lines.Present(binary)
	if l.hasLines {
		prepareTraces()
	}
	// A debugger would take "self" to mean itself.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, fmt.Errorf("the CPU device needs /proc to be mounted: %w", err)
	}
	if err := l.open(fmt.Sprintf("/proc/%s/fd/%d", self, fd)); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Library) open(path string) (err error) {
	cPath, cName := C.CString(path), C.CString(abi.Library)
	defer C.free(unsafe.Pointer(cPath))
	defer C.free(unsafe.Pointer(cName))
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()
	if l.handle = C.dlopen(cPath, C.RTLD_NOW|C.RTLD_LOCAL); l.handle == nil {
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

// Close unmaps the binary. None of its kernels may be running.
func (l *Library) Close() error {
	if l.checks != nil {
		l.checks.Close()
	}
	if l.handle != nil && C.dlclose(l.handle) != 0 {
		return errors.New("dlclose failed") // and so the descriptor's number must stay taken
	}
	return l.file.Close()
}
