// Package device drives one Level Zero device: its modules, kernels, globals, memory
// and queues. It turns Level Zero's handles, command lists and events into Go values
// whose misuse is an error, and it works around the known faults of drivers. It works the
// same through the system's loader and through a driver that is linked into the program.
//
// Most programs start at package plugin, which finds the devices and runs images'
// constructors and destructors. They then use this package for the work itself:
//
//	y, err := device.Upload(dev, device.DeviceMemory, []float32{1, 2, 3, 4})
//	err = queue.Launch(kernel, device.Grid{Groups: device.Dim{X: 4}}, device.Pointer(y))
//	err = queue.Wait(ctx)
//	values, err := device.Download[float32](y)
//
// Everything here is safe for concurrent use. Nothing is released by the
// garbage collector: closing a Device releases all that was made from it.
package device

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/cgo"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/support/queuepool"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Device is an open device, with a Level Zero context of its own.
type Device struct {
	pluginKey

	adapter *Adapter
	context *ze.Context
	self    cgo.Handle // keeps pinned Go memory reachable if the user drops the device

	observer  func(Activity) error // or nil
	leakCheck bool
	checked   bool
	imports   map[string]unsafe.Pointer // C functions for kernels to call
	lastQueue atomic.Int64              // the number of the newest queue

	idleQueues queuepool.Pool[Queue] // for synchronous copies
	markers    markerPool
	arena      arena
	samplers   samplers
	noFill     atomic.Bool // the driver has reported that it doesn't support fills

	closing   atomic.Bool   // finishHostFunctions has begun
	callsMade atomic.Uint64 // host functions ever enqueued
	inUse     kindsInUse
	linking   sync.Mutex // held while a module is linked to libraries on a GPU

	mu          sync.Mutex
	closed      bool
	creating    sync.WaitGroup           // calls that are creating a module, a queue or an allocation
	queues      atomic.Pointer[[]*Queue] // copied on write, so reading needs no lock
	modules     []*Module                // a library comes before its dependants
	pool        pool
	images      map[*imageObject]bool // that the driver has
	deferred    []deferredFree
	anyDeferred atomic.Bool // whether deferred may have entries; read without the lock
	freeErr     error       // from frees that had no caller to report to; Close returns it

	close func() error
}

// isLikeGPU reports whether the device needs the workarounds for Intel's GPUs. That
// includes the CPU device in strict mode, which describes itself as discrete.
func (a *Adapter) isLikeGPU() bool {
	return a.limits.Type == spec.DeviceTypeGpu || !a.limits.Integrated
}

// Option configures Open.
type Option func(*Device)

// WithPoolSize caps the freed memory that the device keeps for later
// allocations, in bytes. With zero, each allocation is the driver's own. The
// default is $ZEOFFLOAD_POOL_SIZE MiB, or 256 MiB.
func WithPoolSize(bytes int) Option { return func(d *Device) { d.pool.limit = max(bytes, 0) } }

// Open opens the device. Each call makes an independent Device.
func (a *Adapter) Open(options ...Option) (*Device, error) {
	values, err := settings.Read()
	if err != nil {
		return nil, err
	}
	context, err := a.handle.NewContext()
	if err != nil {
		return nil, during("open "+a.limits.Name, err)
	}
	d := &Device{adapter: a, context: context, pool: pool{limit: values.PoolSize, classes: map[classKey]*class{}}}
	d.images = map[*imageObject]bool{}
	d.queues.Store(new([]*Queue))
	for _, option := range options {
		option(d)
	}
	if err := d.configureContext(); err != nil {
		return nil, errors.Join(err, context.Destroy())
	}
	d.self = cgo.NewHandle(d)
	d.close = firstCallOnly(d.release)
	return d, nil
}

// configureContext passes the device's options on, through the extensions of zeoffload's own driver.
func (d *Device) configureContext() error {
	_ = d.context.ReportFaultsOnce() // a driver without this extension may report a fault twice, which is harmless
	if d.checked {
		if err := d.context.EnableChecks(); err != nil {
			return invalidf("only the CPU device can check kernels, not %s (%w)", d.adapter.limits.Name, err)
		}
	}
	if len(d.imports) == 0 {
		return nil
	}
	return during("open "+d.adapter.limits.Name, d.context.SetImports(d.imports))
}

// Handles are Level Zero's own handles, for code that calls it directly. That code
// must not destroy them.
type Handles struct{ Driver, Device, Context uintptr }

// Handles returns the device's handles.
func (d *Device) Handles() (h Handles) {
	d.inUse.unknown.Store(true)
	h.Driver, h.Device, h.Context = d.context.Handles()
	return h
}

// Properties describes the device.
func (d *Device) Properties() Properties { return d.adapter.Properties() }

// Close waits for all queued work, with any that its host functions add. Then it
// releases the queues, the modules and the memory. It goes on past a failure,
// and a second call does nothing.
func (d *Device) Close() error { return d.close() }

// firstCallOnly makes a Close method: later calls wait for the first, and return nil.
func firstCallOnly(release func() error) func() error {
	var once sync.Once
	return func() (err error) {
		once.Do(func() { err = release() })
		return err
	}
}

var errDeviceClosed = during("device", ErrClosed)

// beginCreating fails if the device is closed. Otherwise it makes Close wait until the caller
// has called d.creating.Done.
func (d *Device) beginCreating() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errDeviceClosed
	}
	d.creating.Add(1)
	return nil
}

func (d *Device) allQueues() []*Queue { return *d.queues.Load() }

// release is the body of Close. It destroys each object before the one that it was created from.
func (d *Device) release() error {
	finishHostFunctions(d)
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.creating.Wait()

	var errs []error
	for _, q := range d.allQueues() {
		errs = append(errs, q.Close())
	}
	d.mu.Lock()
	modules := slices.Clone(d.modules)
	d.mu.Unlock()
	for _, m := range slices.Backward(modules) {
		errs = append(errs, m.close())
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	var leaked []*allocation
	for b := range d.pool.blocks.Values() {
		for _, a := range b.chunks {
			if a == nil {
				continue
			}
			if wasFreed := a.freed.Swap(true); !wasFreed {
				leaked = append(leaked, a)
			}
		}
		err := during("free memory", d.context.Free(b.address))
		d.freeErr = cmp.Or(d.freeErr, err)
	}
	if d.leakCheck && len(leaked) > 0 {
		errs = append(errs, leakError(leaked))
	}
	d.pool = pool{}
	d.deferred = nil
	errs = append(errs, d.releaseImages(), d.samplers.destroy(d.context), d.markers.destroy(d.context), d.arena.free(d.context))
	d.self.Delete()
	errs = append(errs, d.freeErr, d.context.Destroy())
	return during("close device", errors.Join(errs...))
}

func leakError(leaked []*allocation) error {
	const shown = 10
	var list strings.Builder
	total := 0
	for i, a := range leaked {
		total += a.size
		if i < shown {
			fmt.Fprintf(&list, "\n\t%d bytes of %s memory at %#x", a.size, a.block.kind, a.address)
		} else if i == shown {
			fmt.Fprintf(&list, "\n\t… and %d more", len(leaked)-shown)
		}
	}
	return fmt.Errorf("memory is still allocated, %d bytes in all:%s", total, &list)
}
