package imageobject

import (
	"errors"
	"fmt"
	"slices"
)

// Encoding says what a component's bits mean. The first five numbers are Level Zero's.
type Encoding uint32

// The encodings.
const (
	Unsigned Encoding = iota
	Signed
	Unorm // an unsigned integer that stands for 0 to 1
	Snorm // a signed integer that stands for -1 to 1
	Float // of 32 or 16 bits, or of 11 or 10 with no sign
	SRGB  // as Unorm, but red, green and blue follow the sRGB curve
)

// Component is one number in a texel: Bits bits of the word at Offset, above its lowest Shift.
type Component struct{ Offset, Shift, Bits uint32 }

// Layout is how a texel lies in memory: as words of one size, which hold up to four components.
type Layout struct {
	WordSize   uint32
	Components []Component
}

// Plain returns the layout in which each component has a word to itself.
func Plain(components, bits uint32) Layout {
	l := Layout{WordSize: bits / 8}
	for i := range components {
		l.Components = append(l.Components, Component{Offset: i * l.WordSize, Bits: bits})
	}
	return l
}

// Source is where one of the four channels that a kernel sees comes from: a component's index, or a constant.
type Source uint32

// The constant sources.
const (
	Zero Source = 4 + iota
	One
)

// Channel is the component that a kernel sees as red, green, blue or alpha.
type Channel struct {
	Component        // all zeros if the channel is a constant
	Constant  uint32 // 0 or 1
	Stored    uint32 // 1 if a write stores it, as it is the first channel with its component
}

// Format is what a kernel needs to know to read and write a texel.
type Format struct {
	TexelSize, WordSize uint32
	Encoding            Encoding
	// Order and DataType are SPIR-V's Image Channel Order and Image Channel Data Type, or Unnamed.
	Order, DataType uint32
	Channels        [4]Channel
}

// Unnamed is the Order or the DataType of a format that OpenCL has no name for.
const Unnamed = 0xffff

// Spec describes a format.
type Spec struct {
	Layout   Layout
	Encoding Encoding
	Swizzle  [4]Source // a component that the layout lacks is Zero, or One if it is the fourth
	Depth    bool
}

// NewFormat refuses an encoding that the layout can't have.
func NewFormat(s Spec) (Format, error) {
	components := s.Layout.Components
	bits := components[0].Bits
	switch {
	case s.Encoding == Float && bits != 32 && bits != 16 && bits != 11:
		return Format{}, fmt.Errorf("there are no floats of %d bits", bits)
	case s.Encoding == SRGB && bits != 8:
		return Format{}, errors.New("sRGB needs components of 8 bits")
	}
	for i, source := range s.Swizzle {
		switch isMissing := source < Zero && int(source) >= len(components); {
		case isMissing && source == 3:
			s.Swizzle[i] = One
		case isMissing:
			s.Swizzle[i] = Zero
		}
	}
	f := Format{
		TexelSize: components[len(components)-1].Offset + s.Layout.WordSize,
		WordSize:  s.Layout.WordSize,
		Encoding:  s.Encoding,
		Order:     s.order(),
		DataType:  s.dataType(),
	}
	for i, source := range s.Swizzle {
		channel := &f.Channels[i]
		if source >= Zero {
			channel.Constant = uint32(source - Zero)
			continue
		}
		channel.Component = components[source]
		if slices.Index(s.Swizzle[:], source) == i {
			channel.Stored = 1
		}
	}
	return f, nil
}

// orders has SPIR-V's number for each swizzle that OpenCL names.
var orders = map[[4]Source]uint32{
	{0, Zero, Zero, One}:  0,  // R
	{Zero, Zero, Zero, 0}: 1,  // A
	{0, 1, Zero, One}:     2,  // RG
	{0, Zero, Zero, 1}:    3,  // RA
	{0, 1, 2, One}:        4,  // RGB
	{0, 1, 2, 3}:          5,  // RGBA
	{2, 1, 0, 3}:          6,  // BGRA
	{1, 2, 3, 0}:          7,  // ARGB
	{0, 0, 0, 0}:          8,  // Intensity
	{0, 0, 0, One}:        9,  // Luminance
	{3, 2, 1, 0}:          19, // ABGR
}

var sRGBOrders = map[[4]Source]uint32{
	{0, 1, 2, One}: 15, // sRGB
	{0, 1, 2, 3}:   17, // sRGBA
	{2, 1, 0, 3}:   18, // sBGRA
}

func (s Spec) order() uint32 {
	const depth = 13
	if s.Depth {
		return depth
	}
	table := orders
	if s.Encoding == SRGB {
		table = sRGBOrders
	}
	if order, ok := table[s.Swizzle]; ok {
		return order
	}
	return Unnamed
}

type dataType struct {
	encoding Encoding
	bits     uint32 // of the second component, or of the only one
}

// dataTypes has SPIR-V's number for each type that OpenCL names.
var dataTypes = map[dataType]uint32{
	{Snorm, 8}: 0, {Snorm, 16}: 1,
	{Unorm, 8}: 2, {SRGB, 8}: 2, {Unorm, 16}: 3,
	{Unorm, 6}: 4, {Unorm, 5}: 5, {Unorm, 10}: 16, // 565, 555 and 101010_2
	{Signed, 8}: 7, {Signed, 16}: 8, {Signed, 32}: 9,
	{Unsigned, 8}: 10, {Unsigned, 16}: 11, {Unsigned, 32}: 12,
	{Float, 16}: 13, {Float, 32}: 14,
}

func (s Spec) dataType() uint32 {
	components := s.Layout.Components
	if number, ok := dataTypes[dataType{s.Encoding, components[min(1, len(components)-1)].Bits}]; ok {
		return number
	}
	return Unnamed
}
