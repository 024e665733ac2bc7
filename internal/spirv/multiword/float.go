package multiword

import "github.com/zeoffload/zeoffload/internal/spirv"

// Rounding is the operand of the decoration FPRoundingMode.
type Rounding uint32

// The ways to round.
const (
	ToNearest Rounding = iota // and at a tie, to even
	ToZero
	Up
	Down
)

// format is one of IEEE 754's binary formats.
type format struct {
	fraction, exponent int // their widths
	t                  spirv.ID
}

func (f format) bias() uint64 { return ones(f.exponent - 1) }

func (e *Emitter) format(bits int) format {
	exponent, ok := map[int]int{16: 5, 32: 8, 64: 11}[bits]
	if !ok {
		spirv.Refuse("an integer of an odd width can't be converted to or from a float of %d bits", bits)
	}
	return format{bits - 1 - exponent, exponent, e.editor.Declare(spirv.OpTypeFloat, 0, spirv.ID(bits))}
}

// bitsOf returns the encoding of a float.
func (e *Emitter) bitsOf(bits int, float spirv.ID) Int {
	return e.Value(bits, e.Emit(spirv.OpBitcast, e.editor.Int(bits), float))
}

// ToFloat converts x, and returns the encoding of a float of the given width.
func (x Int) ToFloat(signed bool, bits int, mode Rounding) Int {
	e := x.words[0].Emitter
	f := e.format(bits)
	if len(x.words) == 1 && mode == ToNearest {
		op := spirv.OpConvertUToF
		if signed {
			op = spirv.OpConvertSToF
		}
		return e.bitsOf(bits, e.Emit(op, f.t, x.Resize(max(32, wordSize(x.bits)), signed).ID()))
	}
	negative := e.Constant(1)
	if signed {
		negative, x = x.Negative(), x.Abs()
	}
	// Of the bits below the first 64, it matters only whether any is set.
	zeros := x.LeadingZeros()
	normal := x.ShiftLeft(zeros)
	top := normal.Field(x.bits-64, 64)
	if x.bits > 64 {
		top = top.Or(normal.Field(0, x.bits-64).IsZero().Not().Field(0, 64))
	}
	significand, dropped := top.Field(63-f.fraction, 64), top.Field(-1-f.fraction, 64)

	// outward tells whether the mode may round the magnitude up at all.
	outward, roundsUp := e.Constant(1), dropped.IsZero().Not()
	switch mode {
	case ToNearest:
		outward = outward.Not()
		roundsUp = dropped.signBit().Less(dropped.Or(significand.And(top.Like(1))), false)
	case Up:
		outward = negative.Not()
	case Down:
		outward = negative
	}
	// The significand's first bit, and any carry from rounding, add to the exponent.
	exponent := top.Like(uint64(x.bits - 1)).Sub(zeros.Field(0, 64))
	encoding := exponent.Add(top.Like(f.bias()-1)).Field(-f.fraction, 64).Add(significand).Add(outward.And(roundsUp).Field(0, 64))
	infinity := ones(f.exponent) << f.fraction
	tooLarge := top.Like(f.bias()).Less(exponent, false)
	encoding = tooLarge.Select(outward.Select(top.Like(infinity), top.Like(infinity-1)), encoding)
	encoding = x.IsZero().Select(top.Like(0), encoding)
	return Join([]Int{encoding.Field(0, bits-1), negative})
}

// FromFloat converts the float that x encodes to an integer of the given width. With
// saturate, a NaN gives zero and any other float out of range the nearest integer.
// Without, the result for those is undefined.
func (x Int) FromFloat(signed bool, bits int, mode Rounding, saturate bool) Int {
	e := x.words[0].Emitter
	f := e.format(x.bits)
	if round, needed := map[Rounding]spirv.OpenCLStd{ToNearest: stdRint, Up: stdCeil, Down: stdFloor}[mode]; needed {
		float := e.Emit(spirv.OpBitcast, f.t, x.ID())
		x = e.bitsOf(x.bits, e.Emit(spirv.OpExtInst, f.t, e.editor.Set("OpenCL.std"), spirv.ID(round), float))
	}
	if size := max(32, wordSize(bits)); bits <= size && !saturate {
		op := spirv.OpConvertFToU
		if signed {
			op = spirv.OpConvertFToS
		}
		float := e.Emit(spirv.OpBitcast, f.t, x.ID())
		return e.Value(size, e.Emit(op, e.wordType(size), float)).Field(0, bits)
	}
	fraction, biased := x.Field(0, f.fraction), x.Field(f.fraction, f.exponent)
	significand := Join([]Int{fraction, e.Constant(1, 1)}).Field(0, 64)
	exponent := biased.Field(0, 32).Sub(e.Constant(32, f.bias()))
	point := exponent.Like(uint64(f.fraction))
	// Each shift is out of range only where its result is not selected.
	small := significand.ShiftRight(point.Sub(exponent), false).Field(0, bits)
	large := significand.Field(0, bits).ShiftLeft(exponent.Sub(point))
	magnitude := exponent.Negative().Select(small.Like(0), exponent.Less(point, true).Select(small, large))
	result := magnitude.negateIf(x.Negative())
	if !saturate {
		return result
	}
	least, greatest := e.limits(bits, signed)
	room := bits
	if signed {
		room--
	}
	special := biased.Not().IsZero()
	outside := special.Or(exponent.Less(exponent.Like(uint64(room)), true).Not())
	if !signed {
		outside = outside.Or(x.Negative())
	}
	result = outside.Select(x.Negative().Select(least, greatest), result)
	return special.And(fraction.IsZero().Not()).Select(result.Like(0), result)
}
