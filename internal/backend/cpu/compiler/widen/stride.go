package widen

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// check tells whether a guessed stride holds, given the operands' values in lane 0.
type check func(b *ir.Builder, x []*ir.Value) *ir.Value

// stride returns that of an integer or a pointer whose operands have strides.
func (a *analysis) stride(v *ir.Value, x, y shape) (stride int64, guess check, ok bool) {
	t := v.Args[0].Type
	constant := len(v.Args) == 2 && v.Args[1].Op == ir.Const
	switch {
	case v.Op == ir.Add, v.Op == ir.PtrAdd:
		return x.stride + y.stride, nil, true
	case v.Op == ir.Sub:
		return x.stride - y.stride, nil, true
	case v.Op == ir.Mul && constant:
		return x.stride * v.Args[1].Int(), nil, true
	case v.Op == ir.Xor && v.Args[1].Is(^uint64(0)):
		return -x.stride, nil, true
	case v.Op == ir.Bitcast, (v.Op == ir.UConvert || v.Op == ir.SConvert) && v.Type < t:
		return x.stride, nil, true
	}
	// The rest hold only while the lanes don't wrap, which has to be the usual case.
	magnitude := uint64(max(x.stride, -x.stride))
	if y.stride != 0 || magnitude > t.Mask()/4/a.lanes {
		return 0, nil, false
	}
	span := magnitude * (a.lanes - 1)
	switch {
	case v.Op == ir.UConvert, v.Op == ir.SConvert:
		return x.stride, a.noWrap(v.Args[0], x, v.Op == ir.SConvert), true
	case (v.Op == ir.LShr || v.Op == ir.AShr) && constant:
		n := v.Args[1].Imm % t.Bits()
		if magnitude%(1<<n) == 0 {
			return x.stride >> n, a.noWrap(v.Args[0], x, v.Op == ir.AShr), true
		}
		return 0, endsAgree(v.Op, span), x.stride > 0 && span < 1<<n
	case x.stride < 0:
	case v.Op == ir.And && constant:
		return a.masked(v, x, span)
	case v.Op == ir.And: // by a power of two less one
		return x.stride, func(b *ir.Builder, x []*ir.Value) *ir.Value {
			ones := b.DoImm(ir.Eq, b.Do(ir.And, x[1], b.DoImm(ir.Add, x[1], 1)), 0)
			return b.Do(ir.And, ones, b.Do(ir.ULe, ir.Bits(t, span), b.Do(ir.Sub, x[1], b.Do(ir.And, x...))))
		}, true
	case v.Op.IsDivision() && a.plan.Loops[a.plan.Home(v.Args[1])] != nil: // such a divisor is no row's length, and often small
	case v.Op == ir.URem, v.Op == ir.SRem:
		return x.stride, oneQuotient(v.Op == ir.SRem, span), !constant || v.Args[1].Imm > span
	case v.Op == ir.UDiv, v.Op == ir.SDiv:
		return 0, oneQuotient(v.Op == ir.SDiv, span), !constant || v.Args[1].Imm > span
	}
	return 0, nil, false
}

// masked handles a constant that keeps one run of bits.
func (a *analysis) masked(v *ir.Value, x shape, span uint64) (stride int64, guess check, ok bool) {
	mask := v.Args[1].Imm
	lowest := mask & -mask
	switch r := a.rangeOf(v.Args[0]); {
	case mask == 0 || bits.OnesCount64(mask+lowest) > 1:
		return 0, nil, false
	case uint64(x.stride)%lowest != 0:
		return 0, endsAgree(ir.And, span), span < lowest
	case !x.guessed && r.low >= 0 && uint64(r.high) <= mask && r.narrow(v.Type, x.stride):
		return x.stride, nil, true
	}
	return x.stride, func(b *ir.Builder, x []*ir.Value) *ir.Value { return b.DoImm(ir.ULe, b.Do(ir.And, x...), mask-span) }, span <= mask
}

// noWrap returns nil if the lanes of v are known not to wrap.
func (a *analysis) noWrap(v *ir.Value, s shape, signed bool) check {
	if r := a.rangeOf(v); !s.guessed && r.narrow(v.Type, s.stride) && (signed || r.low >= 0) {
		return nil
	}
	return func(b *ir.Builder, x []*ir.Value) *ir.Value { return b.NoWrap(x[0], s.stride*int64(a.lanes-1), signed) }
}

// endsAgree checks that op gives the same in the first lane and the last.
func endsAgree(op ir.Op, span uint64) check {
	return func(b *ir.Builder, x []*ir.Value) *ir.Value {
		return b.Do(ir.Eq, b.Do(op, x...), b.Do(op, b.DoImm(ir.Add, x[0], span), x[1]))
	}
}

// oneQuotient checks that all lanes are between two multiples of the divisor.
func oneQuotient(signed bool, span uint64) check {
	less, remainder, greatest := ir.ULt, ir.URem, ^uint64(0)
	if signed {
		less, remainder = ir.SLt, ir.SRem
	}
	return func(b *ir.Builder, x []*ir.Value) *ir.Value {
		limit := greatest & x[0].Type.Mask()
		if signed {
			limit >>= 1
		}
		return b.Do(ir.And, b.DoImm(ir.ULe, x[0], limit-span), b.Do(less, b.DoImm(ir.Add, b.Do(remainder, x...), span), x[1]))
	}
}
