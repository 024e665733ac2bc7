package multiword

import "github.com/zeoffload/zeoffload/internal/spirv"

// Rounding is the operand of the decoration FPRoundingMode.
type Rounding uint32

// The rounding modes.
const (
	ToNearest Rounding = iota // ties go to even
	ToZero
	Up
	Down
)

// format is one of IEEE 754's binary formats.
type format struct {
	fraction, exponent int // the widths of those fields, in bits
	t                  spirv.ID
}

func (f format) bias() uint64 { return ones(f.exponent - 1) }

func (e *Emitter) format(bits int) format {
	var exponent int
	switch bits {
	case 16:
		exponent = 5
	case 32:
		exponent = 8
	case 64:
		exponent = 11
	default:
		spirv.Refuse("an integer of an odd width can't be converted to or from a float of %d bits", bits)
	}
	return format{bits - 1 - exponent, exponent, e.editor.Declare(spirv.OpTypeFloat, 0, spirv.ID(bits))}
}

// bitsOf returns the bit pattern of a float.
func (e *Emitter) bitsOf(bits int, float spirv.ID) Int {
	return e.Value(bits, e.Emit(spirv.OpBitcast, e.editor.Int(bits), float))
}

// ToFloat converts x to a float of the given width, and returns the float's bit pattern.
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
		negative = x.Negative()
		x = x.Abs()
	}
	// Normalize, and keep the top 64 bits. The bits below them are folded into a sticky bit.
	zeros := x.LeadingZeros()
	normal := x.ShiftLeft(zeros)
	top := normal.Field(x.bits-64, 64)
	if x.bits > 64 {
		top = top.Or(normal.Field(0, x.bits-64).IsZero().Not().Field(0, 64))
	}
	significand, dropped := top.Field(63-f.fraction, 64), top.Field(-1-f.fraction, 64)

	// outward is set if this mode can round the magnitude up, away from zero.
	outward := e.Constant(1)
	roundsUp := dropped.IsZero().Not()
	switch mode {
	case ToNearest:
		outward = outward.Not()
		roundsUp = dropped.signBit().Less(dropped.Or(significand.And(top.Like(1))), false)
	case Up:
		outward = negative.Not()
	case Down:
		outward = negative
	}
	// The significand's leading one, and any carry from rounding, spill into the exponent field. The bias is
	// reduced by one to allow for the leading one.
	exponent := top.Like(uint64(x.bits - 1)).Sub(zeros.Field(0, 64))
	encoding := exponent.Add(top.Like(f.bias()-1)).Field(-f.fraction, 64)
	encoding = encoding.Add(significand).Add(outward.And(roundsUp).Field(0, 64))
	infinity := ones(f.exponent) << f.fraction
	tooLarge := top.Like(f.bias()).Less(exponent, false)
	encoding = tooLarge.Select(outward.Select(top.Like(infinity), top.Like(infinity-1)), encoding)
	encoding = x.IsZero().Select(top.Like(0), encoding)
	return Join([]Int{encoding.Field(0, bits-1), negative})
}

// roundToIntegral has the OpenCL.std function for each mode that doesn't just truncate.
var roundToIntegral = map[Rounding]spirv.OpenCLStd{ToNearest: stdRint, Up: stdCeil, Down: stdFloor}

// FromFloat converts the float whose bit pattern is x to an integer of the given width. With saturate,
// a NaN gives zero, and any other out-of-range float gives the nearest integer. Without saturate,
// the result for those is undefined.
func (x Int) FromFloat(signed bool, bits int, mode Rounding, saturate bool) Int {
	e := x.words[0].Emitter
	f := e.format(x.bits)
	if round, needed := roundToIntegral[mode]; needed {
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
	// Either shift may be out of range, but only when its result is not the one that is selected.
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
