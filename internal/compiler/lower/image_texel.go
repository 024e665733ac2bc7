package lower

// A texel's channels are converted in a loop, and not one after another. That keeps
// the code small, which matters because a vectorized kernel has a copy for each access.

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/imageobject"
)

// The bits of a float.
const (
	signBit      = 1 << 31
	infinityBits = 0xff << 23
	// smallBias is how much less the bias of a SmallFloat's exponent is.
	smallBias = 127 - 15
)

// channelFields are those of an imageobject.Channel that both reads and writes need.
type channelFields struct {
	at                          *ir.Value // its address
	encoding, shift, mask, sign *ir.Value
}

func (f *function) channelOf(image, i *ir.Value) channelFields {
	at := f.element(f.Offset(image, uint64(unsafe.Offsetof(descriptor.Channels))), f.as(ir.I64, i), uint64(unsafe.Sizeof(channel)))
	return channelFields{
		at:       at,
		encoding: f.described(at, unsafe.Offsetof(channel.Encoding)),
		shift:    f.described(at, unsafe.Offsetof(channel.Shift)),
		mask:     f.described(at, unsafe.Offsetof(channel.Mask)),
		sign:     f.described(at, unsafe.Offsetof(channel.Sign)),
	}
}

func (f *function) scaleOf(c channelFields) *ir.Value {
	return f.describedAs(ir.F32, c.at, unsafe.Offsetof(channel.Scale))
}

func (f *function) isEncoded(c channelFields, e imageobject.Encoding) *ir.Value {
	return f.DoImm(ir.Eq, c.encoding, uint64(e))
}

// texelStart returns the I32 number of bytes before a texel.
func (f *function) texelStart(image, index *ir.Value) *ir.Value {
	return f.Do(ir.Mul, index, f.described(image, unsafe.Offsetof(descriptor.TexelSize)))
}

// amongTexels returns the address that is some bytes after the first texel.
func (f *function) amongTexels(image, bytes *ir.Value) *ir.Value {
	return f.Do(ir.PtrAdd, f.describedAs(ir.Ptr, image, unsafe.Offsetof(descriptor.Texels)), f.as(ir.I64, bytes))
}

// byWordSize runs access for the type of the image's words, and returns its result.
func (f *function) byWordSize(image *ir.Value, access func(word ir.Type) *ir.Value) *ir.Value {
	size := f.described(image, unsafe.Offsetof(descriptor.WordSize))
	as := func(word ir.Type) func() *ir.Value { return func() *ir.Value { return access(word) } }
	return f.Choose(f.DoImm(ir.Eq, size, 4), as(ir.I32), func() *ir.Value {
		return f.Choose(f.DoImm(ir.Eq, size, 2), as(ir.I16), as(ir.I8))
	})
}

// loadWord loads the word that is some bytes after the first texel, or gives zero for the border.
func (f *function) loadWord(image, bytes, inside *ir.Value) *ir.Value {
	zero := ir.Bits(ir.I32, 0)
	if !f.out.Checked { // the aligned 32 bits that hold the word are on its page, and one gather serves every size
		aligned := f.load(ir.I32, f.amongTexels(image, f.DoImm(ir.And, bytes, ^uint64(3))), false)
		return f.choose(inside, f.Do(ir.LShr, aligned, f.DoImm(ir.Shl, bytes, 3)), zero)
	}
	exact := func() *ir.Value {
		p := f.amongTexels(image, bytes)
		return f.byWordSize(image, func(word ir.Type) *ir.Value { return f.as(ir.I32, f.load(word, p, false)) })
	}
	return f.Choose(inside, exact, func() *ir.Value { return zero })
}

// readTexel returns four channels of type t.
func (f *function) readTexel(image, index, inside *ir.Value, t ir.Type) []*ir.Value {
	start := f.texelStart(image, index)
	// The state is the last word that was loaded, and then the channels. Each new one pushes the others along.
	return f.repeat(ir.Bits(ir.I32, 4), zeros([]ir.Type{ir.I32, t, t, t, t}), func(i *ir.Value, state []*ir.Value) []*ir.Value {
		c := f.channelOf(image, i)
		word := f.Choose(f.DoImm(ir.Eq, f.described(c.at, unsafe.Offsetof(channel.Loads)), 0),
			func() *ir.Value { return state[0] },
			func() *ir.Value {
				return f.loadWord(image, f.Do(ir.Add, start, f.described(c.at, unsafe.Offsetof(channel.Offset))), inside)
			})
		x := f.Do(ir.And, f.Do(ir.LShr, word, c.shift), c.mask)
		x = f.Do(ir.Sub, f.Do(ir.Xor, x, c.sign), c.sign)
		x = f.Do(ir.Or, x, f.described(c.at, unsafe.Offsetof(channel.Constant)))
		if t == ir.F32 {
			x = f.decode(c, x)
		}
		return slices.Concat(one(word), state[2:], one(x))
	})[1:]
}

