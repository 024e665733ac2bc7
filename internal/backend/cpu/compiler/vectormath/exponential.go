package vectormath

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// power returns eʳ·2ⁿ.
func (m maths) power(r, n *ir.Value) *ir.Value {
	tail := m.polynomial(r, pick(m.t, expFloat, expDouble))
	return m.call("zx_scale", m.fma(m.fma(tail, r, m.n(1)), r, m.n(1)), n)
}

// reduce gives x as r+n·ln 2.
func (m maths) reduce(x *ir.Value) (r, n *ir.Value) {
	const ln2Float, ln2Double = 0x1.62e43p-1, 0x1.62e42fefa39efp-1
	n = m.call("rint", m.Do(ir.FMul, x, m.n(math.Log2E)))
	r = m.fma(n, m.n(pick(m.t, -ln2Float, -ln2Double)), x)
	return m.fma(n, m.n(pick(m.t, ln2Float-math.Ln2, ln2Double-math.Ln2)), r), n
}

func (m maths) exp(x *ir.Value) *ir.Value {
	return m.power(m.reduce(m.clamp(x, pick(m.t, 110.0, 760))))
}

func (m maths) exp2(x *ir.Value) *ir.Value {
	x = m.clamp(x, pick(m.t, 160.0, 1100))
	n := m.call("rint", x)
	return m.power(m.Do(ir.FMul, m.Do(ir.FSub, x, n), m.n(math.Ln2)), n)
}

func (m maths) exp10(x *ir.Value) *ir.Value {
	const log2Float, log2Double = 0x1.344136p-2, 0x1.34413509f79ffp-2 // log₁₀2
	const ln10Float, ln10Double = 0x1.26bb1cp1, 0x1.26bb1bbb55516p1
	const log2 = math.Ln2 / math.Ln10
	x = m.clamp(x, pick(m.t, 50.0, 330))
	n := m.call("rint", m.Do(ir.FMul, x, m.n(1/log2)))
	r := m.fma(n, m.n(pick(m.t, log2Float-log2, log2Double-log2)), m.fma(n, m.n(pick(m.t, -log2Float, -log2Double)), x))
	return m.power(m.fma(r, m.n(pick(m.t, ln10Float, ln10Double)), m.Do(ir.FMul, r, m.n(pick(m.t, math.Ln10-ln10Float, math.Ln10-ln10Double)))), n)
}

// expLessOne is eˣ-1 without cancellation, for an x whose eˣ is well within range.
func (m maths) expLessOne(x *ir.Value) *ir.Value {
	r, n := m.reduce(x)
	scale := m.call("zx_scale", m.n(1), n)
	return m.fma(m.fma(m.Do(ir.FMul, r, r), m.polynomial(r, pick(m.t, expFloat, expDouble)), r), scale, m.Do(ir.FSub, scale, m.n(1)))
}

func (m maths) expm1(call *ir.Value) *ir.Value {
	x, limit := call.Args[0], pick(m.t, 80.0, 700)
	return m.unless(m.Do(ir.FLt, x, m.n(limit)), m.call("copysign", m.expLessOne(m.clamp(x, limit)), x), call)
}

// hyperbolic is sinh or cosh, by t = e^|x|-1.
func (m maths) hyperbolic(call *ir.Value) *ir.Value {
	x, half := m.call("fabs", call.Args[0]), m.n(0.5)
	t := m.expLessOne(x)
	ratio := m.Do(ir.FDiv, t, m.Do(ir.FAdd, t, m.n(1)))
	y := m.call("copysign", m.Do(ir.FMul, m.Do(ir.FAdd, t, ratio), half), call.Args[0])
	if call.Name == "cosh" {
		y = m.fma(m.Do(ir.FMul, t, half), ratio, m.n(1))
	}
	return m.unless(m.Do(ir.FLt, x, m.n(pick(m.t, 80.0, 700))), y, call)
}

// tanh is t/(t+2), where t = e²ˣ-1.
func (m maths) tanh(x *ir.Value) *ir.Value {
	t := m.expLessOne(m.clamp(m.Do(ir.FMul, m.call("fabs", x), m.n(2)), 20))
	return m.call("copysign", m.Do(ir.FDiv, t, m.Do(ir.FAdd, t, m.n(2))), x)
}
