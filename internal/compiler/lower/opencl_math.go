package lower

import (
	"math"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// math calls a C maths function. Halves go through floats, as C has none for them.
func (f *function) math(name string, args ...*ir.Value) *ir.Value {
	extended := make([]*ir.Value, len(args))
	for i, x := range args {
		extended[i] = f.extendHalf(x)
	}
	return f.Emit(ir.FConvert, args[0].Type, f.Named(ir.Math, name, extended[0].Type, extended...))
}

func libm(name string) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.math(name, x...) }
}

// inDouble computes op on doubles and rounds once, at the end.
func inDouble(op laneOp) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value {
		extended := make([]*ir.Value, len(x))
		for i, v := range x {
			extended[i] = v
			if v.Type.IsFloat() {
				extended[i] = f.Emit(ir.FConvert, ir.F64, v)
			}
		}
		return f.Emit(ir.FConvert, x[0].Type, op(f, extended))
	}
}

// helper calls one of the generated code's own functions on doubles (cgen/maths.h).
func helper(name string) laneOp { return inDouble(libm("zx_" + name)) }

func scaled(op laneOp, factor float64) laneOp {
	return inDouble(func(f *function, x []*ir.Value) *ir.Value { return f.Do(ir.FMul, op(f, x), f.Float(ir.F64, factor)) })
}

func first(_ *function, x []*ir.Value) *ir.Value { return x[0] }

type floatFunction struct {
	arity int
	lane  laneOp
}

// floatFunctions are those whose operands all have the result's type.
var floatFunctions = func() map[string]floatFunction {
	table := map[string]floatFunction{
		"acospi": {1, scaled(libm("acos"), 1/math.Pi)}, "asinpi": {1, scaled(libm("asin"), 1/math.Pi)},
		"atanpi": {1, scaled(libm("atan"), 1/math.Pi)}, "atan2pi": {2, scaled(libm("atan2"), 1/math.Pi)},
		"degrees": {1, scaled(first, 180/math.Pi)}, "radians": {1, scaled(first, math.Pi/180)},
		"sinpi": {1, libm("zx_sinpi")}, "cospi": {1, libm("zx_cospi")}, "tanpi": {1, helper("tanpi")},
		"powr": {2, positivePower}, "round": {1, roundAway}, "fdim": {2, positiveDifference},
		"lgamma": {1, helper("lgamma")}, "cbrt": {1, libm("zx_cbrt")},
		"nearbyint": {1, libm("rint")}, "nextafter": {2, nextAfter},
		"fma": {3, fusedMultiplyAdd}, "mad": {3, libm("zx_mad")},
		"fmin": {2, minFloat}, "fmax": {2, maxFloat}, "fmin_common": {2, minFloat}, "fmax_common": {2, maxFloat},
		"minmag": {2, byMagnitude(minFloat, plain(ir.FLt))}, "maxmag": {2, byMagnitude(maxFloat, swapped(plain(ir.FLt)))},
		"fclamp": {3, clampFloat}, "mix": {3, mix}, "step": {2, step}, "smoothstep": {3, smoothstep}, "sign": {1, sign},
		"divide": {2, plain(ir.FDiv)}, "recip": {1, reciprocal(first)}, "rsqrt": {1, reciprocalRoot},
	}
	for arity, names := range []string{
		1: "acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 exp10 expm1 " +
			"fabs floor log log2 log10 log1p logb rint sin sinh sqrt tan tanh tgamma trunc",
		2: "atan2 copysign fmod hypot pow remainder",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = floatFunction{arity, libm(name)}
		}
	}
	return table
}()

