package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
)

// prepare returns the image that the driver is to build: transformed by the extensions, and then repaired.
func (d *Device) prepare(img *image.Image, linked []*Program, carried *catalogue) (*image.Image, error) {
	img, err := d.plugin.transform(img, d.Properties())
	if err != nil {
		return nil, err
	}
	// Leave a binary for another kind of device as it is, so that the driver refuses it.
	if img.Format == image.Native && prepare.IsForCPU(img) != (d.Properties().Type == device.CPU) {
		return img, nil
	}
	isSupplied := func(name string) bool {
		_, imported := d.plugin.imports[name]
		return imported || len(d.plugin.libraries.exporters[name]) > 0 || len(carried.exporters[name]) > 0 ||
			slices.ContainsFunc(linked, func(p *Program) bool { return p.exports(name) })
	}
	properties := d.Properties()
	isHost := properties.Type == device.CPU && properties.Integrated
	img, err = prepare.Image(img, openmp.Target{
		Managed:          d.plugin.launchesRegions,
		IntegerAddresses: d.plugin.launchesRegions && !isHost,
		// Strict mode and checks are there to find mistakes, which takes real threads.
		PreferOneThread: isHost && !d.plugin.checked,
		HasLanes:        d.adapter == d.plugin.embedded,
		Supplies:        isSupplied,
		MayUseRuntime:   d.plugin.libraries.mayUseOpenMP,
	})
	if err != nil {
		return nil, fmt.Errorf("prepare: %w", err)
	}
	return img, nil
}

// mayUseOpenMP reports whether the library that exports a name calls OpenMP's runtime for more than memory.
func (c *catalogue) mayUseOpenMP(name string) bool {
	isCall := func(imported string) bool {
		return openmp.IsRuntimeName(imported) && !strings.HasSuffix(imported, "_shared")
	}
	return slices.ContainsFunc(c.exporters[name], func(l *entry) bool { return slices.ContainsFunc(l.Image.Imports, isCall) })
}

func (p *Program) exports(name string) bool {
	return slices.Contains(p.image.Functions, name) ||
		slices.ContainsFunc(p.image.Globals, func(g image.Global) bool { return g.Name == name })
}
