package opencl

import (
	"context"
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// queue implements backend.Queue.
type queue struct {
	device *device
	handle *cl.Queue
}

func (d *device) NewQueue() (backend.Queue, error) {
	shared, err := d.liveContext()
	if err != nil {
		return nil, err
	}
	handle, err := shared.NewQueue()
	if err != nil {
		return nil, err
	}
	return &queue{device: d, handle: handle}, nil
}

func (q *queue) Close() error {
	if cl.CheckAlive() != nil { // the runtime has let go of it already
		return nil
	}
	return q.handle.Release()
}

func (q *queue) Copy(dst, src uintptr, size int) error {
	if err := cl.CheckAlive(); err != nil {
		return err
	}
	return q.device.pointers.Copy(q.handle, dst, src, size)
}

// Launch ignores its context, as OpenCL can't stop a kernel.
func (q *queue) Launch(_ context.Context, l *backend.Launch) error {
	if err := cl.CheckAlive(); err != nil {
		return err
	}
	k := l.Kernel.(*kernel)
	var held []*allocation
	if q.device.pointers.NeedsList() {
		held = q.device.holdAll()
	}
	event, err := q.start(k, l, held)
	if err == nil {
		err = event.Wait()
		k.firstLaunch.Do(cl.WatchExit)
	}
	return errors.Join(err, releaseAll(held))
}

func (q *queue) start(k *kernel, l *backend.Launch, held []*allocation) (cl.Event, error) {
	k.argsLock.Lock()
	defer k.argsLock.Unlock()
	for i, arg := range l.Args {
		if err := q.setArg(k, i, arg); err != nil {
			return cl.Event{}, fmt.Errorf("argument %d: %w", i, err)
		}
	}
	addresses := make([]uintptr, len(held))
	for i, a := range held {
		addresses[i] = a.address
	}
	if err := q.device.pointers.Expose(k.handle, addresses); err != nil {
		return cl.Event{}, err
	}
	return q.handle.Start(k.handle, rangeOf(l))
}

func (q *queue) setArg(k *kernel, index int, arg backend.Arg) error {
	switch arg.Kind {
	case backend.LocalArg:
		return k.handle.SetLocal(index, max(arg.Size, 1)) // OpenCL refuses a size of zero
	case backend.PointerArg:
		return q.device.pointers.SetPointer(k.handle, index, arg.Address)
	}
	return k.handle.SetValue(index, arg.Value)
}

// rangeOf leaves out the trailing dimensions of one work-item, as the CPU device's get_work_dim does.
func rangeOf(l *backend.Launch) *cl.Range {
	r := &cl.Range{Dimensions: 1}
	for d := range 3 {
		r.Offset[d] = uint64(l.GlobalOffset[d])
		r.Local[d] = uint64(l.GroupSize[d])
		r.Global[d] = uint64(l.Groups[d]) * r.Local[d]
		if r.Global[d] > 1 || r.Offset[d] != 0 {
			r.Dimensions = d + 1
		}
	}
	return r
}
