package affine

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A batch starts at a local id that is a multiple of its lanes. So the lanes of an id often differ only
// in low bits that are zero in lane 0. Then id / 32 is uniform and id % 32 is affine, with no check.

// carriesNothing reports whether the offsets of v, whose shape is s, have only bits that are zero in lane 0.
func (a *Lanes) carriesNothing(v *ir.Value, s Shape) bool {
	const maxStride = 1 << 48 // so that no offset overflows
	least, greatest := s.Span(a.batch.Lanes)
	return least == 0 && uint64(s.Stride) < maxStride && bits.Len64(uint64(greatest)) <= min(a.zerosInLaneZero(v, 10), int(v.Type.Bits())-1)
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
	case v.Op == ir.And && v.Args[1].Op == ir.Const && bits.Len64(v.Args[1].Imm) <= of(v.Args[0]),
		(v.Op == ir.URem || v.Op == ir.SRem) && a.worksBitByBit(v) && bits.TrailingZeros64(v.Args[1].Imm) <= of(v.Args[0]):
		return 64
	case (v.Op == ir.LShr || v.Op == ir.AShr) && a.worksBitByBit(v):
		return max(min(of(v.Args[0]), int(v.Type.Bits()))-int(v.Args[1].Imm%v.Type.Bits()), 0)
	case (v.Op == ir.UDiv || v.Op == ir.SDiv) && a.worksBitByBit(v):
		return max(min(of(v.Args[0]), int(v.Type.Bits()))-bits.TrailingZeros64(v.Args[1].Imm), 0)
	case v.Op == ir.Add, v.Op == ir.Sub, v.Op == ir.Or, v.Op == ir.Xor, v.Op == ir.URem, v.Op == ir.SRem:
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