// decode turns a channel's integer into a float. It has few branches, as a kernel with too many isn't vectorized.
func (f *function) decode(c channelFields, n *ir.Value) *ir.Value {
	usual := func() *ir.Value {
		x := f.Do(ir.FDiv, f.Emit(ir.SToF, ir.F32, n), f.scaleOf(c))
		least := f.Float(ir.F32, -1)
		return f.choose(f.isEncoded(c, imageobject.Float), f.as(ir.F32, n), f.choose(f.Do(ir.FLt, x, least), least, x))
	}
	other := func() *ir.Value {
		wide := f.Do(ir.FMul, f.Emit(ir.UToF, ir.F32, n), f.Float(ir.F32, 0x1p-32))
		x := f.choose(f.isEncoded(c, imageobject.WideUnorm), wide, f.fromSmallFloat(c, n))
		return f.Choose(f.Not(f.isEncoded(c, imageobject.SRGB)), func() *ir.Value { return x }, func() *ir.Value { return f.lookUpSRGB(0, n) })
	}
	return f.Choose(f.DoImm(ir.ULe, c.encoding, uint64(imageobject.Float)), usual, other)
}

// fromSmallFloat takes bits that are sign-extended if they have a sign.
func (f *function) fromSmallFloat(c channelFields, n *ir.Value) *ir.Value {
	const leastNormal, infinity = 1 << 23, 31 << 23
	magnitude := f.Do(ir.And, n, f.Do(ir.Xor, c.mask, c.sign))
	aligned := f.Do(ir.Shl, magnitude, f.described(c.at, unsafe.Offsetof(channel.Dropped)))
	subnormal := f.asInt(f.Do(ir.FDiv, f.Emit(ir.SToF, ir.F32, magnitude), f.scaleOf(c)))
	bits := f.choose(f.DoImm(ir.SLt, aligned, infinity), f.DoImm(ir.Add, aligned, smallBias<<23), f.DoImm(ir.Or, aligned, infinityBits))
	bits = f.choose(f.DoImm(ir.SLt, aligned, leastNormal), subnormal, bits)
	return f.as(ir.F32, f.Do(ir.Or, bits, f.DoImm(ir.And, n, signBit)))
}

// writeTexel stores four channels, which are floats or integers.
func (f *function) writeTexel(image, index *ir.Value, channels []*ir.Value) {
	// Each iteration takes a channel from the front, and puts its bits at the back.
	placed := f.repeat(ir.Bits(ir.I32, 4), each(channels, f.asInt), func(i *ir.Value, state []*ir.Value) []*ir.Value {
		c := f.channelOf(image, i)
		n := f.encode(c, f.as(channels[0].Type, state[0]))
		return slices.Concat(state[1:], one(f.Do(ir.Shl, f.Do(ir.And, n, c.mask), c.shift)))
	})
	start := f.texelStart(image, index)
	wordSize := f.described(image, unsafe.Offsetof(descriptor.WordSize))
	words := f.Do(ir.LShr, f.described(image, unsafe.Offsetof(descriptor.TexelSize)), f.DoImm(ir.LShr, wordSize, 1))
	f.repeat(words, nil, func(i *ir.Value, _ []*ir.Value) []*ir.Value {
		offset := f.Do(ir.Mul, i, wordSize)
		word := ir.Bits(ir.I32, 0)
		for n, bits := range placed {
			storedAt := f.described(image, unsafe.Offsetof(descriptor.Channels)+uintptr(n)*unsafe.Sizeof(channel)+unsafe.Offsetof(channel.StoredAt))
			word = f.Do(ir.Or, word, f.choose(f.Do(ir.Eq, storedAt, offset), bits, ir.Bits(ir.I32, 0)))
		}
		p := f.amongTexels(image, f.Do(ir.Add, start, offset))
		f.byWordSize(image, func(t ir.Type) *ir.Value { return f.Store(p, f.as(t, word)) })
		return nil
	})
}

