package cl

// #include "calls.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"
)

// The back end has no images or samplers. These are for the tests that compare the CPU device's with a peer's.

// ImageDesc has the numbers of OpenCL's header. A size that the type lacks is zero.
type ImageDesc struct {
	Type, Order, DataType        uint32
	Width, Height, Depth, Layers uint64
	Buffer                       *Buffer // that holds the texels of a buffer image
}

// NewImage creates an image, which is a memory object as a Buffer is. It holds a copy of texels, unless that is nil.
func (c *Context) NewImage(d ImageDesc, writable bool, texels []byte) (*Buffer, error) {
	const readOnly, copyHostMemory = 1 << 2, 1 << 5
	flags := C.uint64_t(readOnly)
	if writable {
		flags = memReadWrite
	}
	if texels != nil {
		flags |= copyHostMemory
	}
	format := [2]uint32{d.Order, d.DataType}
	desc := [9]uint64{uint64(d.Type), d.Width, d.Height, d.Depth, d.Layers} // a cl_image_desc
	if d.Buffer != nil {
		desc[8] = uint64(uintptr(d.Buffer.handle))
	}
	var status C.int32_t
	handle := C.zoclCreateImage(c.table, c.handle, flags, unsafe.Pointer(&format), unsafe.Pointer(&desc), pointer(texels), &status)
	const formatNotSupported, invalidFormat = -10, -39
	if status == formatNotSupported || status == invalidFormat {
		return nil, fmt.Errorf("clCreateImage: the format is %w", errors.ErrUnsupported)
	}
	if status != 0 {
		return nil, check("clCreateImage", status)
	}
	return &Buffer{c.table, handle}, nil
}

// ReadImage fills data with all the texels of an image of some size, and waits.
func (q *Queue) ReadImage(image *Buffer, size [3]int, data []byte) error {
	var origin [3]C.size_t
	region := [3]C.size_t{C.size_t(size[0]), C.size_t(size[1]), C.size_t(size[2])}
	return check("clEnqueueReadImage", C.zoclEnqueueReadImage(q.table, q.handle, image.handle, blocking, &origin[0], &region[0], 0, 0, pointer(data), 0, nil, nil))
}

// Sampler is a cl_sampler.
type Sampler struct {
	table  *C.zocl_table
	handle unsafe.Pointer
}

// NewSampler takes the numbers of OpenCL's header.
func (c *Context) NewSampler(normalized, addressing, filter uint32) (*Sampler, error) {
	var status C.int32_t
	handle := C.zoclCreateSampler(c.table, c.handle, C.uint32_t(normalized), C.uint32_t(addressing), C.uint32_t(filter), &status)
	if status != 0 {
		return nil, check("clCreateSampler", status)
	}
	return &Sampler{c.table, handle}, nil
}

// Release frees the sampler.
func (s *Sampler) Release() error {
	return check("clReleaseSampler", C.zoclReleaseSampler(s.table, s.handle))
}

// SetSampler sets an argument to a sampler.
func (k *Kernel) SetSampler(index int, s *Sampler) error {
	handle := s.handle
	return k.SetValue(index, unsafe.Slice((*byte)(unsafe.Pointer(&handle)), unsafe.Sizeof(handle)))
}
