// Package plugin is zeoffload's entry point. It finds the devices and manages the
// programs on them. It exists because a driver only builds an image: something has to
// run the image's global constructors when it is loaded, and its destructors when it is
// unloaded. Without its error checks, a program begins like this:
//
//	p, err := plugin.Open()
//	defer p.Close() // runs the destructors, then frees everything
//	dev, err := p.Device(plugin.Default)
//	images, err := image.ReadFile("kernels.spv")
//	program, err := dev.Load(images[0]) // runs the constructors
//
// Kernels, memory and queues are those of package device.
// Everything here is safe for concurrent use.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// The kinds of failure, for errors.Is. They are the same values as package device's.
var (
	ErrInvalidBinary   = errkind.ErrInvalidBinary
	ErrOutOfResources  = errkind.ErrOutOfResources
	ErrInvalidArgument = errkind.ErrInvalidArgument
	ErrNotFound        = errkind.ErrNotFound
	ErrClosed          = errkind.ErrClosed
)

// Plugin is a set of open devices and the programs loaded on them.
type Plugin struct {
	runtimeKey
	launchesRegions bool // see runtimeAPI.WithTargetRegions

	log       *zap.Logger
	embedded  *device.Adapter                   // the CPU device that is built into this program
	system    func() ([]*device.Adapter, error) // lists the devices of the system's Level Zero loader
	strict    bool                              // see WithStrictCPU
	checked   bool                              // see WithCheck
	preferred Selector                          // from ZEOFFLOAD_DEVICE
	options   []device.Option                   // for every device that is opened

	extensions []Extension
	added      []*device.Adapter       // the devices of the extensions' drivers
	backends   []spec.ZeoffloadBackend // the driver's numbers for those that are a back end's
	leftOut    []error                 // why other devices of theirs are missing
	given      []Library               // from WithLibraries, before they are registered
	libraries  catalogue
	imports    map[string]unsafe.Pointer // the extensions' C functions, by name

	mu       sync.Mutex
	closed   bool
	loading  sync.WaitGroup // the loads in progress, which Close waits for
	devices  []*Device      // in the order in which they were opened
	programs []*Program     // in the order in which their constructors finished

	closeOnce sync.Once
}

// Option configures Open.
type Option func(*Plugin)

// WithLogger logs each step of the life cycle at debug level. The default is silence.
func WithLogger(log *zap.Logger) Option {
	return func(p *Plugin) {
		if log != nil {
			p.log = log
		}
	}
}

// WithStrictCPU makes the embedded CPU device expose the mistakes that a discrete GPU
// may punish: the host can't touch device memory, fresh memory is poisoned, and queued
// work runs only when something waits for it. ZEOFFLOAD_STRICT=1 does the same.
func WithStrictCPU() Option { return func(p *Plugin) { p.strict = true } }

// WithCheck builds kernels with checks, so that a launch fails at its first bad memory
// access or data race. It also makes Close report memory that was never freed. Only the
// CPU device supports checks, so it becomes the default, and opening a GPU is an error.
// ZEOFFLOAD_CHECK=1 does the same.
func WithCheck() Option { return func(p *Plugin) { p.checked = true } }

// WithPoolSize caps the freed memory that each device keeps; see device.WithPoolSize.
func WithPoolSize(bytes int) Option {
	return func(p *Plugin) { p.options = append(p.options, device.WithPoolSize(bytes)) }
}

// Open starts a plugin. The system's GPU drivers are loaded only when a device
// other than CPU is asked for. A bad value in a ZEOFFLOAD_ variable is an error.
func Open(options ...Option) (*Plugin, error) {
	values, badSetting := settings.Read()
	p := &Plugin{
		log:       zap.NewNop(),
		system:    discoverSystem,
		strict:    values.Strict,
		checked:   values.Check,
		preferred: Selector(values.Device),
		libraries: catalogue{exporters: map[string][]*entry{}},
		imports:   map[string]unsafe.Pointer{},
	}
	for _, option := range options {
		option(p)
	}
	if badSetting != nil { // reported only now, as the options' extensions have to be closed
		return nil, errors.Join(badSetting, p.closeExtensions())
	}
	if err := p.start(); err != nil {
		return nil, errors.Join(err, p.closeExtensions())
	}
	return p, nil
}

// start finds the embedded CPU device, and registers the libraries and the extensions.
func (p *Plugin) start() error {
	adapters, err := deviceAPI.DiscoverBackend(capi.Linked, spec.ZeoffloadBackendCpu, p.strict)
	if err != nil {
		return fmt.Errorf("start the CPU driver: %w", err)
	}
	p.embedded = adapters[0]
	if err := p.libraries.add(p.given); err != nil {
		return err
	}
	return p.extend()
}

var errClosed = errkind.Errorf(ErrClosed, "the plugin was closed")

// Close unloads every program and closes every device. It first waits for the queued
// host functions, while everything that they use still works. It then runs the destructors
// of all programs, in reverse order of loading, before it frees anything. It continues
// after a failure and returns all the errors. A second call does nothing.
func (p *Plugin) Close() (err error) {
	p.closeOnce.Do(func() { err = p.release() })
	return err
}

// finishCalls waits for the host functions of every device. A host function may open
// another device, so it repeats until no new device appears.
func (p *Plugin) finishCalls() {
	var devices []*device.Device
	for {
		p.mu.Lock()
		opened := p.devices[len(devices):]
		p.mu.Unlock()
		if len(opened) == 0 {
			return
		}
		for _, d := range opened {
			devices = append(devices, d.device)
		}
		deviceAPI.FinishCalls(devices...)
	}
}

func (p *Plugin) release() error {
	p.finishCalls()
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.loading.Wait()
	p.mu.Lock()
	programs := slices.Clone(p.programs)
	p.mu.Unlock()
	slices.Reverse(programs)

	// Each step is finished for all programs before the next begins, because one
	// program's kernels and destructors may use another's memory.
	var errs []error
	retire := func(p *Program) error { return p.retire(context.Background()) }
	for _, step := range []func(*Program) error{retire, (*Program).Destruct, (*Program).Unload} {
		for _, program := range programs {
			errs = append(errs, step(program))
		}
	}
	for _, d := range slices.Backward(p.devices) {
		errs = append(errs, d.device.Close())
	}
	p.log.Debug("closed", zap.Int("programs", len(programs)), zap.Int("devices", len(p.devices)))
	errs = append(errs, p.closeExtensions())
	return errors.Join(errs...)
}
