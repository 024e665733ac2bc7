// Package opencl is the back end for any OpenCL device that takes SPIR-V and shares pointers with the host.
//
//	devices, err := opencl.Devices()
//
// It implements package backend, as a vendor's back end does.
package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// Devices returns the usable devices, GPUs first, in a stable order. It looks for them
// once in a process. If there is none, the error says why.
func Devices() ([]backend.Device, error) { return found() }

var found = sync.OnceValues(func() ([]backend.Device, error) {
	all, err := cl.Devices()
	if err != nil {
		return nil, err
	}
	var usable []backend.Device
	var reasons []error
	for _, handle := range all {
		d, err := newDevice(handle)
		if err != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", nameOf(handle), err))
			continue
		}
		usable = append(usable, d)
	}
	if len(usable) == 0 {
		return nil, errors.Join(reasons...)
	}
	slices.SortStableFunc(usable, func(a, b backend.Device) int { return compareDevices(a.Info(), b.Info()) })
	return usable, nil
})

// compareDevices goes by name among equals, since a loader's order is that of the files in a folder.
func compareDevices(a, b backend.Info) int {
	rank := func(info backend.Info) int {
		switch {
		case !info.CPU && !info.Integrated:
			return 0
		case !info.CPU:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

// device implements backend.Device.
type device struct {
	info backend.Info
	sharing
	handle *cl.Device
	// context is made at the first use, and is never released. A runtime may start
	// its threads and its compiler with its first context, and end them with its last.
	context func() (*cl.Context, error)

	memoryLock  sync.RWMutex
	allocations map[*allocation]bool
}

func newDevice(handle *cl.Device) (*device, error) {
	if err := checkDevice(handle); err != nil {
		return nil, err
	}
	how, err := chooseSharing(handle)
	if err != nil {
		return nil, err
	}
	context := sync.OnceValues(handle.NewContext)
	return &device{info: describe(handle, how), sharing: how, handle: handle, context: context, allocations: map[*allocation]bool{}}, nil
}

func (d *device) Info() backend.Info { return d.info }

// liveContext fails once the runtime has shut down.
func (d *device) liveContext() (*cl.Context, error) {
	if err := cl.CheckAlive(); err != nil {
		return nil, err
	}
	return d.context()
}

func nameOf(d *cl.Device) string { return fmt.Sprintf("OpenCL (%s: %s)", d.Platform, d.Text(cl.Name)) }