func openCLMath() map[string]handler {
	table := map[string]handler{
		"ldexp": withInt(libm("ldexp")), "pown": withInt(wholePower), "rootn": withInt(helper("rootn")),
		"ilogb": func(f *function, in *spirv.Inst) []*ir.Value {
			return f.lanewise(in, 0, 1, func(x []*ir.Value) *ir.Value { return f.intHelper("ilogb", x) })
		},
		"nan": func(f *function, in *spirv.Inst) []*ir.Value {
			t := needFloat(f.resultLane(in))
			quiet := t.Mask() >> 1 &^ (1<<(mantissaBits(t)-1) - 1)
			return f.lanewise(in, 0, 1, func(x []*ir.Value) *ir.Value { return f.DoImm(ir.Or, f.as(ir.Int(t.Size()), x[0]), quiet) })
		},
		"sincos":   withOutput(1, libm("sin"), libm("cos")),
		"fract":    withOutput(1, fraction, libm("floor")),
		"modf":     withOutput(1, helper("modf"), libm("trunc")),
		"frexp":    withOutput(1, helper("frexp"), intHelper("frexp_exponent")),
		"lgamma_r": withOutput(1, helper("lgamma"), intHelper("lgamma_sign")),
		"remquo":   withOutput(2, libm("remainder"), intHelper("remquo_quotient")),
	}
	for name, op := range floatFunctions {
		// The half_ and native_ forms allow less accuracy; they needn't have it.
		for _, prefix := range []string{"", "half_", "native_"} {
			table[prefix+name] = typed(needFloat, op.arity, op.lane)
		}
	}
	return table
}

// withInt makes a handler for a function of a float and an I32.
func withInt(op laneOp) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		t := needFloat(f.resultLane(in))
		return f.lanewise(in, 0, 2, func(x []*ir.Value) *ir.Value { return op(f, []*ir.Value{f.as(t, x[0]), f.as(ir.I32, x[1])}) })
	}
}

func (f *function) intHelper(name string, x []*ir.Value) *ir.Value {
	extended := make([]*ir.Value, len(x))
	for i, v := range x {
		needFloat(v.Type)
		extended[i] = f.Emit(ir.FConvert, ir.F64, v)
	}
	return f.Named(ir.Math, "zx_"+name, ir.I32, extended...)
}

func intHelper(name string) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.intHelper(name, x) }
}

// withOutput makes a handler that stores a second result through its last operand.
func withOutput(arity int, result, output laneOp) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		f.storeLanes(f.pointer(in.ID(arity)), typed(needFloat, arity, output)(f, in))
		return typed(needFloat, arity, result)(f, in)
	}
}

// A half's product is exact in a double, and so is its sum unless one term is
// too small to matter.
func fusedMultiplyAdd(f *function, x []*ir.Value) *ir.Value {
	if x[0].Type == ir.F16 {
		return inDouble(libm("fma"))(f, x)
	}
	return f.math("fma", x...)
}

func reciprocal(op laneOp) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.Do(ir.FDiv, f.Float(x[0].Type, 1), op(f, x)) }
}

func reciprocalRoot(f *function, x []*ir.Value) *ir.Value {
	if x[0].Type == ir.F64 {
		return reciprocal(libm("sqrt"))(f, x)
	}
	return f.math("zx_rsqrt", x[0])
}

func wholePower(f *function, x []*ir.Value) *ir.Value {
	const fewFactors = 8 // each adds half a unit to the error
	if n := x[1]; n.Op == ir.Const && n.Imm-1 < fewFactors {
		return f.Emit(ir.FConvert, x[0].Type, f.reduce(ir.FMul, slices.Repeat(one(f.extendHalf(x[0])), int(n.Imm))))
	}
	return inDouble(libm("pow"))(f, []*ir.Value{x[0], f.Emit(ir.SToF, ir.F64, x[1])})
}

// roundAway adds the float below one half, as one half would carry that very float to one.
func roundAway(f *function, x []*ir.Value) *ir.Value {
	v := f.extendHalf(x[0])
	nearlyHalf := ir.Bits(v.Type, f.Float(v.Type, 0.5).Imm-1)
	return f.Emit(ir.FConvert, x[0].Type, f.math("trunc", f.Do(ir.FAdd, v, f.math("copysign", nearlyHalf, v))))
}

func positiveDifference(f *function, x []*ir.Value) *ir.Value {
	return f.Do(ir.Select, f.Do(ir.FLe, x...), ir.Bits(x[0].Type, 0), f.Do(ir.FSub, x...))
}

