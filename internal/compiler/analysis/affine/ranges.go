package affine

import (
	"math"
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This value-range analysis proves many conditions, so that they need no check at run time.
// Above all, it shows that a 32-bit copy of an id doesn't wrap.

// interval bounds an integer, read as signed, in every lane, inactive ones included. It assumes
// the limits of a Batch, which a launch with one work-item in each batch may exceed. So it may
// only be used to relate lanes to each other.
type interval struct{ low, high int64 }

func whole(t ir.Type) interval {
	greatest := int64(t.Mask() >> 1)
	return interval{-greatest - 1, greatest}
}

// narrow reports whether a step of stride from within r can't wrap back into it.
func (r interval) narrow(t ir.Type, stride int64) bool {
	return uint64(r.high-r.low) <= t.Mask()-uint64(max(stride, -stride))
}

func (a *Lanes) rangeOf(v *ir.Value) interval {
	r, known := a.ranges[v]
	if !known {
		r = whole(v.Type)
		if found, ok := a.bound(v); ok && found.low >= r.low && found.high <= r.high {
			r = found
		}
		a.ranges[v] = r
	}
	return r
}

// bound returns v's interval as if its type were unlimited.
func (a *Lanes) bound(v *ir.Value) (_ interval, ok bool) {
	switch fact, _ := v.Queried(); {
	case !v.Type.IsInt():
		return interval{}, false
	case v.Op == ir.Const:
		return interval{v.Int(), v.Int()}, true
	case v.Op == ir.Query && (fact == ir.LocalID || fact == ir.GroupSize || fact == ir.SubgroupID):
		return interval{0, a.batch.MaxGroupSize + int64(a.batch.Lanes)}, true
	case v.Op == ir.Query:
		return interval{0, a.batch.MaxID + int64(a.batch.Lanes)}, true
	case v.Op == ir.Iota:
		return interval{0, int64(v.Imm * (a.batch.Lanes - 1))}, true
	case v.Op == ir.Param:
		return a.counter(v)
	case !v.Op.IsPure() || len(v.Args) == 0 || !v.Args[0].Type.IsInt():
		return interval{}, false
	}
	x := a.rangeOf(v.Args[0])
	y := a.rangeOf(v.Args[len(v.Args)-1])
	switch v.Op {
	case ir.SConvert:
		return x, true
	case ir.UConvert:
		if from := v.Args[0].Type; x.low < 0 && from < v.Type {
			return interval{0, int64(from.Mask())}, true
		}
		return x, true
	case ir.Or, ir.Xor:
		return interval{0, 1<<bits.Len64(uint64(max(x.high, y.high))) - 1}, x.low >= 0 && y.low >= 0
	case ir.Add:
		return corners(x, y, func(x, y float64) float64 { return x + y }, func(x, y int64) int64 { return x + y })
	case ir.Sub:
		return corners(x, y, func(x, y float64) float64 { return x - y }, func(x, y int64) int64 { return x - y })
	case ir.Mul:
		return corners(x, y, func(x, y float64) float64 { return x * y }, func(x, y int64) int64 { return x * y })
	case ir.And:
		if x.low >= 0 && (y.low < 0 || x.high < y.high) {
			return interval{0, x.high}, true
		}
		return interval{0, y.high}, y.low >= 0
	case ir.URem, ir.SRem:
		return interval{0, y.high - 1}, y.low >= 0 && (v.Op == ir.URem || x.low >= 0)
	case ir.UDiv, ir.SDiv:
		return interval{0, x.high / max(y.low, 1)}, x.low >= 0 && y.low >= 0
	case ir.AShr, ir.LShr:
		n := uint64(y.low) % v.Type.Bits()
		return interval{x.low >> n, x.high >> n}, y.low == y.high && (v.Op == ir.AShr || x.low >= 0)
	}
	return interval{}, false
}

// corners applies an operation to the ends of two intervals. It first does
// so in floating point, and fails if the result could overflow.
func corners(x, y interval, rough func(x, y float64) float64, exact func(x, y int64) int64) (interval, bool) {
	r := interval{math.MaxInt64, math.MinInt64}
	for _, a := range []int64{x.low, x.high} {
		for _, b := range []int64{y.low, y.high} {
			if math.Abs(rough(float64(a), float64(b))) > 0x1p63-0x1p20 {
				return r, false
			}
			r = interval{min(r.low, exact(a, b)), max(r.high, exact(a, b))}
		}
	}
	return r, true
}

// counter bounds a loop's parameter that counts up from one constant to another.
func (a *Lanes) counter(p *ir.Value) (_ interval, ok bool) {
	header := a.plan.DefiningBlock(p)
	l := a.plan.Loops[header]
	if l == nil || l.Header != header {
		return interval{}, false
	}
	start, next, test, holds := a.plan.Induction(p)
	if test == nil || start.Op != ir.Const || next.Op != ir.Add || next.Args[0] != p || next.Args[1].Op != ir.Const ||
		!test.Op.IsComparison() || test.Args[0] != p && test.Args[0] != next || test.Args[1].Op != ir.Const {
		return interval{}, false
	}
	const small = 1 << 24
	from := start.Int()
	step := next.Args[1].Int()
	limit := test.Args[1].Int()
	below := holds && (test.Op == ir.ULt || test.Op == ir.SLt || test.Op == ir.ULe || test.Op == ir.SLe)
	hits := (test.Op == ir.Ne && holds || test.Op == ir.Eq && !holds) && step == 1
	return interval{from, limit + step}, (below || hits) && 0 <= from && from < limit && limit < small && 0 < step && step < small
}
