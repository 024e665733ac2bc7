package device

import (
	"errors"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Arg passes the image object to a kernel. It must be a whole one, of the parameter's ImageType.
func (img ImageObject) Arg() Arg {
	if !img.isWhole() {
		return Arg{kind: refused, raw: []byte("it is not a whole image object")}
	}
	return Arg{kind: image.ImageObject, size: 8, bits: uint64(img.whole.handle), image: img.whole}
}

// suits reports whether the image object is of a parameter's type, such as "read_only image2d_depth_t".
func (whole *imageObject) suits(p *image.Param) bool {
	_, name, _ := strings.Cut(p.Type, " ")
	return ImageType(strings.Replace(name, "_depth", "", 1)) == whole.desc.Type
}

// Sampler says how a kernel reads an image object. It is a plain value, with nothing to create or free.
// The zero Sampler takes the nearest texel, counts coordinates in texels, and clamps them to the edge.
type Sampler struct {
	Addressing Addressing
	Linear     bool // it interpolates between neighbouring texels, which must not be integers
	Normalized bool // coordinates run from 0 to 1
}

// Addressing is what a Sampler does with a coordinate that is outside the image.
type Addressing uint8

// The addressing modes. OpenCL defines the two that repeat only for a Normalized sampler.
const (
	ClampToEdge   Addressing = iota
	ClampToBorder            // gives zeros, but 1 for an alpha that the format lacks
	Repeat
	MirroredRepeat
	NoAddressing // the kernel promises to stay inside
)

var addressModes = [...]spec.SamplerAddressMode{
	ClampToEdge: spec.SamplerAddressModeClamp, ClampToBorder: spec.SamplerAddressModeClampToBorder,
	Repeat: spec.SamplerAddressModeRepeat, MirroredRepeat: spec.SamplerAddressModeMirror, NoAddressing: spec.SamplerAddressModeNone,
}

// The bits of a sampler's Arg, above its Addressing.
const linearBit, normalizedBit = 1 << 8, 1 << 9

// Arg passes the sampler to a kernel.
func (s Sampler) Arg() Arg {
	if int(s.Addressing) >= len(addressModes) {
		return Arg{kind: refused, raw: []byte("the sampler has no such addressing mode")}
	}
	a := Arg{kind: image.Sampler, size: 8, bits: uint64(s.Addressing)}
	if s.Linear {
		a.bits |= linearBit
	}
	if s.Normalized {
		a.bits |= normalizedBit
	}
	return a
}

// samplers has the driver's object for each Sampler that a device's launches have used, by the bits of its Arg.
type samplers struct {
	mu      sync.Mutex
	handles map[uint64]spec.SamplerHandle
}

// create makes sure that there is a handle.
func (s *samplers) create(context *ze.Context, bits uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handles[bits] != 0 {
		return nil
	}
	desc := spec.SamplerDesc{AddressMode: addressModes[Addressing(bits)]}
	if bits&linearBit != 0 {
		desc.FilterMode = spec.SamplerFilterModeLinear
	}
	if bits&normalizedBit != 0 {
		desc.IsNormalized = 1
	}
	handle, err := context.NewSampler(desc)
	if err != nil {
		return err
	}
	if s.handles == nil {
		s.handles = map[uint64]spec.SamplerHandle{}
	}
	s.handles[bits] = handle
	return nil
}

func (s *samplers) handle(bits uint64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return uint64(s.handles[bits])
}

// destroy is part of closing the device, when no queue is left.
func (s *samplers) destroy(context *ze.Context) error {
	var errs []error
	for _, handle := range s.handles {
		errs = append(errs, context.DestroySampler(handle))
	}
	return errors.Join(errs...)
}
