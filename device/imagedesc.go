package device

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// ImageDesc describes an image object.
type ImageDesc struct {
	Type ImageType
	// Size is in texels. An array's layers are the dimension after its last: Y for Image1DArray, and Z for Image2DArray.
	Size    Dim
	Order   ChannelOrder
	Channel ChannelType
	// Memory, unless it is zero, holds the texels of an ImageBuffer, which is then a view of it.
	// It must be part of an allocation, at a multiple of 4 bytes.
	Memory Memory
}

// ImageType is the type of parameter that takes an image object, as OpenCL C spells it.
type ImageType string

// The types. The two-dimensional ones serve for depth images too.
const (
	Image1D      ImageType = "image1d_t"
	Image1DArray ImageType = "image1d_array_t"
	ImageBuffer  ImageType = "image1d_buffer_t"
	Image2D      ImageType = "image2d_t"
	Image2DArray ImageType = "image2d_array_t"
	Image3D      ImageType = "image3d_t"
)

var imageTypes = map[ImageType]struct {
	number     spec.ImageType
	dimensions int
}{
	Image1D: {spec.ImageType1d, 1}, Image1DArray: {spec.ImageType1darray, 2}, ImageBuffer: {spec.ImageTypeBuffer, 1},
	Image2D: {spec.ImageType2d, 2}, Image2DArray: {spec.ImageType2darray, 3}, Image3D: {spec.ImageType3d, 3},
}

// ChannelOrder lists a texel's channels as they lie in memory.
// A kernel reads a colour that is absent as 0, and an alpha that is absent as 1.
type ChannelOrder string

// The orders, which are OpenCL's.
const (
	OrderR         ChannelOrder = "R"
	OrderA         ChannelOrder = "A"
	OrderRG        ChannelOrder = "RG"
	OrderRA        ChannelOrder = "RA"
	OrderRGB       ChannelOrder = "RGB"
	OrderRGBA      ChannelOrder = "RGBA"
	OrderBGRA      ChannelOrder = "BGRA"
	OrderARGB      ChannelOrder = "ARGB"
	OrderABGR      ChannelOrder = "ABGR"
	OrderIntensity ChannelOrder = "intensity" // one value for all four channels
	OrderLuminance ChannelOrder = "luminance" // one value for the three colours
	OrderDepth     ChannelOrder = "depth"
	OrderSRGBA     ChannelOrder = "sRGBA" // the colours follow the sRGB curve; it needs Unorm8
	OrderSBGRA     ChannelOrder = "sBGRA"
)

// orders gives each order's components, and which of them a kernel sees as red, green, blue and alpha.
// In Level Zero's swizzles, R, G, B and A stand for the first to the fourth component.
var orders = map[ChannelOrder]struct {
	components int
	swizzle    string
}{
	OrderR: {1, "R001"}, OrderA: {1, "000A"}, OrderIntensity: {1, "RRRR"}, OrderLuminance: {1, "RRR1"}, OrderDepth: {1, "D001"},
	OrderRG: {2, "RG01"}, OrderRA: {2, "R00A"}, OrderRGB: {3, "RGB1"},
	OrderRGBA: {4, "RGBA"}, OrderBGRA: {4, "BGRA"}, OrderARGB: {4, "GBAR"}, OrderABGR: {4, "ABGR"},
	OrderSRGBA: {4, "RGBA"}, OrderSBGRA: {4, "BGRA"},
}

var swizzles = map[byte]spec.ImageFormatSwizzle{
	'R': spec.ImageFormatSwizzleR, 'G': spec.ImageFormatSwizzleG, 'B': spec.ImageFormatSwizzleB, 'A': spec.ImageFormatSwizzleA,
	'0': spec.ImageFormatSwizzle0, '1': spec.ImageFormatSwizzle1, 'D': spec.ImageFormatSwizzleD,
}

// ChannelType is how each of a texel's channels is stored.
type ChannelType string

// The channel types. A kernel reads the integers with read_imagei or read_imageui, and the rest with read_imagef.
const (
	Unorm8  ChannelType = "unorm8" // a uint8 that stands for 0 to 1
	Unorm16 ChannelType = "unorm16"
	Snorm8  ChannelType = "snorm8" // an int8 that stands for -1 to 1
	Snorm16 ChannelType = "snorm16"
	Uint8   ChannelType = "uint8"
	Uint16  ChannelType = "uint16"
	Uint32  ChannelType = "uint32"
	Int8    ChannelType = "int8"
	Int16   ChannelType = "int16"
	Int32   ChannelType = "int32"
	Float16 ChannelType = "float16"
	Float32 ChannelType = "float32"
)

