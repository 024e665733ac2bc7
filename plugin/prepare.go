package plugin

import (
	"fmt"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
)

// prepare returns an image as the driver is to get it: transformed by the extensions, and then repaired.
func (d *Device) prepare(img *image.Image) (*image.Image, error) {
	img, err := d.transform(img)
	if err != nil || img.Format != image.SPIRV {
		return img, err
	}
	code, err := prepare.Module(img.Data, d.plugin.supplies)
	if err != nil {
		return nil, fmt.Errorf("prepare: %w", err)
	}
	if code == nil {
		return img, nil
	}
	return prepare.WithCode(img, code)
}

// supplies reports whether a registered library or an extension has the symbol.
func (p *Plugin) supplies(name string) bool {
	_, imported := p.imports[name]
	return imported || len(p.libraries.exporters[name]) > 0
}
