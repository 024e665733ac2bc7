package vectormath

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// split gives x as (1+f)·2ⁿ with 1+f between √½ and √2, if x is positive and normal.
func (m maths) split(x *ir.Value) (f, n, ok *ir.Value) {
	bits := m.bits(x)
	shift := pick[uint64](m.t, 23, 52)
	exponent := m.DoImm(ir.AShr, m.Do(ir.Sub, bits, m.bits(m.n(math.Sqrt2/2))), shift)
	f = m.Do(ir.FSub, m.Emit(ir.Bitcast, m.t, m.Do(ir.Sub, bits, m.DoImm(ir.Shl, exponent, shift))), m.n(1))
	least := uint64(1) << shift
	infinity := m.bits(m.n(math.Inf(1))).Imm
	return f, m.Emit(ir.SToF, m.t, exponent), m.DoImm(ir.ULt, m.DoImm(ir.Sub, bits, least), infinity-least)
}

// pow keeps log₂x as the sum of two floats, as y magnifies its error.
func (m maths) pow(call *ir.Value) *ir.Value {
	const factor, factorFloat, factorDouble = 2 * math.Log2E, 0x1.715476p1, 0x1.71547652b82fep1
	factorHigh := pick(m.t, factorFloat, factorDouble)
	factorLow := pick(m.t, factor-factorFloat, factor-factorDouble)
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

// logRest is ln(1+f)-f, for an f from split.
func (m maths) logRest(f *ir.Value) *ir.Value {
	if m.t == ir.F32 {
		return m.Do(ir.FMul, m.Do(ir.FMul, f, f), m.polynomial(f, logFloat))
	}
	// With s = f/(2+f), ln(1+f) is 2 atanh s, and 2s is f-fs.
	s := m.Do(ir.FDiv, f, m.Do(ir.FAdd, f, m.n(2)))
	square := m.Do(ir.FMul, s, s)
	return m.Do(ir.FMul, s, m.fma(square, m.polynomial(square, logDouble), m.Do(ir.FNeg, f)))
}

// log takes the logarithms, in its own base, of two and of e.
func (m maths) log(call *ir.Value, ofTwo, ofE float64) *ir.Value {
	f, exponent, ok := m.split(call.Args[0])
	rest := m.logRest(f)
	fraction := m.Do(ir.FAdd, f, rest)
	if ofE != 1 {
		fraction = m.fma(f, m.n(ofE), m.Do(ir.FMul, rest, m.n(ofE)))
	}
	return m.unless(ok, m.fma(exponent, m.n(ofTwo), fraction), call)
}

// log1p adds to the logarithm of 1+x what rounding that sum has lost.
func (m maths) log1p(call *ir.Value) *ir.Value {
	x := call.Args[0]
	sum := m.Do(ir.FAdd, x, m.n(1))
	f, exponent, ok := m.split(sum)
	lost := m.Do(ir.FDiv, m.Do(ir.FSub, x, m.Do(ir.FSub, sum, m.n(1))), sum)
	fraction := m.Do(ir.FAdd, f, m.Do(ir.FAdd, m.logRest(f), lost))
	return m.unless(ok, m.call("copysign", m.fma(exponent, m.n(math.Ln2), fraction), x), call)
}
