package vectormath

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// halfTurns takes count, which is |x|/π, and returns the multiple n of π to subtract from |x|.
// For a sine n is a whole number, and for a cosine it ends in a half. The result
// is then the sine of what remains, with its sign bit flipped by sign.
func (m maths) halfTurns(x, count *ir.Value, cosine bool) (n, sign *ir.Value) {
	rounding := m.n(pick(m.t, 0x1.8p23, 0x1.8p52)) // added to a float, it leaves the nearest integer in the low bits
	if cosine {
		count = m.Do(ir.FAdd, count, m.n(0.5))
	}
	whole := m.Do(ir.FAdd, count, rounding)
	n = m.Do(ir.FSub, whole, rounding)
	sign = m.DoImm(ir.Shl, m.bits(whole), m.t.Bits()-1)
	if cosine {
		return m.Do(ir.FSub, n, m.n(0.5)), sign
	}
	return n, m.Do(ir.Xor, sign, m.DoImm(ir.And, m.bits(x), signBit(m.t)))
}

func (m maths) signed(x, sign *ir.Value) *ir.Value {
	return m.Emit(ir.Bitcast, m.t, m.Do(ir.Xor, m.bits(x), sign))
}

func (m maths) sine(call *ir.Value) *ir.Value {
	y, ok := m.smallSine(call.Args[0], call.Name == "cos")
	return m.unless(ok, y, call)
}

func (m maths) tan(call *ir.Value) *ir.Value {
	sine, ok := m.smallSine(call.Args[0], false)
	cosine, _ := m.smallSine(call.Args[0], true)
	return m.unless(ok, m.Do(ir.FDiv, sine, cosine), call)
}

// smallSine returns the sine or the cosine, and whether x is small enough for it to be
// accurate. It subtracts the multiple of π in three parts, by Cody and Waite's method.
func (m maths) smallSine(x *ir.Value, cosine bool) (y, ok *ir.Value) {
	const (
		float1, float2   = 0x1.921fb6p1, -0x1.777a5cp-24
		double1, double2 = 0x1.921fb54442d18p1, 0x1.1a62633145c07p-53
	)
	size := m.call("fabs", x)
	n, sign := m.halfTurns(x, m.Do(ir.FMul, size, m.n(1/math.Pi)), cosine)
	r := size
	for _, part := range pick(m.t, []float64{float1, float2, math.Pi - float1 - float2}, []float64{double1, double2, math.Pi - double1 - double2}) {
		r = m.fma(n, m.n(-part), r)
	}
	square := m.Do(ir.FMul, r, r)
	y = m.fma(m.Do(ir.FMul, square, m.polynomial(square, pick(m.t, sinFloat, sinDouble))), r, r)
	return m.signed(y, sign), m.Do(ir.FLt, size, m.n(pick(m.t, 0x1p15, 0x1p30)))
}

// sineOfHalfTurns is sinpi or cospi, whose zeros have the sign of x or none.
func (m maths) sineOfHalfTurns(call *ir.Value) *ir.Value {
	const piFloat = 0x1.921fb6p1
	x, cosine := call.Args[0], call.Name == "zx_cospi"
	size := m.call("fabs", x)
	n, sign := m.halfTurns(x, size, cosine)
	r := m.Do(ir.FSub, size, n)
	square := m.Do(ir.FMul, r, r)
	tail := m.polynomial(square, series(len(sinFloat), func(i float64) float64 { return sinFloat[int(i)] * math.Pow(math.Pi, 2*i+3) }))
	y := m.signed(m.fma(r, m.n(piFloat), m.Do(ir.FMul, r, m.fma(square, tail, m.n(math.Pi-piFloat)))), sign)
	zero := m.n(0)
	if !cosine {
		zero = m.call("copysign", zero, x)
	}
	return m.unless(m.Do(ir.FLt, size, m.n(0x1p15)), m.Do(ir.Select, m.Do(ir.FEq, r, m.n(0)), zero, y), call)
}
