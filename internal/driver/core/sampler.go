package core

import (
	"github.com/zeoffload/zeoffload/internal/imageobject"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Sampler is a ze_sampler_handle_t. A kernel gets a copy of its bits, so a launch may outlive it.
type Sampler struct {
	handle spec.SamplerHandle
	bits   imageobject.Sampler
}

var addressModes = map[spec.SamplerAddressMode]imageobject.Sampler{
	spec.SamplerAddressModeNone:          imageobject.AddressNone,
	spec.SamplerAddressModeRepeat:        imageobject.Repeat,
	spec.SamplerAddressModeClamp:         imageobject.ClampToEdge,
	spec.SamplerAddressModeClampToBorder: imageobject.ClampToBorder,
	spec.SamplerAddressModeMirror:        imageobject.MirroredRepeat,
}

// SamplerCreate is zeSamplerCreate.
func (c *Context) SamplerCreate(d *Device, desc *spec.SamplerDesc, out *spec.SamplerHandle) error {
	if err := c.checkDevice(d); err != nil {
		return err
	}
	bits, known := addressModes[desc.AddressMode]
	switch {
	case !known || desc.FilterMode > spec.SamplerFilterModeLinear:
		return errEnumeration
	case !d.info.Images:
		return errNoImages
	}
	if desc.FilterMode == spec.SamplerFilterModeLinear {
		bits |= imageobject.Linear
	}
	if desc.IsNormalized != 0 {
		bits |= imageobject.Normalized
	}
	s := &Sampler{bits: bits}
	s.handle = samplers.add(s)
	*out = s.handle
	return nil
}

// Destroy is zeSamplerDestroy.
func (s *Sampler) Destroy() error { return samplers.remove(s.handle) }
