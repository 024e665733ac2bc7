package core

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/imageobject"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// The limits of an image. A float can name the centre of each texel, except in a buffer, which has no sampler.
const (
	maxImageWidth  = 1 << 22
	maxImageSide   = 1 << 15 // of a 2-D image
	maxImageDepth  = 1 << 11 // each side of a 3-D image, and the number of layers
	maxImageBuffer = math.MaxInt32
)

var imageExtensions = []string{
	"ZE_extension_image_copy", "ZE_extension_srgb", "ZE_extension_image_query_alloc_properties", "ZE_experimental_image_memory_properties",
}

var errNoImages = Because(errUnsupported, errors.New("the device has no images or samplers; zeoffload's CPU device does"))

// imageTypes gives the type of parameter that takes each type of image.
var imageTypes = map[spec.ImageType]spirv.ImageType{
	spec.ImageType1d:      {Dim: spirv.Dim1D},
	spec.ImageType1darray: {Dim: spirv.Dim1D, Arrayed: true},
	spec.ImageType2d:      {Dim: spirv.Dim2D},
	spec.ImageType2darray: {Dim: spirv.Dim2D, Arrayed: true},
	spec.ImageType3d:      {Dim: spirv.Dim3D},
	spec.ImageTypeBuffer:  {Dim: spirv.DimBuffer},
}

// Image is a ze_image_handle_t. It has one allocation of device memory: a descriptor, and then
// the texels, unless it is a view of the client's memory.
type Image struct {
	handle     spec.ImageHandle
	memory     *region
	imageType  spec.ImageType
	descriptor imageobject.Descriptor
}

// GetImageProperties is zeDeviceGetImageProperties. Zeros say that there are no images.
func (d *Device) GetImageProperties(p *spec.DeviceImageProperties) error {
	*p = spec.DeviceImageProperties{Stype: p.Stype, PNext: p.PNext}
	if !d.info.Images {
		return nil
	}
	p.MaxImageDims1D = maxImageWidth
	p.MaxImageDims2D = maxImageSide
	p.MaxImageDims3D = maxImageDepth
	p.MaxImageArraySlices = maxImageDepth
	p.MaxImageBufferSize = maxImageBuffer
	p.MaxSamplers = uint32(d.info.MaxArgsSize / 8) // each is an argument like any other
	p.MaxReadImageArgs = p.MaxSamplers
	p.MaxWriteImageArgs = p.MaxSamplers
	return nil
}

// ImageGetProperties is zeImageGetProperties. Integers can't be filtered.
func (d *Device) ImageGetProperties(desc *spec.ImageDesc, p *spec.ImageProperties) error {
	p.SamplerFilterFlags = 0
	format, err := d.checkImage(desc)
	if err != nil {
		if result, _ := Explain(err); result == errEnumeration {
			return err
		}
		return nil // no filter is how this call says "unsupported"
	}
	p.SamplerFilterFlags = spec.ImageSamplerFilterFlagPoint
	if format.Encoding != imageobject.Unsigned && format.Encoding != imageobject.Signed {
		p.SamplerFilterFlags |= spec.ImageSamplerFilterFlagLinear
	}
	return nil
}

// checkImage checks all of a descriptor but the size.
func (d *Device) checkImage(desc *spec.ImageDesc) (imageobject.Format, error) {
	switch {
	case desc.Flags > spec.ImageFlagKernelWrite|spec.ImageFlagBiasUncached || desc.Type > spec.ImageTypeBuffer:
		return imageobject.Format{}, errEnumeration
	case !d.info.Images:
		return imageobject.Format{}, errNoImages
	case desc.Miplevels != 0:
		return imageobject.Format{}, Because(errUnsupported, errors.New("an image can't have mipmap levels"))
	}
	return imageFormat(desc)
}

// imageSize returns the size in texels, as a Descriptor has it.
func imageSize(desc *spec.ImageDesc, texelSize uint32) (size [3]uint32, _ error) {
	wanted := [3]uint64{desc.Width, 1, 1}
	limits := [3]uint64{maxImageSide, maxImageSide, maxImageDepth}
	switch desc.Type {
	case spec.ImageType1d:
		limits[0] = maxImageWidth
	case spec.ImageType1darray:
		limits = [3]uint64{maxImageWidth, maxImageDepth, 1}
		wanted[1] = uint64(desc.Arraylevels)
	case spec.ImageType2d:
		wanted[1] = uint64(desc.Height)
	case spec.ImageType2darray:
		wanted = [3]uint64{desc.Width, uint64(desc.Height), uint64(desc.Arraylevels)}
	case spec.ImageType3d:
		limits = [3]uint64{maxImageDepth, maxImageDepth, maxImageDepth}
		wanted = [3]uint64{desc.Width, uint64(desc.Height), uint64(desc.Depth)}
	case spec.ImageTypeBuffer:
		limits[0] = maxImageBuffer / uint64(texelSize)
		if _, isView := viewedMemory(desc); isView { // clients then count texels
			break
		}
		if desc.Width%uint64(texelSize) != 0 {
			return size, fmt.Errorf("a buffer image's width is in bytes, and %d is not a whole number of texels of %d", desc.Width, texelSize)
		}
		wanted[0] /= uint64(texelSize)
	}
	for d, n := range wanted {
		if n == 0 || n > limits[d] {
			return size, fmt.Errorf("an %s can't be %d texels long in dimension %d: the range is 1 to %d", imageTypes[desc.Type].Name(), n, d, limits[d])
		}
		size[d] = uint32(n)
	}
	return size, nil
}

