package plugin

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/errkind"
)

// Program is an image that is loaded and constructed.
type Program struct {
	device *Device
	image  *image.Image
	module *device.Module

	mu      sync.Mutex
	kernels map[string]*device.Kernel // those handed out; nil once the program is retired

	retireOnce, destructOnce, unloadOnce sync.Once
}

// Kernel returns a kernel, which can be launched until the program's destructors run.
func (p *Program) Kernel(name string) (*device.Kernel, error) {
	if name == ctordtor.InitKernel || name == ctordtor.FiniKernel {
		return nil, errkind.Errorf(ErrInvalidArgument, "kernel %q: it runs by itself, once, when the program is loaded or unloaded", name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kernels == nil {
		return nil, errkind.Errorf(ErrClosed, "kernel %q: its program was unloaded", name)
	}
	k, err := p.module.Kernel(name)
	if err == nil {
		p.kernels[name] = k
	}
	return k, err
}

// Global returns the device memory of an exported variable.
func (p *Program) Global(name string) (device.Memory, error) { return p.module.Global(name) }

// NativeBinary returns the driver's binary of the program, as it was before its
// constructors ran. image.Parse reads it.
func (p *Program) NativeBinary() ([]byte, error) { return p.module.NativeBinary() }

// retire stops new launches and waits for the program's work.
func (p *Program) retire() (err error) {
	p.retireOnce.Do(func() {
		p.mu.Lock()
		for _, k := range p.kernels {
			k.Revoke()
		}
		p.kernels = nil
		p.mu.Unlock()
		if err = p.module.Wait(); err != nil {
			err = fmt.Errorf("drain the program's work: %w", err)
		}
	})
	return err
}

// Destruct is the first half of Unload: it waits for the program's work and
// runs its global destructors. The globals can still be read afterwards. A
// second call does nothing.
func (p *Program) Destruct() (err error) {
	p.destructOnce.Do(func() { err = errors.Join(p.retire(), p.run(elfscan.Destructor)) })
	return err
}

// Unload waits for the program's work, runs its global destructors and frees
// it. It frees the program even if they fail. A second call does nothing.
func (p *Program) Unload() (err error) {
	p.unloadOnce.Do(func() {
		err = errors.Join(p.Destruct(), p.module.Close())
		owner := p.device.plugin
		owner.mu.Lock()
		defer owner.mu.Unlock()
		owner.programs = slices.DeleteFunc(owner.programs, func(other *Program) bool { return other == p })
		owner.log.Debug("unloaded program", zap.Error(err))
	})
	return err
}
