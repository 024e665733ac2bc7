package affine

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A kernel that cuts its local id in two, as in id / 4 and id % 4, makes values that have no stride.
// But each lane still differs from lane 0 by a constant:
//
//	%id                         0 1 2 3 4 5 6 7     stride 1
//	%row = lshr %id, 2          0 0 0 0 1 1 1 1
//	%column = and %id, 3        0 1 2 3 0 1 2 3
//	%row * 100 + %column        0 1 2 3 100 101 102 103
//
// So an address that is made from them can be reached by a few whole loads and fixed shuffles.

// Offset returns what a lane has more than lane 0, for a shape that is not varying.
func (s Shape) Offset(lane int) int64 {
	if s.Pattern != "" {
		return s.Pattern.At(lane)
	}
	return s.Stride * int64(lane)
}

// Span returns the least and the greatest Offset among so many lanes.
func (s Shape) Span(lanes uint64) (least, greatest int64) {
	if s.Pattern != "" {
		return s.Pattern.Bounds()
	}
	last := s.Offset(int(lanes) - 1)
	return min(last, 0), max(last, 0)
}

// IsSame reports whether the shape is uniform, at least speculatively.
func (s Shape) IsSame() bool { return !s.Varying && s.Stride == 0 && s.Pattern == "" }

// shapeOf returns the shape of a value of type t that has the offsets. It has a stride if it can.
func (a *Lanes) shapeOf(t ir.Type, offset func(lane int) int64) Shape {
	wrapped := func(lane int) int64 { return t.Signed(uint64(offset(lane))) }
	strided := Shape{Stride: wrapped(1)}
	for lane := range int(a.batch.Lanes) {
		if wrapped(lane) != t.Signed(uint64(strided.Offset(lane))) {
			return Shape{Pattern: ir.PatternOf(a.batch.Lanes, wrapped)}
		}
	}
	return strided
}

// derivePattern returns the shape of an instruction from its first two operands', which are not varying. It ignores speculation in them.
func (a *Lanes) derivePattern(v *ir.Value, x, y Shape) (_ Shape, _ Rule, ok bool) {
	if _, isLinear := linear(v, 0, 0); isLinear {
		return a.shapeOf(v.Type, func(lane int) int64 {
			offset, _ := linear(v, x.Offset(lane), y.Offset(lane))
			return offset
		}), Rule{}, true
	}
	operand := v.Args[0]
	least, greatest := x.Span(a.batch.Lanes)
	switch {
	case v.Extends() && (a.carriesNothing(operand, x) || !x.Speculative && a.NeverWraps(operand, max(-least, greatest), v.Op.IsSigned())):
		return a.shapeOf(v.Type, x.Offset), Rule{}, true
	case v.Extends() && (least == 0 || greatest == 0) && (Run{Points: 1, Odds: 4}).seldomWraps(operand.Type, least+greatest):
		return a.shapeOf(v.Type, x.Offset), Rule{Condition: NoWrap, op: v.Op, span: least + greatest}, true
	case !a.worksBitByBit(v) || !a.carriesNothing(operand, x):
		return Varying, Rule{}, false
	}
	// Lane 0 and the offsets have no bit in common, so the instruction acts on each apart.
	of := func(n int64) int64 {
		return ir.Fold(&ir.Value{Op: v.Op, Type: v.Type, Args: []*ir.Value{ir.Signed(v.Type, n), v.Args[1]}}).Int()
	}
	return a.shapeOf(v.Type, func(lane int) int64 { return of(x.Offset(lane)) - of(0) }), Rule{}, true
}

// worksBitByBit reports whether v only keeps, sets, flips or moves fixed bits of its first operand.
func (a *Lanes) worksBitByBit(v *ir.Value) bool {
	if len(v.Args) != 2 || v.Args[1].Op != ir.Const {
		return false
	}
	if v.Op.IsDivision() {
		isPositive := v.Args[1].Int() > 0 && a.rangeOf(v.Args[0]).low >= 0
		return bits.OnesCount64(v.Args[1].Imm) == 1 && (!v.Op.IsSigned() || isPositive)
	}
	return v.Op == ir.And || v.Op == ir.Or || v.Op == ir.Xor || v.Op == ir.LShr || v.Op == ir.AShr
}
