package plugin

// A Level Zero program calls the driver itself, so no plugin loads its modules. A vendor's libzeoffload.so
// therefore has the driver apply the extensions to each module that it is given.

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// DriverExtras returns what the extensions add to zeoffload's driver. The plugin must stay open.
func (runtimeAPI) DriverExtras(p *Plugin) capi.Extras {
	return capi.Extras{Backends: p.backends, Imports: p.imports, Rewrite: p.rewriteModule}
}

// rewriteModule transforms SPIR-V, and copies into it what it imports from the libraries.
func (p *Plugin) rewriteModule(which spec.ZeoffloadBackend, index int, code []byte) (_ []byte, options string, _ error) {
	adapters, err := deviceAPI.DiscoverBackend(capi.Linked, which, false)
	if err != nil {
		return nil, "", err
	}
	on := adapters[index].Properties()
	images, err := image.Parse(code)
	if err != nil {
		return nil, "", err
	}
	img, err := p.transform(images[0], on)
	if err != nil {
		return nil, "", err
	}
	s := staticLink{plugin: p, on: on}
	if err := s.gather(img); err != nil {
		return nil, "", err
	}
	// Dependants come first, so that each library is copied from once, and its variables exist once.
	for _, l := range slices.Backward(s.libraries) {
		img, err = prepare.Supply(img, l.Name, l.Image)
		if err != nil {
			return nil, "", fmt.Errorf("library %s: %w", l.Name, err)
		}
	}
	return img.Data, img.CompileOptions + " " + img.LinkOptions, nil
}

// staticLink finds the libraries that a module needs, directly or not.
type staticLink struct {
	plugin    *Plugin
	on        device.Properties
	chain     chain
	libraries []Library // transformed; each is after those that it imports from
	done      []*entry
}

func (s *staticLink) gather(img *image.Image) error {
	needs, err := s.plugin.libraries.needs(img.Imports)
	if err != nil {
		return err
	}
	for _, l := range needs {
		if slices.Contains(s.done, l) {
			continue
		}
		if err := s.add(l); err != nil {
			return err
		}
	}
	return nil
}

func (s *staticLink) add(l *entry) error {
	if err := s.chain.push(l); err != nil {
		return err
	}
	defer s.chain.pop()
	img, err := s.plugin.transform(l.Image, s.on)
	if err != nil {
		return err
	}
	for _, kind := range []elfscan.Kind{elfscan.Constructor, elfscan.Destructor} {
		if symbols, err := elfscan.Decode(img.GlobalNames(), kind); err != nil || len(symbols) > 0 {
			return fmt.Errorf("library %s has constructors or destructors, which a driver doesn't run", l.Name)
		}
	}
	if err := s.gather(img); err != nil {
		return err
	}
	s.done = append(s.done, l)
	s.libraries = append(s.libraries, Library{l.Name, img})
	return nil
}
