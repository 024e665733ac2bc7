package core

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/imageobject"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// packed returns a layout. Each field is a component's shift and its width in bits.
func packed(fields [][2]uint32) (l imageobject.Layout) {
	for _, field := range fields {
		l = append(l, imageobject.Component{Shift: field[0], Bits: field[1]})
	}
	return l
}

// imageLayouts lacks the media formats. Level Zero doesn't say where packed components lie;
// docs/image-objects.md does.
var imageLayouts = map[spec.ImageFormatLayout]imageobject.Layout{
	spec.ImageFormatLayout8:        imageobject.Plain(1, 8),
	spec.ImageFormatLayout88:       imageobject.Plain(2, 8),
	spec.ImageFormatLayout888:      imageobject.Plain(3, 8),
	spec.ImageFormatLayout8888:     imageobject.Plain(4, 8),
	spec.ImageFormatLayout16:       imageobject.Plain(1, 16),
	spec.ImageFormatLayout1616:     imageobject.Plain(2, 16),
	spec.ImageFormatLayout161616:   imageobject.Plain(3, 16),
	spec.ImageFormatLayout16161616: imageobject.Plain(4, 16),
	spec.ImageFormatLayout32:       imageobject.Plain(1, 32),
	spec.ImageFormatLayout3232:     imageobject.Plain(2, 32),
	spec.ImageFormatLayout323232:   imageobject.Plain(3, 32),
	spec.ImageFormatLayout32323232: imageobject.Plain(4, 32),
	spec.ImageFormatLayout1010102:  packed([][2]uint32{{0, 10}, {10, 10}, {20, 10}, {30, 2}}),
	spec.ImageFormatLayout111110:   packed([][2]uint32{{0, 11}, {11, 11}, {22, 10}}),
	spec.ImageFormatLayout565:      packed([][2]uint32{{11, 5}, {5, 6}, {0, 5}}),
	spec.ImageFormatLayout5551:     packed([][2]uint32{{10, 5}, {5, 5}, {0, 5}, {15, 1}}),
	spec.ImageFormatLayout4444:     packed([][2]uint32{{8, 4}, {4, 4}, {0, 4}, {12, 4}}),
}

func imageFormat(desc *spec.ImageDesc) (none imageobject.Format, _ error) {
	f := desc.Format
	swizzle := [4]spec.ImageFormatSwizzle{f.X, f.Y, f.Z, f.W}
	layout, known := imageLayouts[f.Layout]
	switch {
	case f.Layout > spec.ImageFormatLayout323232:
		return none, errEnumeration
	case !known:
		return none, Because(spec.ResultErrorUnsupportedImageFormat, errors.New("the device has no media formats"))
	case f.Type > spec.ImageFormatTypeFloat || max(f.X, f.Y, f.Z, f.W) > spec.ImageFormatSwizzleD:
		return none, errEnumeration
	}
	s := imageobject.Spec{
		Layout:   layout,
		Encoding: imageobject.Encoding(f.Type),
		Swizzle:  sourcesOf(swizzle, len(layout)),
		Depth:    f.X == spec.ImageFormatSwizzleD,
	}
	if isSRGB(desc) {
		if s.Encoding != imageobject.Unorm {
			return none, Because(spec.ResultErrorUnsupportedImageFormat, errors.New("sRGB needs the type UNORM"))
		}
		s.Encoding = imageobject.SRGB
	}
	format, err := imageobject.NewFormat(s)
	if err != nil {
		return none, Because(spec.ResultErrorUnsupportedImageFormat, err)
	}
	return format, nil
}

// alphaOrders are the ways in which clients spell OpenCL's orders A and RA, where alpha is the last of one or two components.
var alphaOrders = map[[4]spec.ImageFormatSwizzle][4]imageobject.Source{
	{spec.ImageFormatSwizzle0, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzleA}: orderA,
	{spec.ImageFormatSwizzleA, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzle1}: orderA,
	{spec.ImageFormatSwizzleR, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzleA}: orderRA,
	{spec.ImageFormatSwizzleR, spec.ImageFormatSwizzleA, spec.ImageFormatSwizzle0, spec.ImageFormatSwizzle1}: orderRA,
}

var (
	orderA  = [4]imageobject.Source{imageobject.Zero, imageobject.Zero, imageobject.Zero, 0}
	orderRA = [4]imageobject.Source{0, imageobject.Zero, imageobject.Zero, 1}
)

func sourcesOf(swizzle [4]spec.ImageFormatSwizzle, components int) (sources [4]imageobject.Source) {
	if order, ok := alphaOrders[swizzle]; ok && int(order[3]) == components-1 {
		return order
	}
	for i, s := range swizzle {
		switch s {
		case spec.ImageFormatSwizzleD:
			sources[i] = 0
		case spec.ImageFormatSwizzle1:
			sources[i] = imageobject.One
		case spec.ImageFormatSwizzle0, spec.ImageFormatSwizzleX:
			sources[i] = imageobject.Zero
		default:
			sources[i] = imageobject.Source(s)
		}
	}
	if swizzle[3] == spec.ImageFormatSwizzleX { // as for any image with no alpha
		sources[3] = imageobject.One
	}
	return sources
}

func isSRGB(desc *spec.ImageDesc) bool {
	x := findExtension[spec.SrgbExtDesc](desc.PNext, spec.StructureTypeSrgbExtDesc)
	return x != nil && x.SRGB != 0
}
