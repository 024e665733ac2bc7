package cl

// #include "calls.h"
import "C"

import (
	"errors"
	"unsafe"
)

// Queue is an in-order command queue.
type Queue struct {
	table  *C.zocl_table
	handle unsafe.Pointer
}

// NewQueue makes a queue.
func (c *Context) NewQueue() (*Queue, error) {
	var status C.int32_t
	handle := C.zoclCreateCommandQueue(c.table, c.handle, c.device.handle, 0, &status)
	if status != 0 {
		return nil, check("clCreateCommandQueue", status)
	}
	return &Queue{c.table, handle}, nil
}

// Release ends the queue.
func (q *Queue) Release() error {
	return check("clReleaseCommandQueue", C.zoclReleaseCommandQueue(q.table, q.handle))
}

// Finish waits for the commands so far.
func (q *Queue) Finish() error { return check("clFinish", C.zoclFinish(q.table, q.handle)) }

// Range is the work-items of a launch, in its first Dimensions. If Local is zero, the runtime chooses the size of a group.
type Range struct {
	Dimensions            int
	Offset, Global, Local [3]uint64
}

func (q *Queue) enqueue(k *Kernel, r *Range, withEvent C.int) C.zocl_launched {
	items := C.zocl_range{dims: C.uint32_t(r.Dimensions)}
	for d := range r.Dimensions {
		items.offset[d] = C.size_t(r.Offset[d])
		items.global[d] = C.size_t(r.Global[d])
		items.local[d] = C.size_t(r.Local[d])
	}
	return C.zocl_launch(q.table, q.handle, k.handle, items, withEvent)
}

// Enqueue adds a launch of a kernel, with the arguments that it has now.
func (q *Queue) Enqueue(k *Kernel, r *Range) error {
	return check("clEnqueueNDRangeKernel", q.enqueue(k, r, 0).status)
}

// Event is a launch that is under way.
type Event struct {
	table  *C.zocl_table
	handle unsafe.Pointer
}

// Start is Enqueue for a launch whose outcome matters, which Finish doesn't tell. The caller must wait for the event.
func (q *Queue) Start(k *Kernel, r *Range) (Event, error) {
	launched := q.enqueue(k, r, 1)
	return Event{q.table, launched.event}, check("clEnqueueNDRangeKernel", launched.status)
}

// Wait returns when the launch has ended, and releases the event.
func (e Event) Wait() error {
	handle := e.handle
	waitErr := check("clWaitForEvents", C.zoclWaitForEvents(e.table, 1, &handle))
	return errors.Join(waitErr, check("clReleaseEvent", C.zoclReleaseEvent(e.table, handle)))
}
