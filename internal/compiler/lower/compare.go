package lower

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func swapped(op laneOp) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return op(f, []*ir.Value{x[1], x[0]}) }
}

func negated(op laneOp) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.Not(op(f, x)) }
}

func comparisons() map[spirv.Op]handler {
	ints := func(op laneOp) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value {
			return f.lanewise(in, 0, 2, func(x []*ir.Value) *ir.Value { return op(f, f.sameType(f.asInt(x[0]).Type, x)) })
		}
	}
	floats := func(count int, op laneOp) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value {
			return f.lanewise(in, 0, count, func(x []*ir.Value) *ir.Value { return op(f, f.sameType(needFloat(x[0].Type), x)) })
		}
	}
	class := func(test func(*function, *ir.Value) *ir.Value) handler {
		return floats(1, func(f *function, x []*ir.Value) *ir.Value { return test(f, x[0]) })
	}
	across := func(op ir.Op) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.reduce(op, f.lanewise(in, 0, 1, func(x []*ir.Value) *ir.Value { return f.as(ir.Bool, x[0]) })))
		}
	}
	lt, le := plain(ir.FLt), plain(ir.FLe)
	differ := func(f *function, x []*ir.Value) *ir.Value { return f.Do(ir.Or, lt(f, x), swapped(lt)(f, x)) }
	unordered := func(f *function, x []*ir.Value) *ir.Value { return f.Do(ir.Or, f.isNaN(x[0]), f.isNaN(x[1])) }
	return map[spirv.Op]handler{
		spirv.OpIEqual: ints(plain(ir.Eq)), spirv.OpINotEqual: ints(plain(ir.Ne)),
		spirv.OpPtrEqual: ints(plain(ir.Eq)), spirv.OpPtrNotEqual: ints(plain(ir.Ne)),
		spirv.OpULessThan: ints(plain(ir.ULt)), spirv.OpUGreaterThan: ints(swapped(plain(ir.ULt))),
		spirv.OpSLessThan: ints(plain(ir.SLt)), spirv.OpSGreaterThan: ints(swapped(plain(ir.SLt))),
		spirv.OpULessThanEqual: ints(plain(ir.ULe)), spirv.OpUGreaterThanEqual: ints(swapped(plain(ir.ULe))),
		spirv.OpSLessThanEqual: ints(plain(ir.SLe)), spirv.OpSGreaterThanEqual: ints(swapped(plain(ir.SLe))),

		spirv.OpFOrdEqual: floats(2, plain(ir.FEq)), spirv.OpFUnordNotEqual: floats(2, plain(ir.FNe)),
		spirv.OpFOrdNotEqual: floats(2, differ), spirv.OpFUnordEqual: floats(2, negated(differ)),
		spirv.OpFOrdLessThan: floats(2, lt), spirv.OpFUnordGreaterThanEqual: floats(2, negated(lt)),
		spirv.OpFOrdLessThanEqual: floats(2, le), spirv.OpFUnordGreaterThan: floats(2, negated(le)),
		spirv.OpFOrdGreaterThan: floats(2, swapped(lt)), spirv.OpFUnordLessThanEqual: floats(2, negated(swapped(lt))),
		spirv.OpFOrdGreaterThanEqual: floats(2, swapped(le)), spirv.OpFUnordLessThan: floats(2, negated(swapped(le))),
		spirv.OpLessOrGreater: floats(2, differ),
		spirv.OpUnordered:     floats(2, unordered), spirv.OpOrdered: floats(2, negated(unordered)),

		spirv.OpIsNan: class((*function).isNaN), spirv.OpIsInf: class((*function).isInf),
		spirv.OpIsFinite: class((*function).isFinite), spirv.OpIsNormal: class((*function).isNormal),
		spirv.OpSignBitSet: class((*function).isNegative),

		spirv.OpAny: across(ir.Or), spirv.OpAll: across(ir.And),
		spirv.OpSelect: func(f *function, in *spirv.Inst) []*ir.Value {
			return f.lanewise(in, 0, 3, func(x []*ir.Value) *ir.Value {
				return f.Do(ir.Select, f.as(ir.Bool, x[0]), x[1], f.as(x[1].Type, x[2]))
			})
		},
	}
}

func (f *function) isNaN(x *ir.Value) *ir.Value { return f.Do(ir.FNe, x, x) }

func (f *function) isInf(x *ir.Value) *ir.Value {
	return f.Do(ir.FEq, f.math("fabs", x), f.Float(x.Type, math.Inf(1)))
}

func (f *function) isFinite(x *ir.Value) *ir.Value {
	return f.Do(ir.FLt, f.math("fabs", x), f.Float(x.Type, math.Inf(1)))
}

func (f *function) isNormal(x *ir.Value) *ir.Value {
	smallest := ir.Bits(x.Type, 1<<mantissaBits(x.Type))
	return f.Do(ir.And, f.isFinite(x), f.Do(ir.FLe, smallest, f.math("fabs", x)))
}

func mantissaBits(t ir.Type) uint64 { return map[ir.Type]uint64{ir.F16: 10, ir.F32: 23, ir.F64: 52}[t] }
