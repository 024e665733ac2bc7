// Package affine finds the integers and addresses that change by a constant stride.
//
// The stride is taken over a run of points. For a vectorizer these are the lanes of a SIMD
// batch (AcrossLanes), and for strip-mining, consecutive iterations of a loop (Loop). Both use
// the rules in this file. If %i has the stride 1:
//
//	%j:i32 = mul %i, 3:i32       stride 3
//	%k:i64 = sconvert %j         stride 3, if %j doesn't wrap within the run
//	%n:i64 = mul %k, 4:i64       stride 12
//	%p:ptr = ptradd %base, %n    stride 12
//
// Integers wrap, and strides wrap with them, so sums and products with a constant are always
// affine. Extensions, right shifts, masks and divisions are affine only piecewise. Their
// rules come with a Condition, and Rule.Check emits the test that a run lies within one
// piece. A pass is sound if it relies on a stride only where those tests have passed.
package affine

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Condition is what must hold over a run, for an instruction's stride to be right.
type Condition uint8

// The conditions. Each is on the instruction's first operand, x.
const (
	Always             Condition = iota
	NoWrap                       // x doesn't wrap around
	SameResult                   // x changes only in bits that the instruction drops
	WithinMask                   // x doesn't carry out of the bits that a constant mask keeps
	WithinVariableMask           // the same, and the mask is a power of two less one
	SameQuotient                 // x stays between two multiples of the divisor
)

// Rule gives an instruction's stride.
type Rule struct {
	Stride    int64
	Condition Condition

	op   ir.Op
	span int64 // how far the first operand moves, from the run's first point to its last
}

// Run describes the points over which a stride is to hold.
type Run struct {
	Points uint64
	// Odds limits the rules that have a condition, to values that wrap in one run of so many at most. It is at least 2.
	Odds uint64
}

func (run Run) seldomWraps(t ir.Type, stride int64) bool {
	return uint64(max(stride, -stride)) <= t.Mask()/run.Odds/run.Points
}

// Derive returns the rule for an instruction whose first two operands have the strides x and y,
// not both zero. It fails if there is none, or only one whose condition would often be false.
func Derive(v *ir.Value, x, y int64, run Run) (r Rule, ok bool) {
	if !v.Type.IsInt() && v.Type != ir.Ptr {
		return Rule{}, false
	}
	r.Stride, ok = linear(v, x, y)
	if !ok && y == 0 && run.seldomWraps(v.Args[0].Type, x) {
		r.op = v.Op
		r.span = x * int64(run.Points-1)
		r.Stride, r.Condition, ok = piecewise(v, x, r.span)
	}
	r.Stride = v.Type.Signed(uint64(r.Stride))
	return r, ok
}

func linear(v *ir.Value, x, y int64) (stride int64, ok bool) {
	switch v.Op {
	case ir.Add, ir.PtrAdd:
		return x + y, true
	case ir.Or:
		return x + y, v.IsSum()
	case ir.Sub:
		return x - y, true
	case ir.Mul:
		return x * v.Args[1].Int(), v.Args[1].Op == ir.Const
	case ir.Xor: // ^x is -1-x
		return -x, v.Args[1].Is(^uint64(0))
	case ir.Bitcast:
		return x, true
	case ir.UConvert, ir.SConvert:
		return x, !v.Extends()
	}
	return 0, false
}

func piecewise(v *ir.Value, x, span int64) (stride int64, c Condition, ok bool) {
	constant := len(v.Args) == 2 && v.Args[1].Op == ir.Const
	switch {
	case v.Extends():
		return x, NoWrap, true
	case (v.Op == ir.LShr || v.Op == ir.AShr) && constant:
		n := v.Args[1].Imm % v.Type.Bits()
		if uint64(x)%(1<<n) == 0 {
			return x >> n, NoWrap, true
		}
		return 0, SameResult, x > 0 && uint64(span) < 1<<n
	case x < 0: // the checks of the rest look only upwards
	case v.Op == ir.And && constant:
		return masked(v.Args[1].Imm, x, uint64(span))
	case v.Op == ir.And:
		return x, WithinVariableMask, true
	case v.Op.IsDivision():
		if v.Op == ir.URem || v.Op == ir.SRem {
			stride = x
		}
		divisor := v.Args[1]
		tooSmall := constant && (divisor.Imm <= uint64(span) || v.Op.IsSigned() && divisor.Int() < 0)
		return stride, SameQuotient, !tooSmall
	}
	return 0, Always, false
}

// masked is the rule for a constant mask whose ones are all next to each other.
func masked(mask uint64, x int64, span uint64) (stride int64, c Condition, ok bool) {
	lowest := mask & -mask
	switch {
	case mask == 0 || bits.OnesCount64(mask+lowest) > 1:
		return 0, Always, false
	case uint64(x)%lowest != 0:
		return 0, SameResult, span < lowest
	}
	return x, WithinMask, span <= mask
}

// Check emits a Bool that is true only if the rule's condition holds over a run. It takes the
// instruction's operands at the run's first point. A caller that has the instruction's result
// there passes that too, and Check then emits nothing that can fault. Otherwise it passes nil.
func (r Rule) Check(b *ir.Builder, operands []*ir.Value, result *ir.Value) *ir.Value {
	if r.Condition == Always {
		return ir.Bits(ir.Bool, 1)
	}
	x, span := operands[0], uint64(r.span)
	if r.Condition == NoWrap {
		return b.NoWrap(x, r.span, r.op.IsSigned())
	}
	y := operands[1]
	switch r.Condition {
	case SameResult:
		first := b.Do(r.op, x, y)
		last := b.Do(r.op, b.DoImm(ir.Add, x, span), y)
		return b.Do(ir.Eq, first, last)
	case WithinMask:
		return b.DoImm(ir.ULe, b.Do(ir.And, x, y), y.Imm-span)
	case WithinVariableMask:
		isLowOnes := b.DoImm(ir.Eq, b.Do(ir.And, y, b.DoImm(ir.Add, y, 1)), 0)
		headroom := b.Do(ir.Sub, y, b.Do(ir.And, x, y))
		return b.Do(ir.And, isLowOnes, b.Do(ir.ULe, ir.Bits(x.Type, span), headroom))
	}
	return r.checkQuotient(b, x, y, result)
}

// checkQuotient tests that x is not negative and doesn't wrap, and that its
// remainder stays below y. No remainder is below a y that is zero or negative.
func (r Rule) checkQuotient(b *ir.Builder, x, y, result *ir.Value) *ir.Value {
	less, remainderOp, greatest := ir.ULt, ir.URem, x.Type.Mask()
	if r.op.IsSigned() {
		less, remainderOp = ir.SLt, ir.SRem
		greatest >>= 1
	}
	inRange := b.DoImm(ir.ULe, x, greatest-uint64(r.span))
	var remainder *ir.Value
	switch {
	case result == nil:
		remainder = b.Do(remainderOp, x, y)
	case r.op == remainderOp:
		remainder = result
	default:
		remainder = b.Do(ir.Sub, x, b.Do(ir.Mul, result, y))
	}
	return b.Do(ir.And, inRange, b.Do(less, b.DoImm(ir.Add, remainder, uint64(r.span)), y))
}
