// Package device drives one Level Zero device: its modules, kernels, globals,
// memory and queues. It works the same through the system's loader and through
// a driver that is linked into the program.
//
// Everything here is safe for concurrent use. Nothing is released by the
// garbage collector: closing a Device releases all that was made from it.
//
// Most programs start at package plugin, which finds the devices and runs
// images' constructors and destructors.
package device

import (
	"errors"
	"maps"
	"runtime/cgo"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// Device is an open device, with a Level Zero context of its own.
type Device struct {
	adapter *Adapter
	context *ze.Context
	self    cgo.Handle // keeps pinned Go memory reachable if the user drops the device

	mu          sync.Mutex
	closed      bool
	creating    sync.WaitGroup // calls that are making a module, a queue or an allocation
	queues      []*Queue       // never changed in place
	modules     map[*Module]struct{}
	allocations map[*allocation]struct{}
	deferred    []deferredFree
	anyDeferred atomic.Bool
	freeErr     error // from deferred frees, for Close to return

	close func() error
}

// Open opens the device. Each call makes an independent Device.
func (a *Adapter) Open() (*Device, error) {
	context, err := a.handle.NewContext()
	if err != nil {
		return nil, during("open "+a.limits.Name, err)
	}
	d := &Device{adapter: a, context: context, modules: map[*Module]struct{}{}, allocations: map[*allocation]struct{}{}}
	d.self, d.close = cgo.NewHandle(d), firstCallOnly(d.release)
	return d, nil
}

// Properties describes the device.
func (d *Device) Properties() Properties { return d.adapter.Properties() }

// Close waits for all queued work, then releases the queues, the modules and
// the memory. It goes on past a failure, and a second call does nothing.
func (d *Device) Close() error { return d.close() }

// firstCallOnly makes a Close method: later calls wait for the first, and return nil.
func firstCallOnly(release func() error) func() error {
	var once sync.Once
	return func() (err error) {
		once.Do(func() { err = release() })
		return err
	}
}

// admit holds off Close until the caller calls d.creating.Done.
func (d *Device) admit() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return during("device", ErrClosed)
	}
	d.creating.Add(1)
	return nil
}

func (d *Device) allQueues() []*Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queues
}

func (d *Device) release() error {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.creating.Wait()

	var errs []error
	for _, q := range d.allQueues() {
		errs = append(errs, q.Close())
	}
	d.mu.Lock()
	modules := slices.Collect(maps.Keys(d.modules))
	d.mu.Unlock()
	for _, m := range modules {
		errs = append(errs, m.Close())
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for a := range d.allocations {
		a.freed.Store(true)
		errs = append(errs, during("free memory", d.context.Free(a.address)))
	}
	d.allocations, d.deferred = nil, nil
	d.self.Delete()
	return during("close device", errors.Join(append(errs, d.freeErr, d.context.Destroy())...))
}
