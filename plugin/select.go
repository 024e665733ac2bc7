package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/backend/cpu"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// Selector names a device: one of the constants, an index into Devices in
// decimal, or such an index and that of a sub-device, as in "0.1".
type Selector string

// The named devices.
const (
	Default Selector = ""    // the one that $ZEOFFLOAD_DEVICE selects, else the first GPU, else CPU
	GPU     Selector = "gpu" // the first GPU
	CPU     Selector = "cpu" // the embedded CPU device
)

// Index selects device i of Devices.
func Index(i int) Selector { return Selector(strconv.Itoa(i)) }

// Devices lists the devices: those of extensions' drivers and of the system's,
// then the embedded CPU device, which is always there.
func (p *Plugin) Devices() []device.Properties {
	var list []device.Properties
	for _, a := range p.adapters() {
		list = append(list, a.Properties())
	}
	return list
}

func (p *Plugin) adapters() []*device.Adapter {
	adapters, _ := p.system() // WhyNoGPU has the reason
	return append(slices.Concat(p.added, adapters), p.embedded)
}

// WhyNoGPU returns the reason that there is no GPU, or nil if there is one.
func (p *Plugin) WhyNoGPU() error {
	_, err := p.firstGPU()
	return err
}

func (p *Plugin) firstGPU() (*device.Adapter, error) {
	isGPU := func(a *device.Adapter) bool { return a.Properties().Type == device.GPU }
	if i := slices.IndexFunc(p.added, isGPU); i >= 0 {
		return p.added[i], nil
	}
	adapters, err := p.system()
	if i := slices.IndexFunc(adapters, isGPU); i >= 0 {
		return adapters[i], nil
	}
	if err == nil {
		err = errors.New("the system's Level Zero drivers offer other devices only")
	}
	return nil, errkind.Errorf(ErrNotFound, "no GPU: %w", err)
}

func (p *Plugin) defaultAdapter() (*device.Adapter, error) {
	if p.checked {
		return p.embedded, nil
	}
	if p.preferred != Default {
		return p.preferredAdapter()
	}
	gpu, err := p.firstGPU()
	if err != nil {
		p.log.Debug("using the CPU device", zap.NamedError("reason", err))
		return p.embedded, nil
	}
	return gpu, nil
}

func (p *Plugin) preferredAdapter() (*device.Adapter, error) {
	adapter, err := p.choose(p.preferred)
	if err != nil {
		return nil, fmt.Errorf("%s is %q: %w", settings.Device, p.preferred, err)
	}
	return adapter, nil
}

// Choice is a device, and the selector that opens it.
type Choice struct {
	Selector   Selector
	Properties device.Properties
}

// Visible lists the devices that a runtime should offer its programs. They are those of Devices,
// unless $ZEOFFLOAD_DEVICE is set: then every GPU for "gpu", and otherwise the one that it selects.
func (p *Plugin) Visible() ([]Choice, error) {
	if p.preferred != Default {
		adapter, err := p.preferredAdapter()
		if err != nil {
			return nil, err
		}
		if p.preferred != GPU {
			return []Choice{{p.preferred, adapter.Properties()}}, nil
		}
	}
	var visible []Choice
	for i, properties := range p.Devices() {
		if p.preferred == Default || properties.Type == device.GPU {
			visible = append(visible, Choice{Index(i), properties})
		}
	}
	return visible, nil
}

func (p *Plugin) choose(s Selector) (*device.Adapter, error) {
	switch s {
	case CPU:
		return p.embedded, nil
	case GPU:
		return p.firstGPU()
	case Default:
		return p.defaultAdapter()
	}
	var path []int
	for part := range strings.SplitSeq(string(s), ".") {
		i, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, errkind.Errorf(ErrInvalidArgument, "device %q: expected cpu, gpu or a number", s)
		}
		path = append(path, int(i))
	}
	adapters := p.adapters()
	if path[0] >= len(adapters) {
		return nil, errkind.Errorf(ErrNotFound, "no device %d: the last is number %d", path[0], len(adapters)-1)
	}
	adapter := adapters[path[0]]
	for _, i := range path[1:] {
		parts := adapter.SubDevices()
		if i >= len(parts) {
			return nil, errkind.Errorf(ErrNotFound, "no device %s: its parent has %d sub-devices", s, len(parts))
		}
		adapter = parts[i]
	}
	return adapter, nil
}

// Device opens a device, or returns it if it is open already.
func (p *Plugin) Device(s Selector) (*Device, error) {
	adapter, err := p.choose(s)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(p.devices, func(d *Device) bool { return d.adapter == adapter }); i >= 0 {
		return p.devices[i], nil
	}
	observe := p.observer(adapter)
	options := append(slices.Clip(p.options), device.WithObserver(observe))
	if p.strict && adapter == p.embedded { // memory that the pool reuses would not be poisoned
		options = append([]device.Option{device.WithPoolSize(0)}, options...)
	}
	if p.checked {
		// Without a pool, the driver knows each allocation.
		options = append(options, device.WithChecks(), device.WithPoolSize(0), device.WithLeakCheck())
	}
	opened, err := adapter.Open(options...)
	if err != nil {
		return nil, err
	}
	if adapter == p.embedded && len(p.imports) > 0 {
		cpu.Configure(opened.Handles().Context, cpu.Settings{Imports: p.imports})
	}
	d := &Device{plugin: p, adapter: adapter, device: opened, observe: observe, changing: make(chan struct{}, 1), libraries: map[*Library]*Program{}}
	p.devices = append(p.devices, d)
	p.log.Debug("opened device", zap.String("name", adapter.Properties().Name))
	return d, nil
}
