package clpeer

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// Device is a runtime that is called directly, with one in-order queue. It is not safe for concurrent use.
type Device struct {
	Name     string // of the processor, as the runtime gives it
	context  *cl.Context
	queue    *cl.Queue
	releases []releaser
}

// Open opens a runtime, to be timed. Several can be open in one process.
func Open(tool string) (*Device, error) {
	found, err := find(tool)
	if err != nil {
		return nil, err
	}
	d := &Device{Name: found.Text(cl.Name)}
	d.context, err = found.NewContext()
	if err != nil {
		return nil, err
	}
	d.own(d.context.Release)
	d.queue, err = d.context.NewQueue()
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.own(d.queue.Release)
	return d, nil
}

type releaser func() error

// Release frees the object before its device closes.
func (r releaser) Release() error { return r() }

// own returns a function that releases an object once, and leaves it to Close too.
func (d *Device) own(release func() error) releaser {
	once := sync.OnceValue(release)
	d.releases = append(d.releases, once)
	return once
}

// Finish waits for the launches so far.
func (d *Device) Finish() error { return d.queue.Finish() }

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
	queue  *cl.Queue
	handle *cl.Buffer
}

// Upload returns a new buffer that holds data.
func (d *Device) Upload(data []byte) (*Buffer, error) {
	handle, err := d.context.NewBuffer(len(data))
	if err != nil {
		return nil, err
	}
	return &Buffer{d.own(handle.Release), d.queue, handle}, d.queue.Write(handle, data)
}

// Read fills data from the start of the buffer, after the launches so far, and waits.
func (b *Buffer) Read(data []byte) error { return b.queue.Read(b.handle, data) }

// Program is a built module.
type Program struct {
	Log string // of the build
	releaser
	device *Device
	handle *cl.Program
}

// Build builds SPIR-V with OpenCL's build options. An error has the build log.
func (d *Device) Build(spirv []byte, options string) (*Program, error) {
	return d.ownProgram(d.context.Build(spirv, options))
}

// BuildSource is Build for OpenCL C.
func (d *Device) BuildSource(source, options string) (*Program, error) {
	return d.ownProgram(d.context.BuildSource(source, options))
}

func (d *Device) ownProgram(handle *cl.Program, err error) (*Program, error) {
	if err != nil {
		return nil, err
	}
	return &Program{handle.Log, d.own(handle.Release), d, handle}, nil
}

// Kernel is a kernel and the arguments that were last set on it.
type Kernel struct {
	releaser
	queue  *cl.Queue
	handle *cl.Kernel
}

// Kernel looks up a kernel.
func (p *Program) Kernel(name string) (*Kernel, error) {
	handle, err := p.handle.NewKernel(name)
	if err != nil {
		return nil, fmt.Errorf("kernel %q: %w", name, err)
	}
	return &Kernel{p.device.own(handle.Release), p.device.queue, handle}, nil
}

// Arg sets an argument of a kernel.
type Arg func(k *cl.Kernel, index int) error

// Value passes the bytes of a number, or of an array or a structure of numbers.
func Value[T any](v T) Arg { return Raw(unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v))) }

// Raw passes a value as its bytes.
func Raw(value []byte) Arg {
	return func(k *cl.Kernel, index int) error { return k.SetValue(index, value) }
}

// Pointer passes a buffer.
func Pointer(b *Buffer) Arg {
	return func(k *cl.Kernel, index int) error { return k.SetBuffer(index, b.handle) }
}

// Local passes size bytes of work-group memory.
func Local(size int) Arg {
	return func(k *cl.Kernel, index int) error { return k.SetLocal(index, uint64(size)) }
}

// SetArgs sets the arguments of the launches that follow.
func (k *Kernel) SetArgs(args ...Arg) error {
	for i, set := range args {
		if err := set(k.handle, i); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return nil
}

// Launch enqueues the kernel over global work-items, in one to three
// dimensions. local is the size of a group, or nil for the runtime's choice.
func (k *Kernel) Launch(global, local []int) error {
	if len(global) < 1 || len(global) > 3 || local != nil && len(local) != len(global) {
		return fmt.Errorf("launch: %d global and %d local dimensions", len(global), len(local))
	}
	r := cl.Range{Dimensions: len(global)}
	for i, n := range global {
		r.Global[i] = uint64(n)
	}
	for i, n := range local {
		r.Local[i] = uint64(n)
	}
	return k.queue.Enqueue(k.handle, &r)
}
