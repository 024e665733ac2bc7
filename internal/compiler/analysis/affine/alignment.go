package affine

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A batch starts at a local id that is a multiple of its lanes. So the lanes of an id often differ only
// in low bits that are zero in lane 0. Then id / 32 is uniform and id % 32 is affine, with no check.

// carriesNothing reports whether stepping v from lane 0 to the last lane only sets bits that are zero in lane 0.
func (a *Lanes) carriesNothing(v *ir.Value, stride int64) bool {
	span := uint64(stride) * (a.batch.Lanes - 1)
	return stride > 0 && bits.Len64(span) <= min(a.zerosInLaneZero(v, 8), int(v.Type.Bits())-1)
}

// zerosInLaneZero returns how many low bits are sure to be zero in lane 0 of a value that is uniform or affine.
func (a *Lanes) zerosInLaneZero(v *ir.Value, depth int) int {
	of := func(x *ir.Value) int { return a.zerosInLaneZero(x, depth-1) }
	switch fact, dimension := v.Queried(); {
	case v.Op == ir.Iota:
		return 64
	case v.Op == ir.Query && fact == ir.LocalID && dimension == 0:
		return bits.TrailingZeros64(a.batch.Lanes)
	case depth == 0:
	case v.Op == ir.Add, v.Op == ir.Sub, v.Op == ir.URem, v.Op == ir.SRem:
		return min(of(v.Args[0]), of(v.Args[1]))
	case v.Op == ir.Mul:
		return min(of(v.Args[0])+of(v.Args[1]), 64)
	case v.Op == ir.And:
		return max(of(v.Args[0]), of(v.Args[1]))
	case v.Op == ir.UConvert, v.Op == ir.SConvert:
		return of(v.Args[0])
	case v.Op == ir.Param:
		if start, step := a.steps(v); start != nil {
			return min(of(start), of(step))
		}
	}
	return v.TrailingZeros()
}

// steps returns the first value of a loop's parameter and what each iteration adds to it, or nils.
func (a *Lanes) steps(p *ir.Value) (start, step *ir.Value) {
	header := a.plan.DefiningBlock(p)
	if l := a.plan.Loops[header]; l == nil || l.Header != header {
		return nil, nil
	}
	start, next, _, _ := a.plan.Induction(p)
	if next.Op != ir.Add || next.Args[0] != p {
		return nil, nil
	}
	return start, next.Args[1]
}
