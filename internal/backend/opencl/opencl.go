// Package opencl is the back end for any OpenCL device that takes SPIR-V and shares pointers with the host.
//
//	devices, err := opencl.Devices()
//	context, _ := devices[0].NewContext()
//
// It asks little of a runtime: to compile plain kernels, to allocate, to copy and to launch. Package
// legalize rewrites all else that a program needs, such as variables, function pointers and printf,
// into kernels that take a few more buffers. This package owns those buffers:
//
//   - a segment for each module, with its variables (module.go)
//   - a heap for each context, for malloc (context.go)
//   - a report for each queue, with a launch's output and its failure (report.go)
package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// Devices returns the usable devices, GPUs first, in a stable order. It looks for them
// once in a process. If there is none, the error says why.
func Devices() ([]full.Device, error) { return found() }

var found = sync.OnceValues(func() ([]full.Device, error) {
	all, err := cl.Devices()
	if err != nil {
		return nil, err
	}
	var usable []full.Device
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
	slices.SortStableFunc(usable, func(a, b full.Device) int { return compareDevices(a.Info(), b.Info()) })
	return usable, nil
})

// compareDevices goes by name among equals, since a loader's order is that of the files in a folder.
func compareDevices(a, b *backend.Info) int {
	rank := func(info *backend.Info) int {
		switch {
		case info.GPU && !info.Integrated:
			return 0
		case info.GPU:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

// device implements full.Device.
type device struct {
	info backend.Info
	sharing
	handle *cl.Device
	// context serves every full.Context, and is never released. A runtime may
	// start its threads and its compiler with its first context, and end them with its last.
	context func() (*cl.Context, error)
}

func newDevice(handle *cl.Device) (*device, error) {
	if err := checkDevice(handle); err != nil {
		return nil, err
	}
	how, err := chooseSharing(handle)
	if err != nil {
		return nil, err
	}
	return &device{info: describe(handle, how), sharing: how, handle: handle, context: sync.OnceValues(handle.NewContext)}, nil
}

func (d *device) Info() *backend.Info { return &d.info }

func nameOf(d *cl.Device) string { return fmt.Sprintf("OpenCL (%s: %s)", d.Platform, d.Text(cl.Name)) }
