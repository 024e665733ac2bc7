package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// Module is an image that is built and loaded, with its own copy of the globals.
type Module struct {
	device      *Device
	image       *image.Image
	name        string
	libraries   []*Module
	log         string
	prints      bool            // see adapted
	printers    map[string]bool // see adapted
	usesArena   bool
	mayFail     bool // it or one of its libraries uses the arena
	kernelNames []string
	globalSizes func() map[string]int // of the variables that the image exports, by name
	closed      atomic.Bool

	mu      sync.Mutex // held for every use of the handle
	handle  ze.Module
	kernels map[string]*Kernel
	// created lists the kernels in order of creation, which is the order of destruction. Older
	// drivers print a kernel's output only then, and a constructor's must come first.
	created []*Kernel

	close func() error
}

// BuildLog returns what the driver said while it built the module.
func (m *Module) BuildLog() string { return m.log }

// KernelNames lists the module's kernels, as the driver does.
func (m *Module) KernelNames() []string { return slices.Clone(m.kernelNames) }

// lock takes m.mu for a use of the handle. If the module is closed, it returns an error without the lock.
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
	// Trust the image over the driver: drivers have reported a size of zero, and they
	// disagree on the result for an unknown name.
	declared, listed := m.globalSizes()[name]
	hasSymbols := len(m.image.Kernels)+len(m.image.Globals) > 0 && !m.image.Stripped
	if hasSymbols && !listed || strings.ContainsRune(name, 0) {
		return Memory{}, errkind.Errorf(ErrNotFound, "the image exports no such variable")
	}
	address, size, err := m.handle.Global(name)
	if !listed {
		declared = int(size)
	}
	return Memory{device: m.device, module: m, address: address, size: declared}, err
}

// drain returns when the work that is queued so far and uses the module's
// kernels or globals is done, with any failure of that work. If ctx ends first,
// it stops the work of those queues as Queue.WaitOrAbort does.
func (m *Module) drain(ctx context.Context) error {
	var errs []error
	for _, q := range m.device.allQueues() {
		if q.uses(m) {
			errs = append(errs, q.drain(ctx))
		}
	}
	return errors.Join(errs...)
}

// Close waits for the module's work and unloads it. Its kernels and globals
// can't be used afterwards. A second call does nothing. A library can be closed
// only after the modules that are linked to it.
func (m *Module) Close() error {
	if m.closed.Load() {
		return m.close()
	}
	d := m.device
	inUse := func() bool {
		return slices.ContainsFunc(d.modules, func(other *Module) bool { return slices.Contains(other.libraries, m) })
	}
	var err error
	d.mu.Lock()
	if !inUse() {
		d.mu.Unlock()
		err = during("unload module", m.drain(context.Background())) // before it is marked closed, as host functions may use it
		d.mu.Lock()
	}
	if inUse() {
		d.mu.Unlock()
		return errors.Join(err, invalidf("unload module: another module is still linked to it"))
	}
	m.closed.Store(true)
	d.mu.Unlock()
	return errors.Join(err, m.close())
}

func (m *Module) release() error {
	m.closed.Store(true)
	errs := []error{m.drain(context.Background())}
	m.mu.Lock()
	var kernelErr error // only the first is kept, as a lost device fails them all in the same way
	for _, k := range m.created {
		err := k.handle.Destroy()
		kernelErr = cmp.Or(kernelErr, err)
	}
	errs = append(errs, kernelErr, m.handle.Destroy())
	m.mu.Unlock()
	m.leaveArena()

	d := m.device
	d.mu.Lock()
	defer d.mu.Unlock()
	d.modules = slices.DeleteFunc(d.modules, func(other *Module) bool { return other == m })
	return during("unload module", errors.Join(errs...))
}
