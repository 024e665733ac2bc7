package cl

/*
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unsafe"
)

// Program is built code.
type Program struct {
	Log     string // of the build
	context *Context
	handle  unsafe.Pointer
}

// Build builds SPIR-V with OpenCL's build options. An error holds the build log.
func (c *Context) Build(spirv []byte, options string) (*Program, error) {
	var status C.int32_t
	var handle unsafe.Pointer
	if c.table.CreateProgramWithILKHR != nil && c.device.HasExtension("cl_khr_il_program") { // which is all that OpenCL 2.0 has
		handle = C.zoclCreateProgramWithILKHR(c.table, c.handle, pointer(spirv), C.size_t(len(spirv)), &status)
	} else {
		handle = C.zoclCreateProgramWithIL(c.table, c.handle, pointer(spirv), C.size_t(len(spirv)), &status)
	}
	if status != 0 {
		return nil, check("clCreateProgramWithIL", status)
	}
	return c.build(handle, options)
}

// BuildSource is Build for OpenCL C.
func (c *Context) BuildSource(source, options string) (*Program, error) {
	text := C.CString(source)
	defer C.free(unsafe.Pointer(text))
	var status C.int32_t
	handle := C.zoclCreateProgramWithSource(c.table, c.handle, 1, &text, nil, &status)
	if status != 0 {
		return nil, check("clCreateProgramWithSource", status)
	}
	return c.build(handle, options)
}

// remarks matches what Intel's compiler says of its progress and of its optimiser, which would bury an error.
var remarks = regexp.MustCompile(`(?m)^(remark: .*|(Compilation|Linking|Device build) (started|done)|Options used by backend compiler:.*)\n`)

func (c *Context) build(handle unsafe.Pointer, options string) (*Program, error) {
	const buildLog = 0x1183
	p := &Program{context: c, handle: handle}
	var status C.int32_t
	compiling(func() { status = C.zoclBuildProgram(c.table, handle, 0, nil, cString(options), nil, nil) })
	p.Log = text(func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
		return C.zoclGetProgramBuildInfo(c.table, handle, c.device.handle, buildLog, n, out, size)
	})
	p.Log = remarks.ReplaceAllString(p.Log, "")
	if err := check("clBuildProgram", status); err != nil {
		return nil, errors.Join(fmt.Errorf("%w%s", err, strings.TrimRight("\n"+p.Log, "\n")), p.Release())
	}
	return p, nil
}

// Release frees the program once its kernels are released.
func (p *Program) Release() error {
	return check("clReleaseProgram", C.zoclReleaseProgram(p.context.table, p.handle))
}

// Kernel is a kernel and the arguments that were last set on it.
type Kernel struct {
	table          *C.zocl_table
	device, handle unsafe.Pointer
}

// NewKernel looks up a kernel.
func (p *Program) NewKernel(name string) (*Kernel, error) {
	var status C.int32_t
	handle := C.zoclCreateKernel(p.context.table, p.handle, cString(name), &status)
	if status != 0 {
		return nil, check("clCreateKernel", status)
	}
	return &Kernel{p.context.table, p.context.device.handle, handle}, nil
}

// Release frees the kernel.
func (k *Kernel) Release() error {
	return check("clReleaseKernel", C.zoclReleaseKernel(k.table, k.handle))
}

// KernelProperty is what clGetKernelWorkGroupInfo can be asked for.
type KernelProperty uint32

// The properties of a kernel.
const (
	KernelWorkGroupSize     KernelProperty = 0x11B0
	KernelLocalMemSize      KernelProperty = 0x11B2
	KernelPreferredMultiple KernelProperty = 0x11B3
	KernelPrivateMemSize    KernelProperty = 0x11B4
)

// Number returns a property, or zero if the runtime doesn't know it.
func (k *Kernel) Number(p KernelProperty) uint64 {
	return number(func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
		return C.zoclGetKernelWorkGroupInfo(k.table, k.handle, k.device, C.uint32_t(p), n, out, size)
	})
}

// SubgroupSize returns the size of the sub-groups in a group of so many work-items along x.
// The device must have sub-groups, and OpenCL 2.1 or later.
func (k *Kernel) SubgroupSize(items uint64) uint64 {
	const maxSubgroupSizeForRange = 0x2033
	return number(func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
		return C.zoclGetKernelSubGroupInfo(k.table, k.handle, k.device, maxSubgroupSizeForRange, 8, unsafe.Pointer(&items), n, out, size)
	})
}

// SetValue sets an argument to some bytes.
func (k *Kernel) SetValue(index int, value []byte) error {
	return check("clSetKernelArg", C.zoclSetKernelArg(k.table, k.handle, C.uint32_t(index), C.size_t(len(value)), pointer(value)))
}

// SetLocal sets an argument to size bytes of work-group memory.
func (k *Kernel) SetLocal(index int, size uint64) error {
	return check("clSetKernelArg", C.zoclSetKernelArg(k.table, k.handle, C.uint32_t(index), C.size_t(size), nil))
}