var channelTypes = map[ChannelType]struct {
	number spec.ImageFormatType
	size   int
}{
	Unorm8: {spec.ImageFormatTypeUnorm, 1}, Unorm16: {spec.ImageFormatTypeUnorm, 2},
	Snorm8: {spec.ImageFormatTypeSnorm, 1}, Snorm16: {spec.ImageFormatTypeSnorm, 2},
	Uint8: {spec.ImageFormatTypeUint, 1}, Uint16: {spec.ImageFormatTypeUint, 2}, Uint32: {spec.ImageFormatTypeUint, 4},
	Int8: {spec.ImageFormatTypeSint, 1}, Int16: {spec.ImageFormatTypeSint, 2}, Int32: {spec.ImageFormatTypeSint, 4},
	Float16: {spec.ImageFormatTypeFloat, 2}, Float32: {spec.ImageFormatTypeFloat, 4},
}

// layouts has those of one to four components, by the size of each.
var layouts = map[int][4]spec.ImageFormatLayout{
	1: {spec.ImageFormatLayout8, spec.ImageFormatLayout88, spec.ImageFormatLayout888, spec.ImageFormatLayout8888},
	2: {spec.ImageFormatLayout16, spec.ImageFormatLayout1616, spec.ImageFormatLayout161616, spec.ImageFormatLayout16161616},
	4: {spec.ImageFormatLayout32, spec.ImageFormatLayout3232, spec.ImageFormatLayout323232, spec.ImageFormatLayout32323232},
}

// TexelSize returns the bytes of one texel, or zero if the order or the channel type is unknown.
func (desc ImageDesc) TexelSize() int {
	return orders[desc.Order].components * channelTypes[desc.Channel].size
}

func (desc ImageDesc) isSRGB() bool { return desc.Order == OrderSRGBA || desc.Order == OrderSBGRA }

func (desc ImageDesc) isView() bool { return desc.Memory != Memory{} }

// checkMemory returns an error if a view's memory can't be used on d.
func (desc ImageDesc) checkMemory(d *Device) error {
	if !desc.isView() {
		return nil
	}
	return desc.Memory.checkUsable(d)
}

// forDriver checks a description, and translates it.
func (desc ImageDesc) forDriver() (out spec.ImageDesc, _ error) {
	t, order, channel := imageTypes[desc.Type], orders[desc.Order], channelTypes[desc.Channel]
	limits := [3]uint32{1, 1, 1}
	for d := range t.dimensions {
		limits[d] = math.MaxInt32
	}
	size, fits := desc.Size.within(limits)
	switch {
	case t.dimensions == 0:
		return out, invalidf("no such type of image: %q", desc.Type)
	case order.components == 0:
		return out, invalidf("no such channel order: %q", desc.Order)
	case channel.size == 0:
		return out, invalidf("no such channel type: %q", desc.Channel)
	case desc.isSRGB() && desc.Channel != Unorm8:
		return out, invalidf("the order %s needs the channel type %s", desc.Order, Unorm8)
	case desc.isView() && desc.Type != ImageBuffer:
		return out, invalidf("only an %s can be a view of memory", ImageBuffer)
	case !fits:
		return out, invalidf("the size of an %s must be from 1,1,1 to %v", desc.Type, dimOf(limits))
	case desc.isView() && (desc.Memory.size < desc.Size.X*desc.TexelSize() || desc.Memory.allocation == nil || desc.Memory.address%4 != 0):
		return out, invalidf("the texels need %d bytes of an allocation, at a multiple of 4", desc.Size.X*desc.TexelSize())
	}
	s := order.swizzle
	out = spec.ImageDesc{
		Flags: spec.ImageFlagKernelWrite, Type: t.number, Width: uint64(size[0]), Height: size[1], Depth: size[2],
		Format: spec.ImageFormat{
			Layout: layouts[channel.size][order.components-1], Type: channel.number,
			X: swizzles[s[0]], Y: swizzles[s[1]], Z: swizzles[s[2]], W: swizzles[s[3]],
		},
	}
	switch desc.Type {
	case Image1DArray:
		out.Arraylevels = out.Height
		out.Height = 1
	case Image2DArray:
		out.Arraylevels = out.Depth
		out.Depth = 1
	case ImageBuffer:
		if !desc.isView() { // Level Zero then counts bytes
			out.Width *= uint64(desc.TexelSize())
		}
	}
	return out, nil
}
