package plugin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Build returns the device's native binary of an image, and runs none of its
// code; see device.Device.Build. Extensions transform the image first.
//
// On the CPU device, if the registered libraries supply all of the image's imports, the binary carries
// the ones that it needs. It then loads with or without them registered, and with no C compiler.
// Otherwise its imports are left for Load to link.
func (d *Device) Build(img *image.Image, options ...device.LoadOption) ([]byte, error) {
	r, err := d.resolve(sourceOf(img), nil)
	if err != nil {
		return nil, err
	}
	if len(r.needs) == 0 || !d.isCPUDevice() {
		return d.device.Build(r.image, options...)
	}
	binary, err := d.buildLinked(r, options, nil)
	if failed, ok := errors.AsType[*device.BuildError](err); ok && len(failed.Unresolved) > 0 {
		return d.device.Build(r.image, options...)
	}
	return binary, err
}

// BuildPortable is Build for deployment. It needs the CPU device. The binary has code for every vector width
// of this architecture, and carries its libraries, so it loads on any such processor with no C compiler.
// Any other device, architecture or release of zeoffload builds it again from the SPIR-V in it.
//
// Every import must be supplied, by the device or by a registered library.
func (d *Device) BuildPortable(img *image.Image, options ...device.LoadOption) ([]byte, error) {
	if !d.isCPUDevice() {
		return nil, errkind.Errorf(ErrInvalidArgument, "build: only the CPU device builds portable binaries, and this is %s", d.Properties().Name)
	}
	r, err := d.resolve(sourceOf(img), nil)
	if err != nil {
		return nil, err
	}
	return d.buildLinked(r, options, []device.LoadOption{device.WithBuildOptions(cpubinary.PortableOption)})
}

// buildLinked builds an image with its libraries. common are the options for all of them.
func (d *Device) buildLinked(r *resolved, options, common []device.LoadOption) (binary []byte, err error) {
	b := &builder{device: d, common: common, libraries: map[cache.Key]*built{}}
	program, err := b.build(r, options)
	for _, m := range slices.Backward(b.modules) {
		err = errors.Join(err, m.Close())
	}
	if err != nil {
		return nil, err
	}
	return program.binary, nil
}

// builder loads and links modules as a transaction does, so that the driver builds the same code as it will
// for a Load. But it runs no constructors, and shares no library with the device's programs.
type builder struct {
	device    *Device
	common    []device.LoadOption
	libraries map[cache.Key]*built
	chain     chain
	modules   []*device.Module // in the order of loading
}

type built struct {
	module *device.Module
	binary []byte // which carries the module's libraries
}

func (b *builder) build(r *resolved, options []device.LoadOption) (*built, error) {
	options = slices.Concat(options, b.common)
	var carried []cpubinary.Library
	for _, l := range r.needs {
		library, err := b.library(l, r)
		if err != nil {
			return nil, err
		}
		options = append(options, device.LinkedTo(library.module))
		carried = append(carried, cpubinary.Library{Name: l.Name, Data: library.binary})
	}
	// Start from the SPIR-V, or the driver might hand back a saved binary with the libraries that it had before.
	code, err := withoutNativeCode(r.image)
	if err != nil {
		return nil, err
	}
	m, err := b.device.device.Load(code, options...)
	if err != nil {
		return nil, err
	}
	b.modules = append(b.modules, m)
	binary, err := m.NativeBinary()
	if err != nil {
		return nil, err
	}
	binary, err = cpubinary.Bundle(binary, nil, carried)
	return &built{m, binary}, err
}

// withoutNativeCode returns the SPIR-V of a binary of the CPU device. Any other image is unchanged.
func withoutNativeCode(img *image.Image) (*image.Image, error) {
	if !prepare.IsForCPU(img) {
		return img, nil
	}
	f, err := cpubinary.Open(img.Data)
	if err != nil {
		return nil, err
	}
	return prepare.WithCode(img, f.SPIRV)
}

func (b *builder) library(l *entry, dependant *resolved) (library *built, err error) {
	if done := b.libraries[l.id]; done != nil {
		return done, nil
	}
	if err := b.chain.push(l); err != nil {
		return nil, err
	}
	defer b.chain.pop()
	r, err := b.device.resolve(source{l.Image, l.given, dependant}, nil)
	if err == nil {
		library, err = b.build(r, l.options())
	}
	if err != nil {
		return nil, fmt.Errorf("library %s: %w", l.Name, err)
	}
	b.libraries[l.id] = library
	return library, nil
}
