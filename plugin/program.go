package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Program is an image that is loaded and constructed.
type Program struct {
	device *Device
	image  *image.Image
	module *device.Module
	needs  []*Program // the libraries that it imports from
	linked []*Program // the other programs that it imports from

	// These are set only for a library that is registered or carried. It has two counts of dependants, because
	// it is destructed after their destructors and freed after their modules. The device's lock guards both.
	library     *entry
	constructed int // dependants that have not been destructed
	loaded      int // dependants that have not been freed

	mu      sync.Mutex
	kernels map[string]*device.Kernel // the ones that Kernel has returned; nil once the program is retired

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

// Global returns the device memory of an exported variable. If the program doesn't export
// the name, Global searches the libraries and programs that it is linked to, breadth first.
func (p *Program) Global(name string) (device.Memory, error) {
	global, err := p.module.Global(name)
	seen := slices.Concat(p.needs, p.linked)
	for i := 0; errors.Is(err, ErrNotFound) && i < len(seen); i++ {
		global, err = seen[i].module.Global(name)
		for _, library := range slices.Concat(seen[i].needs, seen[i].linked) {
			if !slices.Contains(seen, library) {
				seen = append(seen, library)
			}
		}
	}
	return global, err
}

// BuildLog returns what the driver said while it built and linked the program.
func (p *Program) BuildLog() string { return p.module.BuildLog() }

// NativeBinary returns the driver's binary of the program, as it was before its
// constructors ran. image.Parse reads it.
func (p *Program) NativeBinary() ([]byte, error) { return p.module.NativeBinary() }

// retire waits for the program's work, and makes later launches of its kernels fail.
func (p *Program) retire(ctx context.Context) (err error) {
	p.retireOnce.Do(func() {
		// Drain twice: first while the queued host functions can still launch, and
		// then for any launch that got in before the kernels were revoked.
		firstErr := deviceAPI.Drain(ctx, p.module)
		p.mu.Lock()
		for _, k := range p.kernels {
			deviceAPI.Revoke(k)
		}
		p.kernels = nil
		p.mu.Unlock()
		secondErr := deviceAPI.Drain(ctx, p.module)
		err = cmp.Or(firstErr, secondErr)
		if err != nil {
			err = fmt.Errorf("drain the program's work: %w", err)
		}
	})
	return err
}

// Destruct is the first half of Unload: it waits for the program's work and runs
// its global destructors, then those of the libraries that no other program
// needs. The globals can still be read afterwards. A second call does nothing.
func (p *Program) Destruct() error { return p.DestructContext(context.Background()) }

// DestructContext is Destruct, but if ctx ends it stops the program's work and
// its destructors, as device.Queue.WaitOrAbort does.
func (p *Program) DestructContext(ctx context.Context) (err error) {
	p.destructOnce.Do(func() {
		tx := &transaction{ctx: ctx, device: p.device}
		defer tx.unlock()
		err = tx.destruct(p)
	})
	return err
}

// destruct runs the destructors of a program or a library, and then of the libraries that only it needed.
func (tx *transaction) destruct(p *Program) error {
	retireErr := p.retire(tx.ctx)
	runErr, observerErr := p.run(tx.ctx, elfscan.Destructor)
	librariesErr := tx.destructLibraries(p)
	return errors.Join(retireErr, runErr, observerErr, librariesErr)
}

// Unload waits for the program's work, runs its global destructors and frees
// it. It frees the program even if they fail. A second call does nothing.
func (p *Program) Unload() (err error) {
	p.unloadOnce.Do(func() {
		err = errors.Join(p.Destruct(), p.free())
		owner := p.device.plugin
		owner.mu.Lock()
		defer owner.mu.Unlock()
		owner.programs = slices.DeleteFunc(owner.programs, func(other *Program) bool { return other == p })
		owner.log.Debug("unloaded program", zap.Error(err))
	})
	return err
}

// free unloads the program's module, and the libraries that only it needed. It runs no destructors.
func (p *Program) free() (err error) {
	if p.module != nil {
		err = p.module.Close()
	}
	return errors.Join(err, p.unloadLibraries())
}
