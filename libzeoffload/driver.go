package libzeoffload

import (
	"slices"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/driver/capi" // which also exports the look-up that libze_cpu.so calls
	"github.com/zeoffload/zeoffload/internal/support/private"
	"github.com/zeoffload/zeoffload/plugin"
)

func init() { capi.SetExtras(driverExtras) }

// driverExtras finds the extensions' back ends, and what they add to the driver's modules.
func driverExtras() (capi.Extras, error) {
	var parts []plugin.Extension
	for _, e := range newExtensions() {
		parts = append(parts, plugin.Extension{Name: e.Name, Drivers: onlyBackends(e.Drivers), Libraries: e.Libraries, Imports: e.Imports, Transform: e.Transform})
	}
	if len(parts) == 0 {
		return capi.Extras{}, nil
	}
	p, err := openWith(plugin.Open, parts)
	if err != nil {
		return capi.Extras{}, err
	}
	return private.API(p).DriverExtras(p), nil
}

// onlyBackends leaves Level Zero drivers for the loader to load. It puts an empty back end in the
// place of each, so that the others keep their numbers in a report.
func onlyBackends(drivers []plugin.Driver) []plugin.Driver {
	drivers = slices.Clone(drivers)
	for i, d := range drivers {
		if d.Backend == nil {
			drivers[i] = plugin.Driver{Backend: func() ([]backend.Device, error) { return nil, nil }}
		}
	}
	return drivers
}