// encode turns a float or an integer into a channel's integer. It rounds to nearest, and saturates.
func (f *function) encode(c channelFields, x *ir.Value) *ir.Value {
	clamp := func(n *ir.Value) *ir.Value { return f.clampInt(n, f.negate(c.sign), f.Do(ir.Sub, c.mask, c.sign)) }
	if x.Type == ir.I32 {
		return f.choose(f.DoImm(ir.Eq, c.sign, 0), f.minInt(false, x, c.mask), clamp(x))
	}
	scaled := func(signed bool) *ir.Value {
		return f.floatToInt(conversion{to: ir.I32, rounding: toNearest, saturate: true}, f.Do(ir.FMul, x, f.scaleOf(c)), signed)
	}
	other := func() *ir.Value {
		return f.Choose(f.isEncoded(c, imageobject.SRGB),
			func() *ir.Value { return f.toSRGB(x) },
			func() *ir.Value {
				return f.choose(f.isEncoded(c, imageobject.WideUnorm), scaled(false), f.toSmallFloat(c, x))
			})
	}
	usual := func() *ir.Value { return f.choose(f.isEncoded(c, imageobject.Float), f.asInt(x), clamp(scaled(true))) }
	return f.Choose(f.DoImm(ir.ULe, c.encoding, uint64(imageobject.Float)), usual, other)
}

// toSmallFloat rounds to nearest even. A format with no sign takes a negative number as zero.
func (f *function) toSmallFloat(c channelFields, x *ir.Value) *ir.Value {
	const leastNormal = (smallBias + 1) << 23
	constant := func(n uint64) *ir.Value { return ir.Bits(ir.I32, n) }
	dropped := f.described(c.at, unsafe.Offsetof(channel.Dropped))
	narrow := func(bits *ir.Value) *ir.Value { return f.Do(ir.LShr, bits, dropped) }
	magnitude := f.DoImm(ir.And, f.asInt(x), signBit-1)
	underHalf := f.DoImm(ir.LShr, f.DoImm(ir.Sub, f.Do(ir.Shl, constant(1), dropped), 1), 1)
	rounded := f.Do(ir.Add, f.Do(ir.Add, magnitude, underHalf), f.DoImm(ir.And, narrow(magnitude), 1))
	bits := f.minInt(false, narrow(f.DoImm(ir.Sub, rounded, smallBias<<23)), narrow(constant(31<<23)))
	small := f.as(ir.F32, f.minInt(true, magnitude, constant(leastNormal)))
	subnormal := f.Emit(ir.FToS, ir.I32, f.math("rint", f.Do(ir.FMul, small, f.scaleOf(c))))
	bits = f.choose(f.DoImm(ir.SLt, magnitude, leastNormal), subnormal, bits)
	negative := f.choose(f.DoImm(ir.Eq, c.sign, 0), constant(0), f.Do(ir.Or, bits, c.sign))
	return f.choose(f.isNaN(x), narrow(constant(63<<22)), f.choose(f.isNegative(x), negative, bits))
}

// toSRGB finds the last code whose threshold x has reached, by a binary search.
func (f *function) toSRGB(x *ir.Value) *ir.Value {
	return f.repeat(ir.Bits(ir.I32, 8), one(ir.Bits(ir.I32, 0)), func(i *ir.Value, code []*ir.Value) []*ir.Value {
		guess := f.Do(ir.Or, code[0], f.Do(ir.LShr, ir.Bits(ir.I32, 128), i))
		return one(f.choose(f.Do(ir.FLe, f.lookUpSRGB(1, guess), x), guess, code[0]))
	})[0]
}

// lookUpSRGB reads one of sRGBTables.
func (f *function) lookUpSRGB(table uint64, code *ir.Value) *ir.Value {
	if f.images.sRGB == nil {
		tables := sRGBTables()
		f.images.sRGB = f.newGlobal(uint64(len(tables)), 4, true)
		f.images.sRGB.Global.Chunks = []ir.Chunk{{Bytes: tables}}
	}
	v := f.load(ir.F32, f.element(f.Offset(f.images.sRGB, table*256*4), f.Emit(ir.SConvert, ir.I64, code), 4), false)
	v.Unshared = f.out.Checked // an undefined channel that the format doesn't store is no mistake
	return v
}

// sRGBTables has two floats for each of 256 codes: in the first table its value, and in the second the least value that rounds to it.
func sRGBTables() (tables []byte) {
	for _, below := range []float64{0, 0.5} {
		for code := range 256 {
			x := (float64(code) - below) / 255
			linear := x / 12.92
			if x > 0.04045 {
				linear = math.Pow((x+0.055)/1.055, 2.4)
			}
			tables = binary.LittleEndian.AppendUint32(tables, math.Float32bits(float32(linear)))
		}
	}
	return tables
}