// positivePower is exp(y log x), and so has no value where that product has none.
func positivePower(f *function, x []*ir.Value) *ir.Value {
	base, y := x[0], x[1]
	undefined := f.reduce(ir.Or, []*ir.Value{
		f.Not(f.Do(ir.FLe, ir.Bits(base.Type, 0), base)), f.isNaN(y),
		f.Do(ir.And, f.DoImm(ir.FEq, y, 0), f.Do(ir.Or, f.DoImm(ir.FEq, base, 0), f.isInf(base))),
		f.Do(ir.And, f.Do(ir.FEq, base, f.Float(base.Type, 1)), f.isInf(y)),
	})
	return f.Do(ir.Select, undefined, f.Float(base.Type, math.NaN()), f.math("pow", f.math("fabs", base), y))
}

// minFloat and maxFloat prefer a number to a NaN.
func minFloat(f *function, x []*ir.Value) *ir.Value {
	return f.Do(ir.Select, f.Do(ir.Or, f.Do(ir.FLt, x[1], x[0]), f.isNaN(x[0])), x[1], x[0])
}

func maxFloat(f *function, x []*ir.Value) *ir.Value {
	return f.Do(ir.Select, f.Do(ir.Or, f.Do(ir.FLt, x[0], x[1]), f.isNaN(x[0])), x[1], x[0])
}

func byMagnitude(tie, better laneOp) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value {
		sizes := []*ir.Value{f.math("fabs", x[0]), f.math("fabs", x[1])}
		return f.Do(ir.Select, better(f, sizes), x[0], f.Do(ir.Select, swapped(better)(f, sizes), x[1], tie(f, x)))
	}
}

func clampFloat(f *function, x []*ir.Value) *ir.Value {
	return minFloat(f, []*ir.Value{maxFloat(f, x[:2]), x[2]})
}

func mix(f *function, x []*ir.Value) *ir.Value {
	return f.Do(ir.FAdd, x[0], f.Do(ir.FMul, f.Do(ir.FSub, x[1], x[0]), x[2]))
}

func step(f *function, x []*ir.Value) *ir.Value {
	return f.Do(ir.Select, f.Do(ir.FLt, x[1], x[0]), f.Float(x[0].Type, 0), f.Float(x[0].Type, 1))
}

func smoothstep(f *function, x []*ir.Value) *ir.Value {
	n := func(n float64) *ir.Value { return f.Float(x[0].Type, n) }
	t := clampFloat(f, []*ir.Value{f.Do(ir.FDiv, f.Do(ir.FSub, x[2], x[0]), f.Do(ir.FSub, x[1], x[0])), n(0), n(1)})
	return f.Do(ir.FMul, f.Do(ir.FMul, t, t), f.Do(ir.FSub, n(3), f.Do(ir.FMul, n(2), t)))
}

func sign(f *function, x []*ir.Value) *ir.Value {
	v, zero := x[0], ir.Bits(x[0].Type, 0)
	unit := f.Do(ir.Select, f.Do(ir.FEq, v, zero), v, f.math("copysign", f.Float(v.Type, 1), v))
	return f.Do(ir.Select, f.isNaN(v), zero, unit)
}

func fraction(f *function, x []*ir.Value) *ir.Value {
	v := x[0]
	belowOne := f.as(v.Type, f.DoImm(ir.Sub, f.asInt(f.Float(v.Type, 1)), 1))
	r := f.Do(ir.FSub, v, f.math("floor", v))
	r = f.Do(ir.Select, f.Do(ir.FLt, belowOne, r), belowOne, r)
	whole := f.Do(ir.Or, f.isInf(v), f.DoImm(ir.FEq, v, 0))
	return f.Do(ir.Select, whole, f.math("copysign", ir.Bits(v.Type, 0), v), r)
}

// nextAfter steps through the bits, which works for halves too.
func nextAfter(f *function, x []*ir.Value) *ir.Value {
	from, to := x[0], x[1]
	bits := f.asInt(from)
	outwards := f.Do(ir.Xor, f.Do(ir.FLt, from, to), f.isNegative(from))
	r := f.as(from.Type, f.Do(ir.Select, outwards, f.DoImm(ir.Add, bits, 1), f.DoImm(ir.Sub, bits, 1)))
	r = f.Do(ir.Select, f.DoImm(ir.FEq, from, 0), f.math("copysign", ir.Bits(from.Type, 1), to), r)
	r = f.Do(ir.Select, f.Do(ir.FEq, from, to), to, r)
	return f.Do(ir.Select, f.Do(ir.Or, f.isNaN(from), f.isNaN(to)), f.Do(ir.FAdd, from, to), r)
}
