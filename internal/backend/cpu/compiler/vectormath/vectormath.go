// Package vectormath expands the commonest maths functions into arithmetic, which
// vectorizes like any other. A call of the C library would run one lane at a time.
//
// Each expansion reduces its argument to a short interval, and evaluates a polynomial there:
//
//	exp(x)     becomes     n = rint(x / ln 2),  r = x - n·ln 2,  (1 + r + r²·P(r)) · 2ⁿ
//
// They rely on a fused multiply-add, and branch to the C library for rare arguments, such as the
// sine of a huge number. The conformance tests hold each to OpenCL's bound on its error.
package vectormath

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Expand is the pass. It needs a processor with a fused multiply-add.
var Expand = ExpandUnless(func(*ir.Value) bool { return false })

// ExpandUnless returns the pass that leaves some uses as they are.
func ExpandUnless(keep func(*ir.Value) bool) pass.Pass {
	return pass.Pass{Name: "expand-maths", Does: "turns common maths functions into arithmetic", Run: func(f *ir.Func) bool { return expandAll(f, keep) }}
}

func expandAll(f *ir.Func, keep func(*ir.Value) bool) (changed bool) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Math || keep(v) {
			return nil
		}
		expansion := maths{b, v.Type}.expand(v)
		changed = changed || expansion != nil
		return expansion
	})
	return changed
}

// expand returns nil for a function that is left to the C library.
func (m maths) expand(v *ir.Value) *ir.Value {
	switch x := v.Args[0]; {
	case v.Name == "exp":
		return m.exp(x)
	case v.Name == "exp2":
		return m.exp2(x)
	case v.Name == "exp10":
		return m.exp10(x)
	case v.Name == "expm1":
		return m.expm1(v)
	case v.Name == "log1p":
		return m.log1p(v)
	case v.Type == ir.F32 && v.Name == "zx_cbrt":
		return m.cbrt(v)
	case v.Name == "log":
		return m.log(v, math.Ln2, 1)
	case v.Name == "log2":
		return m.log(v, 1, math.Log2E)
	case v.Name == "log10":
		return m.log(v, math.Ln2/math.Ln10, math.Log10E)
	case v.Name == "sin", v.Name == "cos":
		return m.sine(v)
	case v.Type == ir.F32 && (v.Name == "zx_sinpi" || v.Name == "zx_cospi"):
		return m.sineOfHalfTurns(v)
	case v.Name == "tan":
		return m.tan(v)
	case v.Name == "sinh", v.Name == "cosh":
		return m.hyperbolic(v)
	case v.Name == "hypot":
		return m.hypot(v)
	case v.Name == "fmod":
		return m.fmod(v)
	case v.Name == "ldexp":
		return m.ldexp(v)
	case v.Name == "pow":
		return m.pow(v)
	case v.Type == ir.F32 && v.Name == "tanh":
		return m.tanh(x)
	}
	return nil
}

// The coefficients for floats minimise the greatest relative error, which is at
// most half a unit in the last place. Those for doubles are the Taylor series'.
var (
	// (eʳ-1-r)/r², for |r| ≤ ln 2/2
	expFloat = []float64{0.49999994, 0.166665211, 0.041668389, 0.0083687352, 0.00138145592}
	// (ln(1+f)-f)/f², for √½ ≤ 1+f ≤ √2
	logFloat = []float64{-0.499999911, 0.333339512, -0.250017524, 0.199620441, -0.165706024, 0.149184242, -0.143069148, 0.0873258561}
	// (sin r-r)/r³ in powers of r², for |r| ≤ π/2
	sinFloat  = []float64{-0.166666582, 0.00833304599, -0.000198080117, 2.60210322e-06}
	expDouble = series(12, func(i float64) float64 { return 1 / math.Round(math.Gamma(i+3)) })
	sinDouble = series(10, func(i float64) float64 { return math.Pow(-1, i+1) / math.Round(math.Gamma(2*i+4)) })
	logDouble = series(10, func(i float64) float64 { return 2 / (2*i + 3) }) // (2 atanh s-2s)/s³ in s²
)

func series(terms int, term func(i float64) float64) (coefficients []float64) {
	for i := range terms {
		coefficients = append(coefficients, term(float64(i)))
	}
	return coefficients
}

// maths emits arithmetic on floats of the type t.
type maths struct {
	*ir.Builder
	t ir.Type
}

func (m maths) n(x float64) *ir.Value { return m.Float(m.t, x) }

func (m maths) fma(a, b, c *ir.Value) *ir.Value { return m.Named(ir.Math, "fma", m.t, a, b, c) }

func (m maths) call(name string, x ...*ir.Value) *ir.Value { return m.Named(ir.Math, name, m.t, x...) }

func (m maths) bits(x *ir.Value) *ir.Value { return m.Emit(ir.Bitcast, ir.Int(m.t.Size()), x) }

func signBit(t ir.Type) uint64 { return 1 << (t.Bits() - 1) }

