package device

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Type is the kind of hardware.
type Type string

// The types.
const (
	GPU Type = "gpu"
	CPU Type = "cpu"
)

// Properties describes a device. A field is zero if the driver doesn't report it.
type Properties struct {
	Name               string
	Type               Type
	VendorID, DeviceID uint32
	UUID               [16]byte
	Integrated         bool // it shares the host's memory
	ComputeUnits       int  // a GPU's execution units, or the cores in use
	ClockRate          int  // in MHz
	MemorySize         int  // in bytes
	MaxAllocSize       int  // in bytes
	MaxLocalSize       int  // bytes of work-group memory
	MaxGroupItems      int  // work-items in a group, over all dimensions
	MaxGroupSize       Dim
	MaxGroups          Dim
	// MinSubGroupSize and MaxSubGroupSize bound the work-items that run in lockstep.
	MinSubGroupSize, MaxSubGroupSize int
	Float16, Float64, Atomic64       bool
	SubDevices                       int

	DriverVersion            uint32
	APIVersion, SPIRVVersion string // such as "1.3"
}

// Adapter is a device that a driver offers and that is not open yet.
type Adapter struct {
	handle ze.Device
	limits ze.Properties
	parts  []*Adapter // its sub-devices
	// hasRuntime says that its driver gives kernels malloc, assert and abort, so that they need no arena.
	hasRuntime bool
}

// versionText formats a Level Zero version as "major.minor".
func versionText(v uint32) string {
	if v == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%d", v>>16, v&0xffff)
}

// Properties describes the device.
func (a *Adapter) Properties() Properties {
	p := &a.limits
	out := Properties{
		Name:          p.Name,
		Type:          CPU,
		VendorID:      p.VendorID,
		DeviceID:      p.DeviceID,
		UUID:          p.UUID,
		Integrated:    p.Integrated,
		ComputeUnits:  p.ExecutionUnits,
		ClockRate:     p.ClockRate,
		MemorySize:    int(p.Memory),
		MaxAllocSize:  int(p.MaxAlloc),
		MaxLocalSize:  int(p.MaxLocal),
		MaxGroupItems: int(p.MaxGroupItems),
		MaxGroupSize:  dimOf(p.MaxGroupSize),
		MaxGroups:     dimOf(p.MaxGroupCount),
		Float16:       p.Float16,
		Float64:       p.Float64,
		Atomic64:      p.Atomic64,
		SubDevices:    len(a.parts),
		DriverVersion: p.DriverVersion,
		APIVersion:    versionText(p.API),
		SPIRVVersion:  versionText(p.SPIRV),
	}
	if p.Type == spec.DeviceTypeGpu {
		out.Type = GPU
	}
	if len(p.SubGroupSizes) > 0 {
		out.MinSubGroupSize, out.MaxSubGroupSize = slices.Min(p.SubGroupSizes), slices.Max(p.SubGroupSizes)
	}
	return out
}

// SubDevices lists the parts of the device that can be opened by themselves, such as its tiles.
func (a *Adapter) SubDevices() []*Adapter { return slices.Clone(a.parts) }

// Discover lists the GPUs and CPUs of a Level Zero driver or loader: discrete GPUs
// first, then integrated ones, then CPUs. lookup returns the driver's C function for
// a name such as "zeInit", or nil if it has none. A device whose properties can't be
// read is left out. That is an error only if no other device is found. If the driver lacks
// calls that this package needs, the error names them all and matches errors.ErrUnsupported.
func Discover(lookup func(name string) unsafe.Pointer) ([]*Adapter, error) {
	if err := ze.CheckCalls(lookup); err != nil {
		return nil, err
	}
	api := ze.Bind(lookup)
	if err := api.Init(); err != nil {
		return nil, err
	}
	adapters, err := newAdapters(api.Devices())
	if len(adapters) == 0 {
		return nil, err
	}
	slices.SortStableFunc(adapters, func(a, b *Adapter) int { return a.rank() - b.rank() })
	return adapters, nil
}

// rank is the sort key of Discover.
func (a *Adapter) rank() int {
	switch {
	case a.limits.Type != spec.DeviceTypeGpu:
		return 2
	case a.limits.Integrated:
		return 1
	}
	return 0
}

// newAdapters wraps the devices that can run kernels. It takes both results of a
// listing, and returns the listing's error joined with those of the devices.
func newAdapters(handles []ze.Device, err error) ([]*Adapter, error) {
	var adapters []*Adapter
	for _, h := range handles {
		p, propertiesErr := h.Properties()
		if propertiesErr != nil {
			err = errors.Join(err, propertiesErr)
			continue
		}
		if (p.Type == spec.DeviceTypeGpu || p.Type == spec.DeviceTypeCpu) && p.ComputeOrdinal >= 0 {
			parts, _ := newAdapters(h.SubDevices()) // the whole device is usable without them
			adapters = append(adapters, &Adapter{handle: h, limits: p, parts: parts})
		}
	}
	return adapters, err
}

// DiscoverSystem is Discover for the system's Level Zero loader. If it finds no
// device, the error says why. The search is made only once in a process.
func DiscoverSystem() ([]*Adapter, error) {
	adapters, err := discoverSystem()
	return slices.Clone(adapters), err
}

var discoverSystem = sync.OnceValues(func() ([]*Adapter, error) {
	lookup, err := ze.OpenLibrary("libze_loader.so.1")
	if errors.Is(err, ze.ErrStatic) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the Level Zero loader is not installed (on Debian, apt-get install libze1): %w", err)
	}
	adapters, err := Discover(lookup)
	switch {
	case len(adapters) > 0:
		return adapters, nil
	case errors.As(err, new(ze.MissingCalls)):
		return nil, fmt.Errorf("libze_loader.so.1: %w", err)
	case err != nil:
		return nil, fmt.Errorf("%s (%w)", thisMachine.diagnose(), err)
	}
	return nil, errors.New(thisMachine.diagnose())
})
