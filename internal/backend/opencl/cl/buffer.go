package cl

// #include "calls.h"
import "C"

import "unsafe"

// Buffer is OpenCL's classic memory object, which has no address.
// The back end has no use for it, but a runtime that is timed as a peer gets what its own users would give it.
type Buffer struct {
	table  *C.zocl_table
	handle unsafe.Pointer
}

// NewBuffer allocates size bytes, whose contents are undefined.
func (c *Context) NewBuffer(size int) (*Buffer, error) {
	var status C.int32_t
	handle := C.zoclCreateBuffer(c.table, c.handle, memReadWrite, C.size_t(size), nil, &status)
	if status != 0 {
		return nil, check("clCreateBuffer", status)
	}
	return &Buffer{c.table, handle}, nil
}

// Release frees the buffer.
func (b *Buffer) Release() error {
	return check("clReleaseMemObject", C.zoclReleaseMemObject(b.table, b.handle))
}

// SetBuffer sets an argument to a buffer.
func (k *Kernel) SetBuffer(index int, b *Buffer) error {
	handle := b.handle
	return k.SetValue(index, unsafe.Slice((*byte)(unsafe.Pointer(&handle)), unsafe.Sizeof(handle)))
}

// Write copies data to the start of a buffer, and waits.
func (q *Queue) Write(b *Buffer, data []byte) error {
	return check("clEnqueueWriteBuffer", C.zoclEnqueueWriteBuffer(q.table, q.handle, b.handle, blocking, 0, C.size_t(len(data)), pointer(data), 0, nil, nil))
}

// Read fills data from the start of a buffer, and waits.
func (q *Queue) Read(b *Buffer, data []byte) error {
	return check("clEnqueueReadBuffer", C.zoclEnqueueReadBuffer(q.table, q.handle, b.handle, blocking, 0, C.size_t(len(data)), pointer(data), 0, nil, nil))
}
