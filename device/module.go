package device

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// baseOptions come before an image's own. Intel's compiler needs the second to
// let the host look globals up; a driver ignores options that it doesn't know.
const baseOptions = "-cl-std=CL2.0 -cl-take-global-address"

// Module is an image that is built and loaded, with its own copy of the globals.
type Module struct {
	device      *Device
	image       *image.Image
	log         string
	kernelNames []string
	globalSizes func() map[string]int
	closed      atomic.Bool

	mu      sync.Mutex // held for every use of the handle
	handle  ze.Module
	kernels map[string]*Kernel

	close func() error
}

// Load builds an image. It runs none of its code: package plugin adds the
// constructors. The error for an image that the driver refuses holds a *BuildError.
func (d *Device) Load(img *image.Image) (*Module, error) {
	if img == nil || len(img.Data) == 0 {
		return nil, invalidf("build: the image is empty")
	}
	if err := d.admit(); err != nil {
		return nil, err
	}
	defer d.creating.Done()
	options := strings.TrimSpace(baseOptions + " " + img.CompileOptions + " " + img.LinkOptions)
	handle, log, err := d.context.NewModule(img.Data, img.Format == image.Native, options)
	if err != nil {
		return nil, &BuildError{log, err}
	}
	m := &Module{device: d, image: img, log: log, handle: handle, kernels: map[string]*Kernel{}}
	if m.kernelNames, err = handle.KernelNames(); err != nil {
		return nil, during("list kernels", errors.Join(err, handle.Destroy()))
	}
	m.close = firstCallOnly(m.release)
	m.globalSizes = sync.OnceValue(func() map[string]int {
		sizes := make(map[string]int, len(img.Globals))
		for _, g := range img.Globals {
			sizes[g.Name] = g.Size
		}
		return sizes
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.modules[m] = struct{}{}
	return m, nil
}

// BuildLog returns what the driver said while it built the module.
func (m *Module) BuildLog() string { return m.log }

// KernelNames lists the module's kernels, as the driver does.
func (m *Module) KernelNames() []string { return slices.Clone(m.kernelNames) }

// lock is for calls that use the handle. They must unlock m.mu unless it fails.
func (m *Module) lock() error {
	m.mu.Lock()
	if m.closed.Load() {
		m.mu.Unlock()
		return errkind.Errorf(ErrClosed, "the module was unloaded")
	}
	return nil
}

// NativeBinary returns the driver's binary of the module, which image.Parse
// reads and the same driver loads.
func (m *Module) NativeBinary() ([]byte, error) {
	if err := m.lock(); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	return m.handle.NativeBinary()
}

// Global returns the device memory of an exported variable.
func (m *Module) Global(name string) (Memory, error) {
	global, err := m.global(name)
	if err != nil {
		return Memory{}, fmt.Errorf("global %q: %w", name, err)
	}
	return global, nil
}

func (m *Module) global(name string) (Memory, error) {
	if err := m.lock(); err != nil {
		return Memory{}, err
	}
	defer m.mu.Unlock()
	// The image's word comes first: drivers have given a size of zero, and they
	// disagree on the result for an unknown name.
	declared, listed := m.globalSizes()[name]
	if known := len(m.image.Kernels)+len(m.image.Globals) > 0 && !m.image.Stripped; known && !listed || strings.ContainsRune(name, 0) {
		return Memory{}, errkind.Errorf(ErrNotFound, "the image exports no such variable")
	}
	address, size, err := m.handle.Global(name)
	if !listed {
		declared = int(size)
	}
	return Memory{device: m.device, module: m, address: address, size: declared}, err
}

// Wait returns when the work that is queued so far and uses the module's
// kernels or globals is done, with any failure of that work.
func (m *Module) Wait() error {
	var errs []error
	for _, q := range m.device.allQueues() {
		if q.uses(m) {
			errs = append(errs, q.drain())
		}
	}
	return errors.Join(errs...)
}

// Close waits for the module's work and unloads it. Its kernels and globals
// can't be used afterwards. A second call does nothing.
func (m *Module) Close() error { return m.close() }

func (m *Module) release() error {
	m.closed.Store(true)
	errs := []error{m.Wait()}
	m.mu.Lock()
	for _, k := range m.kernels {
		errs = append(errs, k.handle.Destroy())
	}
	errs = append(errs, m.handle.Destroy())
	m.mu.Unlock()

	m.device.mu.Lock()
	defer m.device.mu.Unlock()
	delete(m.device.modules, m)
	return during("unload module", errors.Join(errs...))
}
