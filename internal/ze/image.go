package ze

import (
	"runtime"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// create makes a call that creates an object, and puts the driver's description in its error.
func (c *Context) create(name string, call func() spec.Result) error {
	result, description := c.device.t.callDescribed(c.device.driver, call)
	return describe(description, result, check(name, result))
}

// NewImage creates an image object. Unless texels is zero, it is a view of the memory at that address.
func (c *Context) NewImage(desc spec.ImageDesc, sRGB bool, texels uint64) (h spec.ImageHandle, err error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	desc.Stype = spec.StructureTypeImageDesc
	if sRGB {
		desc.PNext = chain(&spec.SrgbExtDesc{Stype: spec.StructureTypeSrgbExtDesc, SRGB: 1}, &pins)
	}
	if texels != 0 {
		desc.PNext = chain(&spec.ImagePitchedExpDesc{Stype: spec.StructureTypePitchedImageExpDesc, PNext: desc.PNext, Ptr: uintptr(texels)}, &pins)
	}
	err = c.create("zeImageCreate", func() spec.Result { return c.device.t.ImageCreate(c.h, c.device.h, &desc, &h) })
	return h, err
}

// DestroyImage releases an image object at once.
func (c *Context) DestroyImage(h spec.ImageHandle) error {
	return check("zeImageDestroy", c.device.t.ImageDestroy(h))
}

// NewSampler creates a sampler.
func (c *Context) NewSampler(desc spec.SamplerDesc) (h spec.SamplerHandle, err error) {
	desc.Stype = spec.StructureTypeSamplerDesc
	err = c.create("zeSamplerCreate", func() spec.Result { return c.device.t.SamplerCreate(c.h, c.device.h, &desc, &h) })
	return h, err
}

// DestroySampler releases a sampler at once.
func (c *Context) DestroySampler(h spec.SamplerHandle) error {
	return check("zeSamplerDestroy", c.device.t.SamplerDestroy(h))
}

// Texels is a region of an image object.
type Texels struct {
	Image  spec.ImageHandle
	Region spec.ImageRegion
}

// appendAfter makes a call that appends a command. If after is set, a barrier comes first.
func (l *List) appendAfter(after bool, name string, call func() spec.Result) error {
	if after {
		if err := check("zeCommandListAppendBarrier", l.device.t.CommandListAppendBarrier(l.h, 0, nil)); err != nil {
			return err
		}
	}
	return check(name, call())
}

// WriteImage appends a copy from memory. Go memory must be pinned until it is done.
func (l *List) WriteImage(after bool, dst Texels, src uint64) error {
	return l.appendAfter(after, "zeCommandListAppendImageCopyFromMemory", func() spec.Result {
		return l.device.t.CommandListAppendImageCopyFromMemory(l.h, dst.Image, uintptr(src), &dst.Region, 0, nil)
	})
}

// ReadImage appends a copy to memory. Go memory must be pinned until it is done.
func (l *List) ReadImage(after bool, dst uint64, src Texels) error {
	return l.appendAfter(after, "zeCommandListAppendImageCopyToMemory", func() spec.Result {
		return l.device.t.CommandListAppendImageCopyToMemory(l.h, uintptr(dst), src.Image, &src.Region, 0, nil)
	})
}

// CopyImage appends a copy between two regions of one size.
func (l *List) CopyImage(after bool, dst, src Texels) error {
	return l.appendAfter(after, "zeCommandListAppendImageCopyRegion", func() spec.Result {
		return l.device.t.CommandListAppendImageCopyRegion(l.h, dst.Image, src.Image, &dst.Region, &src.Region, 0, nil)
	})
}
