package libzeoffload

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/driver/capi" // which also exports the look-up that libze_cpu.so calls
	"github.com/zeoffload/zeoffload/internal/support/private"
	"github.com/zeoffload/zeoffload/plugin"
)

func init() { capi.SetExtras(driverExtras) }

// driverExtras finds the extensions' back ends, and what they add to the driver's modules.
func driverExtras() (capi.Extras, error) {
	var parts []plugin.Extension
	for _, e := range newExtensions() {
		// A Level Zero driver of the vendor's is for the loader to load.
		backends := slices.DeleteFunc(slices.Clone(e.Drivers), func(d plugin.Driver) bool { return d.Backend == nil })
		parts = append(parts, plugin.Extension{Name: e.Name, Drivers: backends, Libraries: e.Libraries, Imports: e.Imports, Transform: e.Transform})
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
