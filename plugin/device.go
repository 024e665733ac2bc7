package plugin

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
)

// Device is a device that stays open until its plugin closes.
type Device struct {
	plugin  *Plugin
	adapter *device.Adapter
	device  *device.Device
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

// Load builds an image and runs its global constructors. If they fail, nothing
// stays loaded and no destructor runs. Each load has its own globals.
func (d *Device) Load(img *image.Image) (*Program, error) {
	p := d.plugin
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, errClosed
	}
	p.loading.Add(1)
	p.mu.Unlock()
	defer p.loading.Done()

	start := time.Now()
	module, err := d.device.Load(img)
	if err != nil {
		return nil, err
	}
	p.log.Debug("built image", zap.String("format", img.Description), zap.Int("bytes", len(img.Data)),
		zap.Duration("took", time.Since(start)), zap.String("log", module.BuildLog()))
	program := &Program{device: d, image: img, module: module, kernels: map[string]*device.Kernel{}}
	if err := program.run(elfscan.Constructor); err != nil {
		return nil, errors.Join(err, module.Close())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.programs = append(p.programs, program)
	return program, nil
}