// ImageCreate is zeImageCreate.
func (c *Context) ImageCreate(d *Device, desc *spec.ImageDesc, out *spec.ImageHandle) error {
	if err := c.checkDevice(d); err != nil {
		return err
	}
	format, err := d.checkImage(desc)
	if err != nil {
		return err
	}
	size, err := imageSize(desc, format.TexelSize)
	if err != nil {
		return Because(spec.ResultErrorUnsupportedSize, err)
	}
	i := &Image{imageType: desc.Type, descriptor: imageobject.Descriptor{Size: size, Format: format}}
	if err := i.allocate(c, desc); err != nil {
		return err
	}
	if err := c.transfer(i.memory.address, i.descriptor.Bytes(), toDevice); err != nil {
		return errors.Join(err, i.memory.remove())
	}
	i.handle = images.add(i)
	*out = i.handle
	return nil
}

// allocate sets the image's memory, and the address of its texels.
func (i *Image) allocate(c *Context, desc *spec.ImageDesc) error {
	const texelsOffset = 256
	var _ [texelsOffset - unsafe.Sizeof(i.descriptor)]byte // the descriptor must end before that
	if limit := min(imageobject.MaxBytes, c.device.info.MaxAllocSize); uint64(i.bytes()) > limit {
		return Because(spec.ResultErrorOutOfDeviceMemory, fmt.Errorf("an image of %d bytes is over the limit of %d", i.bytes(), limit))
	}
	size := texelsOffset + i.bytes()
	texels, isView := viewedMemory(desc)
	if isView {
		if err := i.checkView(c, texels); err != nil {
			return err
		}
		size = texelsOffset
	}
	var address uintptr
	if err := c.allocate(backend.DeviceMemory, c.device.handle, size, 0, &address); err != nil {
		return err
	}
	i.memory = regionAt(address)
	if isView {
		i.memory.viewed.Store(regionAt(texels))
	} else {
		texels = address + texelsOffset
	}
	i.descriptor.Texels = uint64(texels)
	return nil
}

// viewedMemory returns the address that the client gives for the texels, if it gives one.
func viewedMemory(desc *spec.ImageDesc) (address uintptr, isView bool) {
	if x := findExtension[spec.ImagePitchedExpDesc](desc.PNext, spec.StructureTypePitchedImageExpDesc); x != nil {
		return x.Ptr, true
	}
	return 0, false
}

func (i *Image) checkView(c *Context, texels uintptr) error {
	switch r := c.allocationAt(texels); {
	case i.imageType != spec.ImageTypeBuffer:
		return Because(errUnsupported, errors.New("only a buffer image can be a view of memory"))
	case r == nil || i.bytes() > r.address+r.size-texels:
		return Because(errArgument, fmt.Errorf("the image's %d bytes at %#x are not in one allocation of its context", i.bytes(), texels))
	case texels%4 != 0:
		return Because(spec.ResultErrorUnsupportedAlignment, fmt.Errorf("the texels are at %#x, which is not a multiple of 4", texels))
	}
	return nil
}

func (i *Image) rowPitch() uintptr {
	return uintptr(i.descriptor.Size[0]) * uintptr(i.descriptor.TexelSize)
}

func (i *Image) slicePitch() uintptr { return i.rowPitch() * uintptr(i.descriptor.Size[1]) }

func (i *Image) bytes() uintptr { return i.slicePitch() * uintptr(i.descriptor.Size[2]) }

// Destroy is zeImageDestroy.
func (i *Image) Destroy() error {
	if err := images.remove(i.handle); err != nil {
		return err
	}
	if regionAt(i.memory.address) != i.memory { // it went with its context
		return nil
	}
	return i.memory.remove()
}

// GetMemoryPropertiesExp is zeImageGetMemoryPropertiesExp.
func (i *Image) GetMemoryPropertiesExp(p *spec.ImageMemoryPropertiesExp) error {
	p.Size = uint64(i.bytes())
	p.RowPitch = uint64(i.rowPitch())
	p.SlicePitch = uint64(i.slicePitch())
	return nil
}

// ImageGetAllocPropertiesExt is zeImageGetAllocPropertiesExt.
func (c *Context) ImageGetAllocPropertiesExt(i *Image, p *spec.ImageAllocationExtProperties) error {
	p.Id = i.memory.id
	return c.device.answerExtensions(p.PNext, nil)
}

// MakeImageResident is zeContextMakeImageResident.
func (c *Context) MakeImageResident(d *Device, i *Image) error {
	return c.setResident(d, i.memory.address, true)
}

// EvictImage is zeContextEvictImage.
func (c *Context) EvictImage(d *Device, i *Image) error {
	return c.setResident(d, i.memory.address, false)
}

// imageOrSampler returns what a kernel gets for a handle that is the argument of such a parameter.
func (k *Kernel) imageOrSampler(p *spirv.Param, handle uintptr) (uint64, error) {
	if p.Type.Kind == spirv.Sampler {
		s := samplers.find(spec.SamplerHandle(handle))
		if s == nil {
			return 0, fmt.Errorf("%#x is not the handle of a sampler", handle)
		}
		return uint64(s.bits), nil
	}
	i := images.find(spec.ImageHandle(handle))
	if i == nil {
		return 0, fmt.Errorf("%#x is not the handle of an image", handle)
	}
	switch want, got := p.Type.Image(), imageTypes[i.imageType]; {
	case i.memory.context.device.backend != k.module.context.device.backend:
		return 0, errors.New("the image is of another device")
	case want.Dim != got.Dim || want.Arrayed != got.Arrayed:
		return 0, fmt.Errorf("the parameter is an %s, and the image is an %s", want.Name(), got.Name())
	}
	return uint64(i.memory.address), nil
}
