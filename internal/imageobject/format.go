package imageobject

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Encoding says what a component's bits mean. The first five numbers are Level Zero's.
type Encoding uint32

// The encodings. A kernel takes a slower path for those after Float.
const (
	Unsigned Encoding = iota
	Signed
	Unorm // an unsigned integer that stands for 0 to 1
	Snorm // a signed integer that stands for -1 to 1
	Float
	SRGB // as Unorm, but red, green and blue follow the sRGB curve

	// Only a Channel has these.

	SmallFloat // with 5 bits of exponent: a half, or 11 or 10 bits with no sign
	WideUnorm  // of 32 bits
)

// Component is one number in a texel: Bits bits, above the texel's lowest Shift.
type Component struct{ Shift, Bits uint32 }

// Layout is the one to four components of a texel. They fill whole bytes, and are little-endian.
type Layout []Component

// Plain returns the layout of components of one size, in order.
func Plain(components, bits uint32) (l Layout) {
	for i := range components {
		l = append(l, Component{i * bits, bits})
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

// Channel tells a kernel how to get red, green, blue or alpha from a texel. Its integer is
//
//	((word >> Shift & Mask) ^ Sign) - Sign | Constant
//
// where word is at Offset in the texel. So one formula serves every format.
type Channel struct {
	Encoding      Encoding
	Offset, Shift uint32
	Mask          uint32 // zero for a constant
	Sign          uint32 // the highest bit of Mask if the component has a sign, or else zero
	Constant      uint32 // 0 or 1
	// Scale is the integer that stands for 1. For a SmallFloat, it is 1 divided by the least positive value.
	Scale float32
	// Dropped is the number of bits by which the fraction of a SmallFloat is shorter than a float's.
	Dropped uint32
	// Loads is 1 if the channel needs a word that the last such channel didn't have, or else 0.
	Loads uint32
	// StoredAt is Offset if a write stores the channel, as it is the first with its component. Otherwise it is Nowhere.
	StoredAt uint32
}

// Nowhere is no offset in a texel.
const Nowhere = math.MaxUint32

// Format is what a kernel needs to know to read and write a texel.
type Format struct {
	// TexelSize is a multiple of WordSize, which is 1, 2 or 4 bytes. No component spans two words.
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
	switch bits := s.Layout[0].Bits; {
	case s.Encoding == Float && bits != 32 && bits != 16 && bits != 11:
		return Format{}, fmt.Errorf("there are no floats of %d bits", bits)
	case s.Encoding == SRGB && bits != 8:
		return Format{}, errors.New("sRGB needs components of 8 bits")
	}
	for i, source := range s.Swizzle {
		switch isMissing := source < Zero && int(source) >= len(s.Layout); {
		case isMissing && source == 3:
			s.Swizzle[i] = One
		case isMissing:
			s.Swizzle[i] = Zero
		}
	}
	f := Format{Encoding: s.Encoding, Order: s.order(), DataType: s.dataType()}
	for _, c := range s.Layout {
		f.TexelSize = max(f.TexelSize, (c.Shift+c.Bits)/8)
	}
	f.WordSize = min(f.TexelSize&-f.TexelSize, 4)
	loaded := uint32(Nowhere)
	for i, source := range s.Swizzle {
		c := s.channel(source, f.WordSize)
		if c.Mask != 0 && c.Offset != loaded {
			c.Loads = 1
			loaded = c.Offset
		}
		if c.Mask != 0 && slices.Index(s.Swizzle[:], source) == i {
			c.StoredAt = c.Offset
		}
		f.Channels[i] = c
	}
	return f, nil
}

func (s Spec) channel(source Source, wordSize uint32) Channel {
	if source >= Zero {
		return Channel{Encoding: Unsigned, Constant: uint32(source - Zero), Scale: 1, StoredAt: Nowhere}
	}
	shift, bits := s.Layout[source].Shift, s.Layout[source].Bits
	c := Channel{
		Encoding: s.Encoding, Offset: shift / (8 * wordSize) * wordSize, Shift: shift % (8 * wordSize),
		Mask: math.MaxUint32 >> (32 - bits), Scale: 1, StoredAt: Nowhere,
	}
	if s.Encoding == Signed || s.Encoding == Snorm || s.Encoding == Float && bits == 16 {
		c.Sign = 1 << (bits - 1)
	}
	switch {
	case s.Encoding == Float && bits < 32:
		fraction := min(bits-5, 10)
		c.Encoding = SmallFloat
		c.Dropped = 23 - fraction
		c.Scale = float32(uint32(1) << (14 + fraction))
	case s.Encoding == Unorm && bits == 32:
		c.Encoding = WideUnorm
	case s.Encoding == SRGB && source == 3:
		c.Encoding = Unorm
	}
	if s.Encoding == Unorm || s.Encoding == Snorm || s.Encoding == SRGB {
		c.Scale = float32(max(c.Mask-c.Sign, 1))
	}
	return c
}
