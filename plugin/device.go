package plugin

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/private"
)

// deviceAPI is the part of package device that is not exported, as only this package needs it.
var deviceAPI = private.API(new(device.Device))

// Device is a device that stays open until its plugin closes.
type Device struct {
	plugin  *Plugin
	adapter *device.Adapter
	device  *device.Device
	observe func(device.Activity) error // or nil

	// changing is a lock, held while libraries are being loaded or destructed.
	// It is a channel so that a wait for it can be cancelled.
	changing chan struct{}

	mu        sync.Mutex
	libraries map[cache.Key]*Program // the libraries that are constructed on this device, by id
}

// Properties describes the device.
func (d *Device) Properties() device.Properties { return d.device.Properties() }

// Alloc allocates memory; see device.Device.Alloc.
func (d *Device) Alloc(kind device.MemoryKind, size int) (device.Memory, error) {
	return d.device.Alloc(kind, size)
}

// AllocAligned is Alloc at a multiple of align, a power of two.
func (d *Device) AllocAligned(kind device.MemoryKind, size, align int) (device.Memory, error) {
	return d.device.AllocAligned(kind, size, align)
}

// NewImageObject creates a texture; see device.Device.NewImageObject.
func (d *Device) NewImageObject(desc device.ImageDesc) (device.ImageObject, error) {
	return d.device.NewImageObject(desc)
}

// Lookup returns the whole allocation that holds an address, if there is one.
func (d *Device) Lookup(address uint64) (device.Memory, bool) { return d.device.Lookup(address) }

// Handles returns Level Zero's own handles of the device.
func (d *Device) Handles() device.Handles { return d.device.Handles() }

// MemoryAt wraps a device address; see device.Device.MemoryAt.
func (d *Device) MemoryAt(address uint64, size int) device.Memory {
	return d.device.MemoryAt(address, size)
}

// NewQueue creates a queue for copies and launches.
func (d *Device) NewQueue() (*device.Queue, error) { return d.device.NewQueue() }

// Load builds an image, links it to the libraries that it needs and runs its
// global constructors. If they fail, nothing stays loaded and none of the image's
// destructors runs. Each load has its own copy of the globals.
func (d *Device) Load(img *image.Image, options ...device.LoadOption) (*Program, error) {
	return d.LoadContext(context.Background(), img, options...)
}

// LoadContext is Load, but if ctx ends it stops the constructors as
// device.Queue.WaitOrAbort does, and fails. It still waits for a build that has begun,
// and for constructors on a device that can't stop them.
func (d *Device) LoadContext(ctx context.Context, img *image.Image, options ...device.LoadOption) (*Program, error) {
	return d.loadProgram(&transaction{ctx: ctx, device: d}, img, nil, options)
}

// LoadLinked is Load for an image that imports from other programs of this device.
// A program whose functions it calls must have been loaded with device.AsLibrary. Unlike
// registered libraries, those programs are not managed for you: keep them loaded until this
// one is unloaded.
func (d *Device) LoadLinked(img *image.Image, from []*Program, options ...device.LoadOption) (*Program, error) {
	return d.LoadLinkedIf(nil, img, from, options...)
}

// LoadLinkedIf is LoadLinked for threads that race to load one image, when only one of them
// may run its constructors. It calls wanted after the build and before the constructors.
// If wanted returns false, it frees what it built and returns a nil program and a nil error.
func (d *Device) LoadLinkedIf(wanted func() bool, img *image.Image, from []*Program, options ...device.LoadOption) (*Program, error) {
	if slices.Contains(from, nil) {
		return nil, errkind.Errorf(ErrInvalidArgument, "link: a program is nil")
	}
	return d.loadProgram(&transaction{ctx: context.Background(), device: d, wanted: wanted}, img, slices.Clone(from), options)
}

// loadProgram is the body of every Load method. Close waits for it, and later unloads the program.
func (d *Device) loadProgram(tx *transaction, img *image.Image, linked []*Program, options []device.LoadOption) (*Program, error) {
	p := d.plugin
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, errClosed
	}
	p.loading.Add(1)
	p.mu.Unlock()
	defer p.loading.Done()

	defer tx.unlock()
	program, err := tx.load(&Program{linked: linked}, sourceOf(img), options)
	if program == nil || err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.programs = append(p.programs, program)
	return program, nil
}

// load builds and constructs a program or a library. The caller has set p.linked or p.library,
// and load fills in the rest. If the load fails or is not wanted, it undoes all that it did.
func (tx *transaction) load(p *Program, from source, options []device.LoadOption) (loaded *Program, err error) {
	d := tx.device
	p.device = d
	p.kernels = map[string]*device.Kernel{}
	defer func() {
		if loaded == nil || err != nil {
			err = errors.Join(err, tx.destructLibraries(p), p.free())
		}
	}()
	r, err := d.resolve(from, p.linked)
	if err != nil {
		return nil, err
	}
	p.image = r.image
	options = slices.Clip(options) // so that appending leaves the caller's slice alone
	for _, l := range r.needs {
		library, err := tx.acquire(l, r)
		if err != nil {
			return nil, err
		}
		p.needs = append(p.needs, library)
		options = append(options, device.LinkedTo(library.module))
	}
	for _, other := range p.linked {
		options = append(options, device.LinkedTo(other.module))
	}
	if p.library == nil {
		tx.unlock() // the libraries are in place, and other loads needn't wait for this program's build
	}
	if err := tx.ctx.Err(); err != nil {
		return nil, err
	}
	start := time.Now()
	p.module, err = d.device.Load(p.image, options...)
	if err != nil {
		return nil, err
	}
	d.plugin.log.Debug("built image", zap.String("format", p.image.Description), zap.Int("bytes", len(p.image.Data)),
		zap.Duration("took", time.Since(start)), zap.String("log", p.module.BuildLog()))
	if p.library == nil && tx.wanted != nil {
		if wanted := tx.wanted(); !wanted {
			return nil, nil
		}
	}
	runErr, observerErr := p.run(tx.ctx, elfscan.Constructor)
	if runErr == nil && observerErr != nil { // the load fails, but the constructors ran, so the destructors must
		runErr = errors.Join(p.run(tx.ctx, elfscan.Destructor))
	}
	return p, errors.Join(runErr, observerErr)
}
