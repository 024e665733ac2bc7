package lower

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// rounding is SPIR-V's FPRoundingMode.
type rounding uint32

const (
	toNearest rounding = iota
	toZero
	upwards
	downwards
)

// conversion is one lane's worth of a conversion instruction.
type conversion struct {
	to       ir.Type
	rounding rounding
	saturate bool
}

func conversions() map[spirv.Op]handler {
	convert := func(fallback rounding, op func(f *function, c conversion, x *ir.Value) *ir.Value) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value {
			c := conversion{f.resultLane(in), fallback, f.src.Decoration(in.Result, spirv.DecorationSaturatedConversion) != nil}
			if mode := f.src.Decoration(in.Result, spirv.DecorationFPRoundingMode); mode != nil {
				c.rounding = rounding(mode.Word(2))
			}
			return f.lanewise(in, 0, 1, func(x []*ir.Value) *ir.Value { return op(f, c, x[0]) })
		}
	}
	integer := func(fromSigned, toSigned bool) handler {
		return convert(toZero, func(f *function, c conversion, x *ir.Value) *ir.Value {
			x = f.asInt(x)
			if c.saturate || fromSigned != toSigned {
				return f.saturate(x, fromSigned, needInt(c.to), toSigned)
			}
			return f.resize(x, intOrBool(c.to), fromSigned)
		})
	}
	fromFloat := func(signed bool) handler {
		return convert(toZero, func(f *function, c conversion, x *ir.Value) *ir.Value { return f.floatToInt(c, x, signed) })
	}
	toFloat := func(signed bool) handler {
		return convert(toNearest, func(f *function, c conversion, x *ir.Value) *ir.Value { return f.intToFloat(c, f.asInt(x), signed) })
	}
	return map[spirv.Op]handler{
		spirv.OpUConvert: integer(false, false), spirv.OpSConvert: integer(true, true),
		spirv.OpSatConvertSToU: integer(true, false), spirv.OpSatConvertUToS: integer(false, true),
		spirv.OpConvertFToU: fromFloat(false), spirv.OpConvertFToS: fromFloat(true),
		spirv.OpConvertUToF: toFloat(false), spirv.OpConvertSToF: toFloat(true),
		spirv.OpFConvert: convert(toNearest, (*function).floatToFloat),
		spirv.OpBitcast:  bitcast,

		// There is one address space, and the result's type does the rest.
		spirv.OpConvertPtrToU: same, spirv.OpConvertUToPtr: same,
		spirv.OpPtrCastToGeneric: same, spirv.OpGenericCastToPtr: same,
		spirv.OpPtrCastToCrossWorkgroupALTERA: same, spirv.OpCrossWorkgroupCastToPtrALTERA: same,
		spirv.OpCopyObject: same, spirv.OpCopyLogical: same, spirv.OpExpectKHR: same,
	}
}

func same(f *function, in *spirv.Inst) []*ir.Value { return f.value(in.ID(0)) }

// pick is a conditional expression.
func pick[T ir.Op | uint64 | float64](signed bool, ifSigned, ifUnsigned T) T {
	if signed {
		return ifSigned
	}
	return ifUnsigned
}

// resize truncates or extends an integer. A signed Bool is 0 or -1.
func (f *function) resize(x *ir.Value, to ir.Type, signed bool) *ir.Value {
	if signed && x.Type == ir.Bool && to != ir.Bool {
		return f.negate(f.Emit(ir.UConvert, to, x))
	}
	return f.Emit(pick(signed, ir.SConvert, ir.UConvert), to, x)
}

func (f *function) minInt(signed bool, a, b *ir.Value) *ir.Value {
	return f.Do(ir.Select, f.Do(pick(signed, ir.SLt, ir.ULt), b, a), b, a)
}

func (f *function) maxInt(signed bool, a, b *ir.Value) *ir.Value {
	return f.Do(ir.Select, f.Do(pick(signed, ir.SLt, ir.ULt), a, b), b, a)
}

// limits returns the bits of the least and the greatest integer of type t.
func limits(t ir.Type, signed bool) (least, greatest uint64) {
	if signed {
		return ^(t.Mask() >> 1), t.Mask() >> 1
	}
	return 0, t.Mask()
}

// saturate converts an integer, and clamps it to the range of its new type.
func (f *function) saturate(x *ir.Value, fromSigned bool, to ir.Type, toSigned bool) *ir.Value {
	fromLeast, fromGreatest := limits(x.Type, fromSigned)
	least, greatest := limits(to, toSigned)
	if int64(least) > int64(fromLeast) {
		x = f.maxInt(true, x, ir.Bits(x.Type, least))
	}
	if greatest < fromGreatest {
		x = f.minInt(fromSigned, x, ir.Bits(x.Type, greatest))
	}
	return f.resize(x, to, fromSigned)
}

// extendHalf returns a half as a float, which holds it exactly.
func (f *function) extendHalf(x *ir.Value) *ir.Value {
	if x.Type == ir.F16 {
		return f.Emit(ir.FConvert, ir.F32, x)
	}
	return x
}