// pick returns the first for floats and the second for doubles.
func pick[T float64 | uint64 | []float64](t ir.Type, single, double T) T {
	if t == ir.F32 {
		return single
	}
	return double
}

// polynomial uses Horner's rule. It takes a long one's odd and even terms apart, which halves the latency.
func (m maths) polynomial(x *ir.Value, coefficients []float64) *ir.Value {
	if len(coefficients) >= 8 {
		var halves [2][]float64
		for i, c := range coefficients {
			halves[i%2] = append(halves[i%2], c)
		}
		square := m.Do(ir.FMul, x, x)
		return m.fma(m.polynomial(square, halves[1]), x, m.polynomial(square, halves[0]))
	}
	last := len(coefficients) - 1
	sum := m.n(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		sum = m.fma(sum, x, m.n(coefficients[i]))
	}
	return sum
}

// clamp keeps x within limit of zero, and a NaN as it is.
func (m maths) clamp(x *ir.Value, limit float64) *ir.Value {
	low, high := m.n(-limit), m.n(limit)
	x = m.Do(ir.Select, m.Do(ir.FLt, high, x), high, x)
	return m.Do(ir.Select, m.Do(ir.FLt, x, low), low, x)
}

// unless gives quick where usual holds, and elsewhere the C library's result for call.
func (m maths) unless(usual, quick, call *ir.Value) *ir.Value {
	return m.Choose(usual, func() *ir.Value { return quick }, func() *ir.Value { return m.call(call.Name, call.Args...) })
}

// cbrt refines a guess at 1/∛x by Newton's method, which takes no division, and then ∛x itself.
func (m maths) cbrt(call *ir.Value) *ir.Value {
	const guess, third = 0x54a2fa8c, 1.0 / 3 // guess less a third of x's bits, read as a float, is within 4% of 1/∛x
	x := m.call("fabs", call.Args[0])
	bits := m.Emit(ir.FToS, ir.I32, m.fma(m.Emit(ir.SToF, m.t, m.bits(x)), m.n(-third), m.n(guess)))
	inverse := m.Emit(ir.Bitcast, m.t, bits)
	for range 2 {
		miss := m.fma(m.Do(ir.FMul, m.Do(ir.FMul, x, m.n(-third)), inverse), m.Do(ir.FMul, inverse, inverse), m.n(third))
		inverse = m.fma(inverse, miss, inverse)
	}
	square := m.Do(ir.FMul, inverse, inverse)
	root := m.Do(ir.FMul, x, square)
	root = m.fma(m.fma(m.Do(ir.FMul, root, root), root, m.Do(ir.FNeg, x)), m.Do(ir.FMul, square, m.n(-third)), root)
	ok := m.Do(ir.Or, m.DoImm(ir.FEq, x, 0), m.Do(ir.And, m.Do(ir.FLt, m.n(0x1p-100), x), m.Do(ir.FLt, x, m.n(0x1p126))))
	return m.unless(ok, m.call("copysign", root, call.Args[0]), call)
}

func (m maths) hypot(call *ir.Value) *ir.Value {
	x, y := call.Args[0], call.Args[1]
	square := m.fma(x, x, m.Do(ir.FMul, y, y))
	inRange := m.Do(ir.And, m.Do(ir.FLt, m.n(pick(m.t, 0x1p-100, 0x1p-960)), square), m.Do(ir.FLt, square, m.n(math.Inf(1))))
	return m.unless(m.Do(ir.Or, inRange, m.Do(ir.And, m.DoImm(ir.FEq, x, 0), m.DoImm(ir.FEq, y, 0))), m.call("sqrt", square), call)
}

// fmod is x - trunc(x/y)·y, plus y where the division rounded up to a whole number.
func (m maths) fmod(call *ir.Value) *ir.Value {
	x := m.call("fabs", call.Args[0])
	y := m.call("fabs", call.Args[1])
	q := m.call("trunc", m.Do(ir.FDiv, x, y))
	r := m.fma(m.Do(ir.FNeg, q), y, x)
	r = m.Do(ir.Select, m.Do(ir.FLt, r, m.n(0)), m.Do(ir.FAdd, r, y), r)
	exact := m.Do(ir.And, m.Do(ir.FLt, q, m.n(pick(m.t, 0x1p23, 0x1p52))), m.Do(ir.FLt, y, m.n(math.Inf(1))))
	return m.unless(exact, m.call("copysign", r, call.Args[0]), call)
}

func (m maths) ldexp(call *ir.Value) *ir.Value {
	bias := pick[uint64](m.t, 127, 1023)
	exponent := m.DoImm(ir.Add, call.Args[1], bias)
	power := m.Emit(ir.Bitcast, m.t, m.DoImm(ir.Shl, m.Emit(ir.UConvert, ir.Int(m.t.Size()), exponent), pick[uint64](m.t, 23, 52)))
	return m.unless(m.DoImm(ir.ULt, m.DoImm(ir.Sub, exponent, 1), 2*bias), m.Do(ir.FMul, call.Args[0], power), call)
}
