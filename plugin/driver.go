package plugin

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Driver is a source of devices: a back end, a Level Zero driver or a loader. Set one of its fields.
type Driver struct {
	// Lookup gives the entry points of a driver that is linked into the program; see device.Discover.
	Lookup func(name string) unsafe.Pointer
	// Path names a shared library, which stays loaded until the process ends.
	Path string
	// Backend finds the devices of a back end, which zeoffload's own driver then serves. It is called by each Open,
	// and should give the same devices each time. With no hardware it returns none, and no error.
	Backend func() ([]backend.Device, error)
}

// LeftOut says why extensions' drivers or devices are not among Devices: a driver lacks calls, a back end
// has failed, or a device's Info is not complete. A driver that simply finds no hardware has no entry.
func (p *Plugin) LeftOut() []error { return slices.Clone(p.leftOut) }

func (p *Plugin) addDrivers(extension string, drivers []Driver) error {
	for i, d := range drivers {
		leaveOut := func(reason error) {
			name := d.Path
			if name == "" {
				name = fmt.Sprint("driver ", i)
			}
			reason = fmt.Errorf("extension %q: %s: %w", extension, name, reason)
			p.leftOut = append(p.leftOut, reason)
			p.log.Debug("left out", zap.Error(reason))
		}
		var err error
		switch {
		case d.Backend != nil && d.Lookup == nil && d.Path == "":
			p.addBackend(d.Backend, leaveOut)
		case d.Backend == nil && (d.Lookup == nil) != (d.Path == ""):
			err = p.addLevelZero(d, leaveOut)
		default:
			err = errkind.Errorf(ErrInvalidArgument, "a driver needs either Lookup, Path or Backend")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plugin) addLevelZero(d Driver, leaveOut func(error)) (err error) {
	if d.Lookup == nil {
		d.Lookup, err = ze.OpenLibrary(d.Path)
	}
	if err != nil {
		return err
	}
	adapters, err := device.Discover(d.Lookup)
	switch {
	case errors.As(err, new(ze.MissingCalls)):
		leaveOut(err)
	case errors.Is(err, spec.ResultErrorUninitialized): // it has found none of its hardware
	case err != nil:
		return err
	}
	p.added = append(p.added, adapters...)
	return nil
}

func (p *Plugin) addBackend(find func() ([]backend.Device, error), leaveOut func(error)) {
	devices, err := find()
	if err != nil {
		leaveOut(err)
	}
	for _, hardware := range devices {
		if err := p.addDevice(hardware); err != nil {
			leaveOut(err)
		}
	}
}

func (p *Plugin) addDevice(hardware backend.Device) error {
	number, err := capi.Add(hardware)
	if err != nil {
		return err
	}
	p.backends = append(p.backends, number)
	adapters, err := deviceAPI.DiscoverBackend(capi.Linked, number, false)
	p.added = append(p.added, adapters...)
	return err
}