// intRange returns the floats that bound the integers of type t: low <= n < high.
func (f *function) intRange(float, t ir.Type, signed bool) (low, high *ir.Value) {
	span := math.Ldexp(1, int(t.Bits()))
	return f.Float(float, pick(signed, -span/2, 0)), f.Float(float, pick(signed, span/2, span))
}

func (f *function) floatToInt(c conversion, x *ir.Value, signed bool) *ir.Value {
	needFloat(x.Type)
	needInt(c.to)
	x = f.extendHalf(x)
	if c.rounding != toZero {
		x = f.math([]string{"rint", "trunc", "ceil", "floor"}[c.rounding%4], x)
	}
	op := pick(signed, ir.FToS, ir.FToU)
	if !c.saturate {
		return f.Emit(op, c.to, x)
	}
	low, high := f.intRange(x.Type, c.to, signed)
	least, greatest := limits(c.to, signed)
	inRange := f.Do(ir.And, f.Do(ir.FLe, low, x), f.Do(ir.FLt, x, high))
	n := f.Emit(op, c.to, f.Do(ir.Select, inRange, x, ir.Bits(x.Type, 0))) // and so a NaN gives 0
	n = f.Do(ir.Select, f.Do(ir.FLt, x, low), ir.Bits(c.to, least), n)
	return f.Do(ir.Select, f.Do(ir.FLe, high, x), ir.Bits(c.to, greatest), n)
}

func (f *function) intToFloat(c conversion, x *ir.Value, signed bool) *ir.Value {
	if x.Type == ir.Bool {
		x = f.resize(x, ir.I32, signed)
	}
	r := f.Emit(pick(signed, ir.SToF, ir.UToF), needFloat(c.to), x)
	if c.rounding == toNearest {
		return r
	}
	extended := f.extendHalf(r)
	low, high := f.intRange(extended.Type, x.Type, signed)
	back := f.floatToInt(conversion{x.Type, toZero, true}, extended, signed)
	less := pick(signed, ir.SLt, ir.ULt)
	return f.reround(r, c.rounding,
		f.Do(ir.Or, f.Do(less, back, x), f.Do(ir.FLt, extended, low)),
		f.Do(ir.Or, f.Do(less, x, back), f.Do(ir.FLe, high, extended)))
}

func (f *function) floatToFloat(c conversion, x *ir.Value) *ir.Value {
	r := f.Emit(ir.FConvert, needFloat(c.to), x)
	if c.to >= needFloat(x.Type) || c.rounding == toNearest {
		return r
	}
	back := f.Emit(ir.FConvert, x.Type, r)
	return f.reround(r, c.rounding, f.Do(ir.FLt, back, x), f.Do(ir.FLt, x, back))
}

// reround turns r, rounded to nearest, into the result of a directed
// rounding, given whether it is below or above the exact value.
func (f *function) reround(r *ir.Value, mode rounding, below, above *ir.Value) *ir.Value {
	bits, negative := f.asInt(r), f.isNegative(r)
	// Floats of one sign are ordered as their bits are.
	outwards := f.DoImm(ir.Add, bits, 1)
	inwards := f.DoImm(ir.Sub, bits, 1)
	wrong := f.Do(ir.Select, negative, below, above)
	next := inwards
	switch mode {
	case upwards:
		wrong = below
		next = f.Do(ir.Select, negative, inwards, outwards)
	case downwards:
		wrong = above
		next = f.Do(ir.Select, negative, outwards, inwards)
	}
	return f.as(r.Type, f.Do(ir.Select, wrong, next, bits))
}

// bitcast regroups the bits of a vector or a scalar, lowest lane first.
func bitcast(f *function, in *spirv.Inst) []*ir.Value {
	from := f.value(in.ID(0))
	types := typesOf(f.typeNamed(in.Type))
	if len(from) == len(types) {
		return from
	}
	if len(from) == 0 || len(types) == 0 {
		refuse("one of its types is empty")
	}
	width := func(t ir.Type) uint64 { return pick(t == ir.Bool, 1, t.Bits()) }
	fromBits := width(from[0].Type)
	toBits := width(types[0])
	// A vector of three has room for four.
	padded := func(lanes int) uint64 { return pick(lanes == 3, 4, uint64(lanes)) }
	if padded(len(from))*fromBits != padded(len(types))*toBits {
		refuse("it turns %d bits into %d", uint64(len(from))*fromBits, uint64(len(types))*toBits)
	}
	result := make([]*ir.Value, len(types))
	for i, t := range types {
		if t != ir.Bool {
			t = ir.Int(t.Size())
		}
		result[i] = ir.Bits(t, 0)
		for at := uint64(i) * toBits; at < uint64(i+1)*toBits && at/fromBits < uint64(len(from)); at += fromBits {
			part := f.Emit(ir.UConvert, t, f.DoImm(ir.LShr, f.asInt(from[at/fromBits]), at%fromBits))
			result[i] = f.Do(ir.Or, f.DoImm(ir.Shl, part, at%toBits), result[i])
		}
	}
	return result
}
