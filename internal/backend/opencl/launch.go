package opencl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/legalize"
)

// kernel implements backend.Kernel.
type kernel struct {
	module  *module
	info    backend.KernelInfo
	params  []spirv.Param
	offsets []uint64          // of the parameters in Launch.Args
	buffers []legalize.Buffer // that it takes after them

	argsLock sync.Mutex // held from setting the arguments until the launch is enqueued
	handle   *cl.Kernel

	firstLaunch sync.Once // in which a runtime may compile it, and start its threads
}

func (k *kernel) Info() backend.KernelInfo { return k.info }

func (q *queue) Launch(l *full.Launch) error {
	if err := cl.CheckAlive(); err != nil {
		return err
	}
	k := l.Kernel.(*kernel)
	buffers, err := q.buffersOf(k)
	if err != nil {
		return err
	}
	var held []*allocation
	if q.context.pointers.NeedsList() {
		held = q.context.holdAll()
	}
	event, err := q.start(k, l, buffers, held)
	if err == nil {
		err = event.Wait()
		k.firstLaunch.Do(cl.WatchExit)
	}
	if err == nil && slices.Contains(k.buffers, legalize.Report) {
		err = q.deliverReport(l.Output)
	}
	return errors.Join(err, releaseAll(held))
}

// buffersOf returns the addresses that a kernel takes after its own arguments.
func (q *queue) buffersOf(k *kernel) (addresses []uintptr, err error) {
	for _, buffer := range k.buffers {
		var address uintptr
		switch buffer {
		case legalize.Report:
			address, err = q.reportAddress()
		case legalize.Heap:
			address, err = k.module.context.heapAddress()
		default:
			address = k.module.segments[buffer]
		}
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func (q *queue) start(k *kernel, l *full.Launch, buffers []uintptr, held []*allocation) (cl.Event, error) {
	pointers := q.context.pointers
	k.argsLock.Lock()
	defer k.argsLock.Unlock()
	for i, param := range k.params {
		if err := k.setArg(i, l.Args[k.offsets[i]:][:param.Type.Size]); err != nil {
			return cl.Event{}, fmt.Errorf("argument %d: %w", i, err)
		}
	}
	for i, address := range buffers {
		if err := pointers.SetPointer(k.handle, len(k.params)+i, address); err != nil {
			return cl.Event{}, err
		}
	}
	bases := make([]uintptr, len(held))
	for i, a := range held {
		bases[i] = a.base
	}
	if err := pointers.Expose(k.handle, bases); err != nil {
		return cl.Event{}, err
	}
	return q.handle.Start(k.handle, rangeOf(l))
}

func (k *kernel) setArg(index int, value []byte) error {
	switch param := k.params[index]; {
	case param.Local():
		return k.handle.SetLocal(index, max(binary.NativeEndian.Uint64(value), 1)) // OpenCL refuses a size of zero
	case param.Type.Kind == spirv.Pointer:
		return k.module.context.pointers.SetPointer(k.handle, index, uintptr(binary.NativeEndian.Uint64(value)))
	}
	return k.handle.SetValue(index, value)
}

// rangeOf leaves out the trailing dimensions of one work-item, as the CPU device's get_work_dim does.
func rangeOf(l *full.Launch) *cl.Range {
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
