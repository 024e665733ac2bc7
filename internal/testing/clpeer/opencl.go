// Package clpeer drives other CPU runtimes, as peers in benchmarks and as
// oracles in tests. The product never uses it. Nothing here is safe for
// concurrent use.
package clpeer

/*
#cgo CFLAGS: -Wall -Werror
#cgo LDFLAGS: -ldl
#include "calls.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// The peers, by their names in scripts/tool.
const (
	Intel = "intel-opencl"
	PoCL  = "pocl"
	// Oclgrind is Debian's package instead. It takes no SPIR-V.
	Oclgrind = "oclgrind"
)

// ErrNotInstalled says that scripts/tool has not installed the peer.
var ErrNotInstalled = errors.New("not installed")

// OpenCL's constants.
const (
	deviceTypeCPU   = 1 << 1
	deviceName      = 0x102B
	memReadWrite    = 1 << 0
	programBuildLog = 0x1183
)

// Device is a peer's CPU device, with one in-order queue.
type Device struct {
	Name                   string // of the processor, as the peer gives it
	device, context, queue unsafe.Pointer
	releases               []releaser
}

// Open opens a peer. Several can be open in one process.
func Open(tool string) (_ *Device, err error) {
	d := &Device{}
	defer func() {
		if err != nil {
			err = fmt.Errorf("open %s: %w", tool, errors.Join(err, d.Close()))
		}
	}()
	platform, err := openPlatform(tool)
	if err != nil {
		return nil, err
	}
	var device unsafe.Pointer
	if err := check("clGetDeviceIDs", C.oclGetDeviceIDs(platform, deviceTypeCPU, 1, &device, nil)); err != nil {
		return nil, err
	}
	d.device = device
	d.Name = text(func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
		return C.oclGetDeviceInfo(device, deviceName, n, out, size)
	})
	var status C.int32_t
	if d.context = C.ocl_context(device, &status); status != 0 {
		return nil, check("clCreateContext", status)
	}
	d.own("clReleaseContext", func() C.int32_t { return C.oclReleaseContext(d.context) })
	if d.queue = C.oclCreateCommandQueue(d.context, device, 0, &status); status != 0 {
		return nil, check("clCreateCommandQueue", status)
	}
	d.own("clReleaseCommandQueue", func() C.int32_t { return C.oclReleaseCommandQueue(d.queue) })
	return d, nil
}

// OpenForTest opens a peer until the test ends. Its absence is testenv.Missing.
func OpenForTest(t testing.TB, tool string) *Device {
	t.Helper()
	d, err := Open(tool)
	if errors.Is(err, ErrNotInstalled) {
		testenv.Missing(t, err.Error())
	}
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, d.Close()) })
	return d
}

func libraryOf(tool string) ([]byte, error) {
	if tool == Oclgrind {
		return []byte("/usr/lib/oclgrind/liboclgrind-rt-icd.so"), nil
	}
	files, _ := filepath.Glob(testenv.ToolPath(tool, "etc/OpenCL/vendors/*.icd")) // a bad pattern matches nothing
	if len(files) == 0 {
		return nil, fmt.Errorf("%w; run scripts/tool %s", ErrNotInstalled, tool)
	}
	return os.ReadFile(files[0])
}

func openPlatform(tool string) (platform unsafe.Pointer, err error) {
	library, err := libraryOf(tool)
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread() // dlerror is per thread
	defer runtime.UnlockOSThread()
	if message := C.ocl_platform(cString(strings.TrimSpace(string(library))), &platform); message != nil {
		return nil, errors.New(C.GoString(message))
	}
	return platform, nil
}

type releaser func() error

// Release frees the object before its device closes.
func (r releaser) Release() error { return r() }

// own returns a function that releases an object once, and leaves it to Close too.
func (d *Device) own(call string, release func() C.int32_t) releaser {
	done := false
	once := func() error {
		if done {
			return nil
		}
		done = true
		return check(call, release())
	}
	d.releases = append(d.releases, once)
	return once
}

// Finish waits for the launches so far.
func (d *Device) Finish() error { return check("clFinish", C.oclFinish(d.queue)) }

// Close releases the device, and whatever was made on it and is not yet released.
func (d *Device) Close() (err error) {
	for _, release := range slices.Backward(d.releases) {
		err = errors.Join(err, release())
	}
	return err
}

// Buffer is device memory.
type Buffer struct {
	releaser
	device *Device
	handle unsafe.Pointer
}

// NewBuffer allocates size bytes, whose contents are undefined.
func (d *Device) NewBuffer(size int) (*Buffer, error) {
	var status C.int32_t
	handle := C.oclCreateBuffer(d.context, memReadWrite, C.size_t(size), nil, &status)
	if status != 0 {
		return nil, check("clCreateBuffer", status)
	}
	return &Buffer{d.own("clReleaseMemObject", func() C.int32_t { return C.oclReleaseMemObject(handle) }), d, handle}, nil
}

// Upload returns a new buffer that holds data.
func (d *Device) Upload(data []byte) (*Buffer, error) {
	b, err := d.NewBuffer(len(data))
	if err != nil {
		return nil, err
	}
	return b, b.Write(data)
}

// Write copies data to the start of the buffer, after the launches so far, and waits.
func (b *Buffer) Write(data []byte) error {
	return check("clEnqueueWriteBuffer", C.oclEnqueueWriteBuffer(b.device.queue, b.handle, 1, 0, C.size_t(len(data)), pointer(data), 0, nil, nil))
}

// Read fills data from the start of the buffer, after the launches so far, and waits.
func (b *Buffer) Read(data []byte) error {
	return check("clEnqueueReadBuffer", C.oclEnqueueReadBuffer(b.device.queue, b.handle, 1, 0, C.size_t(len(data)), pointer(data), 0, nil, nil))
}

func check(call string, status C.int32_t) error {
	if status != 0 {
		return fmt.Errorf("%s: OpenCL error %d", call, status)
	}
	return nil
}

func pointer(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

func cString(s string) *C.char { return (*C.char)(pointer(append([]byte(s), 0))) }

// text makes a query for a string, which is empty if the peer doesn't answer.
func text(query func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t) string {
	var size C.size_t
	if query(0, nil, &size) != 0 || size == 0 {
		return ""
	}
	data := make([]byte, size)
	query(size, pointer(data), nil)
	return strings.Trim(string(data), "\x00 \n")
}
