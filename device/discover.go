package device

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// Type is the kind of hardware.
type Type string

// The types.
const (
	GPU Type = "gpu"
	CPU Type = "cpu"
)

// Properties describes a device.
type Properties struct {
	Name               string
	Type               Type
	VendorID, DeviceID uint32
	ComputeUnits       int // a GPU's execution units, or the cores in use
	MaxAllocSize       int // in bytes
	MaxLocalSize       int // bytes of work-group memory
	MaxGroupItems      int // work-items in a group, over all dimensions
}

// Adapter is a device that a driver offers and that is not open yet.
type Adapter struct {
	handle ze.Device
	limits ze.Properties
}

// Properties describes the device.
func (a *Adapter) Properties() Properties {
	p := &a.limits
	return Properties{
		Name: p.Name, Type: map[ze.DeviceType]Type{ze.GPU: GPU, ze.CPU: CPU}[p.Type], VendorID: p.VendorID, DeviceID: p.DeviceID,
		ComputeUnits: p.ExecutionUnits, MaxAllocSize: int(p.MaxAlloc), MaxLocalSize: int(p.MaxLocal), MaxGroupItems: int(p.MaxGroupItems),
	}
}

// Discover lists the GPUs and CPUs of a Level Zero driver or loader. lookup
// returns its C function for a name such as "zeInit", or nil if it has none.
func Discover(lookup func(name string) unsafe.Pointer) ([]*Adapter, error) {
	api := ze.Bind(lookup)
	if err := api.Init(); err != nil {
		return nil, err
	}
	handles, err := api.Devices()
	if err != nil {
		return nil, err
	}
	var adapters []*Adapter
	for _, h := range handles {
		p, err := h.Properties()
		if err != nil {
			return nil, err
		}
		if (p.Type == ze.GPU || p.Type == ze.CPU) && p.ComputeOrdinal >= 0 {
			adapters = append(adapters, &Adapter{h, p})
		}
	}
	return adapters, nil
}

// DiscoverSystem is Discover for the system's Level Zero loader. If it finds no
// device, the error says why. The loader is asked once in a process.
func DiscoverSystem() ([]*Adapter, error) {
	adapters, err := discoverSystem()
	return slices.Clone(adapters), err
}

var discoverSystem = sync.OnceValues(func() ([]*Adapter, error) {
	lookup, err := ze.OpenLibrary("libze_loader.so.1")
	if err != nil {
		return nil, fmt.Errorf("the Level Zero loader is not installed (on Debian it is in libze1): %w", err)
	}
	adapters, err := Discover(lookup)
	switch {
	case errors.Is(err, ze.Uninitialized):
		return nil, fmt.Errorf("%s (%w)", diagnose("/dev/dri"), err)
	case err == nil && len(adapters) == 0:
		return nil, errors.New(diagnose("/dev/dri"))
	}
	return adapters, err
})

// diagnose says why the loader found no GPU, given the folder of the kernel's render nodes.
func diagnose(dir string) string {
	nodes, _ := filepath.Glob(filepath.Join(dir, "renderD*")) // the pattern is well-formed
	if len(nodes) == 0 {
		return "this machine shows no GPU: " + dir + " has no render node"
	}
	var denied error
	for _, node := range nodes {
		f, err := os.OpenFile(node, os.O_RDWR, 0)
		if err == nil && f.Close() == nil {
			return "no Level Zero driver took this machine's GPU; for an Intel one, install intel-opencl-icd"
		}
		denied = err
	}
	return fmt.Sprintf("%v; add this user to the render group", denied)
}
