package clpeer

// #include "calls.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// Program is a built SPIR-V module.
type Program struct {
	Log string // of the build
	releaser
	device *Device
	handle unsafe.Pointer
}

// Build builds SPIR-V with OpenCL's build options. An error has the build log.
func (d *Device) Build(spirv []byte, options string) (*Program, error) {
	var status C.int32_t
	handle := C.oclCreateProgramWithIL(d.context, pointer(spirv), C.size_t(len(spirv)), &status)
	if status != 0 {
		return nil, check("clCreateProgramWithIL", status)
	}
	return d.build(handle, options)
}

// BuildSource is Build for OpenCL C.
func (d *Device) BuildSource(source, options string) (*Program, error) {
	var status C.int32_t
	handle := C.ocl_program(d.context, cString(source), &status)
	if status != 0 {
		return nil, check("clCreateProgramWithSource", status)
	}
	return d.build(handle, options)
}

func (d *Device) build(handle unsafe.Pointer, options string) (*Program, error) {
	p := &Program{device: d, handle: handle}
	p.releaser = d.own("clReleaseProgram", func() C.int32_t { return C.oclReleaseProgram(handle) })
	err := check("clBuildProgram", C.oclBuildProgram(handle, 0, nil, cString(options), nil, nil))
	p.Log = text(func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
		return C.oclGetProgramBuildInfo(handle, d.device, programBuildLog, n, out, size)
	})
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, p.Log)
	}
	return p, nil
}

// Kernel is a kernel and the arguments last set on it.
type Kernel struct {
	releaser
	device *Device
	handle unsafe.Pointer
}

// Kernel looks up a kernel.
func (p *Program) Kernel(name string) (*Kernel, error) {
	var status C.int32_t
	handle := C.oclCreateKernel(p.handle, cString(name), &status)
	if status != 0 {
		return nil, fmt.Errorf("kernel %q: %w", name, check("clCreateKernel", status))
	}
	return &Kernel{p.device.own("clReleaseKernel", func() C.int32_t { return C.oclReleaseKernel(handle) }), p.device, handle}, nil
}

// Arg is an argument of a kernel.
type Arg struct {
	size  int
	value []byte // nil for work-group memory
}

// Value passes the bytes of a number, or of an array or a structure of numbers.
func Value[T any](v T) Arg { return Raw(unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v))) }

// Raw passes a value as its bytes.
func Raw(value []byte) Arg { return Arg{len(value), value} }

// Pointer passes a buffer.
func Pointer(b *Buffer) Arg { return Value(uintptr(b.handle)) }

// Local passes size bytes of work-group memory.
func Local(size int) Arg { return Arg{size: size} }

// SetArgs sets the arguments of the launches that follow.
func (k *Kernel) SetArgs(args ...Arg) error {
	for i, a := range args {
		if err := check("clSetKernelArg", C.oclSetKernelArg(k.handle, C.uint32_t(i), C.size_t(a.size), pointer(a.value))); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return nil
}

// Launch enqueues the kernel over global work-items, in one to three
// dimensions. local is the size of a group, or nil for the peer's choice.
func (k *Kernel) Launch(global, local []int) error {
	if len(global) < 1 || len(global) > 3 || local != nil && len(local) != len(global) {
		return fmt.Errorf("launch: %d global and %d local dimensions", len(global), len(local))
	}
	r := C.ocl_range{dims: C.uint32_t(len(global))}
	for i, n := range global {
		r.global[i] = C.size_t(n)
	}
	for i, n := range local {
		r.local[i] = C.size_t(n)
	}
	return check("clEnqueueNDRangeKernel", C.ocl_launch(k.device.queue, k.handle, r))
}
