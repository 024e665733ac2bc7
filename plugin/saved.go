package plugin

// A binary that Device.Build saves for the CPU device carries the libraries that it was linked to. The CPU device
// compiles a library's functions into their callers, so the program's code suits only those very libraries, and
// with them it loads with no C compiler.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// isCPUDevice reports whether this is zeoffload's CPU device, and not another driver's or OpenCL's.
func (d *Device) isCPUDevice() bool {
	p := d.Properties()
	return p.Type == device.CPU && (strings.HasPrefix(p.Name, "zeoffload CPU (") || strings.HasPrefix(p.Name, "zeoffload strict CPU ("))
}

// spirvOf returns an image's SPIR-V, or nil for a native binary that doesn't have it.
func spirvOf(img *image.Image) []byte {
	if img.Format == image.Native {
		return elffile.EmbeddedSPIRV(img.Data)
	}
	return img.Data
}

// openBundle returns the libraries that an image carries, and whether it is a binary with variants or libraries.
func openBundle(img *image.Image) (carried *catalogue, isBundle bool, err error) {
	carried = &catalogue{exporters: map[string][]*entry{}}
	if img == nil || img.Format != image.Native || !prepare.IsForCPU(img) {
		return carried, false, nil
	}
	f, err := cpubinary.Open(img.Data)
	if err != nil {
		return carried, false, nil //nolint:nilerr // the driver refuses it, with the reason
	}
	for _, l := range f.Libraries {
		images, err := image.Parse(l.Data)
		if err != nil {
			return nil, false, fmt.Errorf("library %s: %w", l.Name, err)
		}
		if !prepare.IsForCPU(images[0]) {
			return nil, false, errkind.Errorf(ErrInvalidBinary, "library %s: it is not a binary of the CPU device", l.Name)
		}
		id := cache.KeyOf([]byte("carried"), spirvOf(images[0])) // the same for every build of it
		carried.insert(&entry{Library: Library{l.Name, images[0]}, id: id, given: images[0]})
	}
	return carried, f.IsBundle(), nil
}

// resolved is an image that is ready for the driver, with the libraries that it imports from.
type resolved struct {
	image   *image.Image
	needs   []*entry
	carried *catalogue
}

// source is an image to load.
type source struct {
	image     *image.Image
	given     *image.Image // the image itself, or for a library, entry.given
	dependant *resolved    // for a library, the image that needs it
}

func sourceOf(img *image.Image) source { return source{image: img, given: img} }

// resolve prepares an image and finds its libraries.
func (d *Device) resolve(from source, linked []*Program) (*resolved, error) {
	img := from.image
	carried, isBundle, err := openBundle(from.given)
	if err != nil {
		return nil, err
	}
	if isBundle && !d.isCPUDevice() {
		img, err = prepare.WithCode(img, spirvOf(img))
		if err != nil {
			return nil, err
		}
	}
	img, err = d.prepare(img, linked, carried)
	if err != nil {
		return nil, err
	}
	// A registered library may be the one that its dependant carries. The carried copy is built already.
	if saved := from.dependant.savedCopy(img); saved != nil {
		carried, _, err = openBundle(saved)
		if err != nil {
			return nil, err
		}
		if d.isCPUDevice() {
			img = saved
		}
	}
	// The program's own choice of libraries comes before the file's.
	var fromRegistered, fromCarried []string
	for _, name := range img.Imports {
		switch {
		case len(d.plugin.libraries.exporters[name]) > 0:
			fromRegistered = append(fromRegistered, name)
		case !slices.ContainsFunc(linked, func(p *Program) bool { return p.exports(name) }):
			fromCarried = append(fromCarried, name)
		}
	}
	needs, err := d.plugin.libraries.needs(fromRegistered)
	if err != nil {
		return nil, err
	}
	more, err := carried.needs(fromCarried)
	return &resolved{img, append(needs, more...), carried}, err
}

// savedCopy returns the library that r carries which has the same SPIR-V as img, or nil. r may be nil.
func (r *resolved) savedCopy(img *image.Image) *image.Image {
	if r == nil {
		return nil
	}
	for _, l := range r.carried.all {
		if slices.Equal(spirvOf(l.Image), spirvOf(img)) {
			return l.Image
		}
	}
	return nil
}
