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

	changing  chan struct{} // full while libraries are being brought in or destructed
	mu        sync.Mutex
	libraries map[*Library]*Program // those that are constructed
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

// Build returns the device's native binary of an image, and runs none of its
// code; see device.Device.Build. Extensions transform the image first.
func (d *Device) Build(img *image.Image, options ...device.LoadOption) ([]byte, error) {
	img, err := d.prepare(img, nil)
	if err != nil {
		return nil, err
	}
	return d.device.Build(img, options...)
}

// Load builds an image, links it to the libraries that it needs and runs its
// global constructors. If they fail, nothing stays loaded and none of its
// destructors runs. Each load has its own globals.
func (d *Device) Load(img *image.Image, options ...device.LoadOption) (*Program, error) {
	return d.LoadContext(context.Background(), img, options...)
}

// LoadContext is Load, but if ctx ends it stops the constructors as
// device.Queue.WaitOrAbort does, and fails. It waits for a build that has begun,
// and for constructors that the device can't stop.
func (d *Device) LoadContext(ctx context.Context, img *image.Image, options ...device.LoadOption) (*Program, error) {
	return d.loadProgram(&change{ctx: ctx, device: d}, img, nil, options)
}

// LoadLinked is Load for an image that imports from other programs of this device. Those
// whose functions it calls must have been loaded with device.AsLibrary, and all must stay
// loaded until it is unloaded. Unlike a registered library, each keeps its own lifetime.
func (d *Device) LoadLinked(img *image.Image, from []*Program, options ...device.LoadOption) (*Program, error) {
	return d.LoadLinkedIf(nil, img, from, options...)
}

// LoadLinkedIf is LoadLinked for threads that race to load one image, of which only one may
// run its constructors. It calls wanted when the image is built, just before they would run.
// If that returns false, it frees what it built and returns a nil program.
func (d *Device) LoadLinkedIf(wanted func() bool, img *image.Image, from []*Program, options ...device.LoadOption) (*Program, error) {
	if slices.Contains(from, nil) {
		return nil, errkind.Errorf(ErrInvalidArgument, "link: a program is nil")
	}
	return d.loadProgram(&change{ctx: context.Background(), device: d, wanted: wanted}, img, slices.Clone(from), options)
}

func (d *Device) loadProgram(c *change, img *image.Image, linked []*Program, options []device.LoadOption) (*Program, error) {
	p := d.plugin
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, errClosed
	}
	p.loading.Add(1)
	p.mu.Unlock()
	defer p.loading.Done()

	defer c.done()
	program, err := c.load(img, &Program{linked: linked}, options)
	if program == nil || err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.programs = append(p.programs, program)
	return program, nil
}

// load serves programs and libraries alike. p says which it is, and what it is linked to.
func (c *change) load(img *image.Image, p *Program, options []device.LoadOption) (loaded *Program, err error) {
	d := c.device
	p.device, p.kernels = d, map[string]*device.Kernel{}
	defer func() {
		if loaded == nil || err != nil {
			err = errors.Join(err, c.destructLibraries(p), p.free())
		}
	}()
	if p.image, err = d.prepare(img, p.linked); err != nil {
		return nil, err
	}
	needs, err := d.plugin.libraries.needs(p.image)
	if err != nil {
		return nil, err
	}
	for _, l := range needs {
		library, err := c.acquire(l)
		if err != nil {
			return nil, err
		}
		p.needs, options = append(p.needs, library), append(slices.Clip(options), device.LinkedTo(library.module))
	}
	for _, other := range p.linked {
		options = append(slices.Clip(options), device.LinkedTo(other.module))
	}
	if p.library == nil { // a program's own build holds up nobody
		c.done()
	}
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	start := time.Now()
	if p.module, err = d.device.Load(p.image, options...); err != nil {
		return nil, err
	}
	d.plugin.log.Debug("built image", zap.String("format", p.image.Description), zap.Int("bytes", len(p.image.Data)),
		zap.Duration("took", time.Since(start)), zap.String("log", p.module.BuildLog()))
	if p.library == nil && c.wanted != nil && !c.wanted() {
		return nil, nil
	}
	runErr, observerErr := p.run(c.ctx, elfscan.Constructor)
	if runErr == nil && observerErr != nil { // it is constructed, and so has to be destructed
		runErr = errors.Join(p.run(c.ctx, elfscan.Destructor))
	}
	return p, errors.Join(runErr, observerErr)
}
