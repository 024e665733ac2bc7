package widen

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// expandMaths writes out the commonest maths functions as arithmetic, which
// widens like any other. Each reduces its argument to a short interval and
// evaluates a polynomial there. They rely on a fused multiply-add, and leave
// rare arguments to the C library.
func expandMaths(f *ir.Func) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Math {
			return nil
		}
		m := maths{b, v.Type}
		switch x := v.Args[0]; {
		case v.Name == "exp":
			return m.exp(x)
		case v.Name == "exp2":
			return m.exp2(x)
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
	})
}

// The coefficients for floats minimise the greatest relative error, which is at
// most half a unit in the last place. Those for doubles are the Taylor series'.
var (
	expFloat  = []float64{0.49999994, 0.166665211, 0.041668389, 0.0083687352, 0.00138145592}                                           // (eʳ-1-r)/r², |r| ≤ ln 2/2
	logFloat  = []float64{-0.499999911, 0.333339512, -0.250017524, 0.199620441, -0.165706024, 0.149184242, -0.143069148, 0.0873258561} // (ln(1+f)-f)/f², √½ ≤ 1+f ≤ √2
	sinFloat  = []float64{-0.166666582, 0.00833304599, -0.000198080117, 2.60210322e-06}                                                // (sin r-r)/r³ in r², |r| ≤ π/2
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

type maths struct {
	*ir.Builder
	t ir.Type
}

func (m maths) n(x float64) *ir.Value { return m.Float(m.t, x) }

func (m maths) fma(a, b, c *ir.Value) *ir.Value { return m.Named(ir.Math, "fma", m.t, a, b, c) }

func (m maths) call(name string, x ...*ir.Value) *ir.Value { return m.Named(ir.Math, name, m.t, x...) }

func (m maths) bits(x *ir.Value) *ir.Value { return m.Emit(ir.Bitcast, ir.Int(m.t.Size()), x) }

// pick returns the first for floats and the second for doubles.
func pick[T float64 | uint64 | []float64](t ir.Type, single, double T) T {
	if t == ir.F32 {
		return single
	}
	return double
}

// polynomial takes a long one's odd and even terms apart, which halves the wait for its result.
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

// power returns eʳ·2ⁿ.
func (m maths) power(r, n *ir.Value) *ir.Value {
	tail := m.polynomial(r, pick(m.t, expFloat, expDouble))
	return m.call("zx_scale", m.fma(m.fma(tail, r, m.n(1)), r, m.n(1)), n)
}

func (m maths) exp(x *ir.Value) *ir.Value {
	x = m.clamp(x, pick(m.t, 110.0, 760))
	n := m.call("rint", m.Do(ir.FMul, x, m.n(math.Log2E)))
	const ln2Float, ln2Double = 0x1.62e43p-1, 0x1.62e42fefa39efp-1
	r := m.fma(n, m.n(pick(m.t, -ln2Float, -ln2Double)), x)
	return m.power(m.fma(n, m.n(pick(m.t, ln2Float-math.Ln2, ln2Double-math.Ln2)), r), n)
}

func (m maths) exp2(x *ir.Value) *ir.Value {
	x = m.clamp(x, pick(m.t, 160.0, 1100))
	n := m.call("rint", x)
	return m.power(m.Do(ir.FMul, m.Do(ir.FSub, x, n), m.n(math.Ln2)), n)
}

// unless gives the library's answer to call where usual doesn't hold.
func (m maths) unless(usual, quick, call *ir.Value) *ir.Value {
	return m.Choose(usual, func() *ir.Value { return quick }, func() *ir.Value { return m.call(call.Name, call.Args...) })
}

// split gives x as (1+f)·2ⁿ with 1+f between √½ and √2, if x is positive and normal.
func (m maths) split(x *ir.Value) (f, n, ok *ir.Value) {
	bits, shift := m.bits(x), pick[uint64](m.t, 23, 52)
	exponent := m.DoImm(ir.AShr, m.Do(ir.Sub, bits, m.bits(m.n(math.Sqrt2/2))), shift)
	f = m.Do(ir.FSub, m.Emit(ir.Bitcast, m.t, m.Do(ir.Sub, bits, m.DoImm(ir.Shl, exponent, shift))), m.n(1))
	least, infinity := uint64(1)<<shift, m.bits(m.n(math.Inf(1))).Imm
	return f, m.Emit(ir.SToF, m.t, exponent), m.DoImm(ir.ULt, m.DoImm(ir.Sub, bits, least), infinity-least)
}

// pow keeps log₂x as the sum of two floats, as y magnifies its error.
func (m maths) pow(call *ir.Value) *ir.Value {
	const factor, factorFloat, factorDouble = 2 * math.Log2E, 0x1.715476p1, 0x1.71547652b82fep1
	factorHigh, factorLow := pick(m.t, factorFloat, factorDouble), pick(m.t, factor-factorFloat, factor-factorDouble)
	y := call.Args[1]
	f, exponent, ok := m.split(call.Args[0])
	inverse := m.Do(ir.FDiv, m.n(1), m.Do(ir.FAdd, f, m.n(2)))
	s := m.Do(ir.FMul, f, inverse)
	missed := m.Do(ir.FMul, m.fma(m.Do(ir.FNeg, s), f, m.fma(s, m.n(-2), f)), inverse)
	square := m.Do(ir.FMul, s, s)
	tail := m.Do(ir.FMul, square, m.polynomial(square, series(int(pick[uint64](m.t, 5, 11)), func(i float64) float64 { return factor / (2*i + 3) })))
	head := m.Do(ir.FMul, s, m.n(factorHigh))
	low := m.fma(missed, m.fma(square, m.n(factor), m.n(factor)), m.fma(s, m.n(factorHigh), m.Do(ir.FNeg, head)))
	high := m.Do(ir.FAdd, exponent, head)
	low = m.Do(ir.FAdd, low, m.Do(ir.FSub, head, m.Do(ir.FSub, high, exponent)))
	low = m.fma(s, m.Do(ir.FAdd, tail, m.n(factorLow)), low)
	n := m.call("rint", m.Do(ir.FMul, y, m.Do(ir.FAdd, high, low)))
	r := m.fma(y, low, m.fma(y, high, m.Do(ir.FNeg, n)))
	ok = m.Do(ir.And, ok, m.Do(ir.FLt, m.call("fabs", n), m.n(160)))
	return m.unless(ok, m.power(m.Do(ir.FMul, r, m.n(math.Ln2)), n), call)
}

// tanh is t/(t+2), where t = e²ˣ-1 is computed without cancellation.
func (m maths) tanh(x *ir.Value) *ir.Value {
	const ln2 = 0x1.62e43p-1
	twice := m.clamp(m.Do(ir.FMul, m.call("fabs", x), m.n(2)), 20)
	n := m.call("rint", m.Do(ir.FMul, twice, m.n(math.Log2E)))
	r := m.fma(n, m.n(ln2-math.Ln2), m.fma(n, m.n(-ln2), twice))
	scale := m.call("zx_scale", m.n(1), n)
	t := m.fma(m.fma(m.Do(ir.FMul, r, r), m.polynomial(r, expFloat), r), scale, m.Do(ir.FSub, scale, m.n(1)))
	return m.call("copysign", m.Do(ir.FDiv, t, m.Do(ir.FAdd, t, m.n(2))), x)
}

// log takes the logarithms, in its own base, of two and of e.
func (m maths) log(call *ir.Value, ofTwo, ofE float64) *ir.Value {
	f, exponent, ok := m.split(call.Args[0])
	var rest *ir.Value // ln(1+f) - f
	if m.t == ir.F32 {
		rest = m.Do(ir.FMul, m.Do(ir.FMul, f, f), m.polynomial(f, logFloat))
	} else { // with s = f/(2+f), ln(1+f) is 2 atanh s, and 2s is f-fs
		s := m.Do(ir.FDiv, f, m.Do(ir.FAdd, f, m.n(2)))
		square := m.Do(ir.FMul, s, s)
		rest = m.Do(ir.FMul, s, m.fma(square, m.polynomial(square, logDouble), m.Do(ir.FNeg, f)))
	}
	fraction := m.Do(ir.FAdd, f, rest)
	if ofE != 1 {
		fraction = m.fma(f, m.n(ofE), m.Do(ir.FMul, rest, m.n(ofE)))
	}
	return m.unless(ok, m.fma(exponent, m.n(ofTwo), fraction), call)
}

// fmod corrects a quotient that was rounded up to a whole number.
func (m maths) fmod(call *ir.Value) *ir.Value {
	x, y := m.call("fabs", call.Args[0]), m.call("fabs", call.Args[1])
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
