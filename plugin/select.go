package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/journal"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// Selector names a device. It is one of the constants, or a decimal index into
// Devices. A sub-device is named by its parent's index, a dot and its own, as in "0.1".
type Selector string

// The named devices.
const (
	Default Selector = ""    // the one that $ZEOFFLOAD_DEVICE selects, else the first GPU, else CPU
	GPU     Selector = "gpu" // the first GPU
	CPU     Selector = "cpu" // the embedded CPU device
	// OpenCL is the first device of OpenCLDevices. "opencl:1" is the second, and so on.
	OpenCL Selector = "opencl"
)

// Index selects device i of Devices.
func Index(i int) Selector { return Selector(strconv.Itoa(i)) }

// Devices lists the devices in this order: those of the extensions' drivers, those of
// the system's drivers, and the embedded CPU device, which is always there.
func (p *Plugin) Devices() []device.Properties {
	var list []device.Properties
	for _, a := range p.adapters() {
		list = append(list, a.Properties())
	}
	return list
}

// adapters lists the devices in the order of Devices.
func (p *Plugin) adapters() []*device.Adapter {
	adapters, _ := p.system() // WhyNoGPU reports the error
	return append(slices.Concat(p.added, adapters), p.embedded)
}

// discoverSystem lists the devices of the system's loader. Under zeoffload exec it has only
// zeoffload's driver, which would offer each of the plugin's own devices a second time.
func discoverSystem() ([]*device.Adapter, error) {
	if journal.IsOn() {
		return nil, errors.New("zeoffload exec hides the system's drivers")
	}
	return device.DiscoverSystem()
}

// WhyNoGPU returns the reason that there is no GPU, or nil if there is one.
func (p *Plugin) WhyNoGPU() error {
	_, err := p.firstGPU()
	return err
}

// firstGPU loads the system's drivers only if no extension supplies a GPU.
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
	for _, reason := range slices.Backward(p.leftOut) {
		err = fmt.Errorf("%w; %w", reason, err)
	}
	return nil, errkind.Errorf(ErrNotFound, "no GPU: %w", err)
}

// defaultAdapter returns the device that the Default selector stands for.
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

// preferredAdapter returns the device that ZEOFFLOAD_DEVICE selects.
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

// Visible lists the devices that a runtime such as OpenMP's should offer to its programs.
// By default they are those of Devices. If $ZEOFFLOAD_DEVICE is "gpu", they are all the
// GPUs. If it has another value, there is just the device that it selects.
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

// choose returns the device that a selector names.
func (p *Plugin) choose(s Selector) (*device.Adapter, error) {
	switch s {
	case CPU:
		return p.embedded, nil
	case GPU:
		return p.firstGPU()
	case Default:
		return p.defaultAdapter()
	}
	if index, isOpenCL := settings.OpenCLIndex(string(s)); isOpenCL {
		return chooseOpenCL(index)
	}
	return p.chooseByIndex(s)
}

// chooseByIndex is choose for a selector such as "2" or "0.1".
func (p *Plugin) chooseByIndex(s Selector) (*device.Adapter, error) {
	var path []int
	for part := range strings.SplitSeq(string(s), ".") {
		i, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, errkind.Errorf(ErrInvalidArgument, "device %q: expected cpu, gpu, opencl or a number", s)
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
	d, err := p.open(adapter)
	if err != nil {
		return nil, err
	}
	p.devices = append(p.devices, d)
	p.log.Debug("opened device", zap.String("name", adapter.Properties().Name))
	return d, nil
}

// open opens a device with the plugin's settings.
func (p *Plugin) open(adapter *device.Adapter) (*Device, error) {
	observe := p.observer(adapter)
	options := append(slices.Clip(p.options), deviceAPI.WithObserver(observe))
	if p.strict && adapter == p.embedded {
		// Memory that the pool reuses would not be poisoned. The user's own pool size still wins.
		options = append([]device.Option{device.WithPoolSize(0)}, options...)
	}
	if p.checked {
		// The driver checks accesses against its own allocations, so no pool may subdivide them.
		options = append(options, deviceAPI.WithChecks(), device.WithPoolSize(0), deviceAPI.WithLeakCheck())
	}
	if adapter == p.embedded && len(p.imports) > 0 {
		options = append(options, deviceAPI.WithImports(p.imports))
	}
	opened, err := adapter.Open(options...)
	if err != nil {
		return nil, err
	}
	return &Device{
		plugin:    p,
		adapter:   adapter,
		device:    opened,
		observe:   observe,
		changing:  make(chan struct{}, 1),
		libraries: map[cache.Key]*Program{},
	}, nil
}
