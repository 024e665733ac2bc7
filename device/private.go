package device

import (
	"context"
	"unsafe"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/private"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// pluginAPI is what package plugin needs from this package beyond its public API.
// It is reached through private.API of a Device.
type pluginAPI struct{}

// pluginKey is embedded in Device.
type pluginKey struct{ private.Key[pluginAPI] }

// WithLeakCheck makes Close return an error that lists the memory which was never freed.
func (pluginAPI) WithLeakCheck() Option { return func(d *Device) { d.leakCheck = true } }

// WithChecks makes the driver build kernels with checks. Open fails on any driver but zeoffload's for the CPU.
func (pluginAPI) WithChecks() Option { return func(d *Device) { d.checked = true } }

// WithImports gives C functions, by name, for kernels to call. Open fails on any driver but zeoffload's for the CPU.
func (pluginAPI) WithImports(functions map[string]unsafe.Pointer) Option {
	return func(d *Device) { d.imports = functions }
}

// DiscoverBackend is Discover for one back end of zeoffload's own driver. The devices keep the back end's order.
func (pluginAPI) DiscoverBackend(driver ze.Linked, backend spec.ZeoffloadBackend, strict bool) ([]*Adapter, error) {
	adapters, err := newAdapters(ze.BindLinked(driver).BackendDevices(backend, strict))
	for _, a := range adapters {
		a.hasRuntime = true
	}
	return adapters, err
}

// WithObserver sets a function that is called after each build, copy and launch. For
// queued work, the call is made by the queue's next Wait or Close, which returns any
// error from it. Calls may come from several goroutines at once.
func (pluginAPI) WithObserver(observe func(Activity) error) Option {
	return func(d *Device) { d.observer = observe }
}

// FinishCalls is the first step of closing devices. It lets the caller wait for the host
// functions before it releases anything that they may use; see finishHostFunctions.
func (pluginAPI) FinishCalls(devices ...*Device) { finishHostFunctions(devices...) }

// Params returns a kernel's parameters, or nil if its image doesn't describe them.
func (pluginAPI) Params(k *Kernel) []image.Param { return k.params }

// PreferredMultiple returns what the size of a kernel's work-groups should be a multiple of, or 1 if the driver doesn't say.
func (pluginAPI) PreferredMultiple(k *Kernel) int { return k.handle.PreferredMultiple() }

// ModuleName returns the name that WithName gave a module.
func (pluginAPI) ModuleName(m *Module) string { return m.name }

// Drain waits for the queued work that uses a module; see Module.drain.
func (pluginAPI) Drain(ctx context.Context, m *Module) error { return m.drain(ctx) }

// Revoke makes every later launch of a kernel fail with ErrClosed, while the rest of
// its module stays usable. That lets destructors run after a program's last launch.
func (pluginAPI) Revoke(k *Kernel) { k.revoked.Store(true) }
