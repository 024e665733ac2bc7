package capi

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/cpu"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/opencl"
	"github.com/zeoffload/zeoffload/internal/backend/plain"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// finder finds the devices of a back end, or says why there are none. Each call gives the same ones.
type finder func() ([]full.Device, error)

// backends are the built-in back ends, and one more for each device that Add was given.
var backends = struct {
	sync.Mutex
	finders map[spec.ZeoffloadBackend]finder
	added   map[backend.Device]spec.ZeoffloadBackend
}{
	finders: map[spec.ZeoffloadBackend]finder{
		spec.ZeoffloadBackendCpu:    only(cpu.Device{}),
		spec.ZeoffloadBackendOpencl: sync.OnceValues(findOpenCL),
	},
	added: map[backend.Device]spec.ZeoffloadBackend{},
}

func only(device full.Device) finder {
	return func() ([]full.Device, error) { return []full.Device{device}, nil }
}

func findOpenCL() ([]full.Device, error) {
	found, err := opencl.Devices()
	if err != nil {
		return nil, err
	}
	devices := make([]full.Device, len(found))
	for i, hardware := range found {
		devices[i], err = plain.Complete(hardware)
		if err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// finderOf returns nil for an unknown back end.
func finderOf(which spec.ZeoffloadBackend) finder {
	backends.Lock()
	defer backends.Unlock()
	return backends.finders[which]
}

// Add makes a vendor's device a back end of the driver, for as long as the process lasts. It returns the number
// that asks zeInitDrivers for it. The same device gets the same number again.
func Add(hardware backend.Device) (spec.ZeoffloadBackend, error) {
	const first spec.ZeoffloadBackend = 1 << 16 // clear of the built-in back ends
	switch {
	case hardware == nil:
		return 0, errors.New("a device is nil")
	case !reflect.ValueOf(hardware).Comparable():
		return 0, fmt.Errorf("a device of type %T can't be compared; use a pointer to it", hardware)
	}
	device, err := plain.Complete(hardware)
	if err != nil {
		return 0, err
	}
	backends.Lock()
	defer backends.Unlock()
	number, known := backends.added[hardware]
	if !known {
		number = first + spec.ZeoffloadBackend(len(backends.added))
		backends.added[hardware] = number
		backends.finders[number] = only(device)
	}
	return number, nil
}
