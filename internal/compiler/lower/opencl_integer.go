package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func openCLInteger() map[string]handler {
	table := map[string]handler{
		"clz":      typed(needInt, 1, plain(ir.Clz)),
		"ctz":      typed(needInt, 1, plain(ir.Ctz)),
		"popcount": typed(needInt, 1, plain(ir.Popcount)),
		"rotate": typed(needInt, 2, func(f *function, x []*ir.Value) *ir.Value {
			return f.Do(ir.Or, f.Do(ir.Shl, x...), f.Do(ir.LShr, x[0], f.negate(x[1])))
		}),
	}
	for prefix, s := range map[string]signedness{"s_": true, "u_": false} {
		for name, op := range map[string]struct {
			arity int
			lane  laneOp
		}{
			"abs": {1, s.abs}, "abs_diff": {2, s.absDiff},
			"min": {2, s.min}, "max": {2, s.max}, "clamp": {3, s.clamp},
			"add_sat": {2, s.addSaturated}, "sub_sat": {2, s.subSaturated}, "mad_sat": {3, s.madSaturated},
			"hadd": {2, s.average(ir.Add, ir.And)}, "rhadd": {2, s.average(ir.Sub, ir.Or)},
			"mul_hi": {2, plain(s.mulHi())}, "mad_hi": {3, plusLast(s.mulHi())},
			"mul24": {2, plain(ir.Mul)}, "mad24": {3, plusLast(ir.Mul)},
		} {
			table[prefix+name] = typed(needInt, op.arity, op.lane)
		}
		table[prefix+"upsample"] = upsample
	}
	return table
}

// signedness is true for the s_ instructions and false for the u_ ones.
type signedness bool

func (s signedness) mulHi() ir.Op { return pick(bool(s), ir.SMulHi, ir.UMulHi) }

func (s signedness) min(f *function, x []*ir.Value) *ir.Value { return f.minInt(bool(s), x[0], x[1]) }

func (s signedness) max(f *function, x []*ir.Value) *ir.Value { return f.maxInt(bool(s), x[0], x[1]) }

func (s signedness) clamp(f *function, x []*ir.Value) *ir.Value {
	return f.minInt(bool(s), s.max(f, x), x[2])
}

func (s signedness) abs(f *function, x []*ir.Value) *ir.Value {
	if !s {
		return x[0]
	}
	return f.Do(ir.Select, f.isNegative(x[0]), f.negate(x[0]), x[0])
}

func (s signedness) absDiff(f *function, x []*ir.Value) *ir.Value {
	return f.Do(ir.Sub, s.max(f, x), s.min(f, x))
}

// average uses a+b = 2(a&b) + (a^b) = 2(a|b) - (a^b), which can't overflow.
func (s signedness) average(combine, common ir.Op) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value {
		return f.Do(combine, f.Do(common, x...), f.DoImm(pick(bool(s), ir.AShr, ir.LShr), f.Do(ir.Xor, x...), 1))
	}
}

// signedLimit is the least integer if v is negative, else the greatest.
func (f *function) signedLimit(v *ir.Value) *ir.Value {
	least, greatest := limits(v.Type, true)
	return f.Do(ir.Select, f.isNegative(v), ir.Bits(v.Type, least), ir.Bits(v.Type, greatest))
}

func (s signedness) addSaturated(f *function, x []*ir.Value) *ir.Value {
	sum := f.Do(ir.Add, x...)
	if !s {
		return f.Do(ir.Select, f.Do(ir.ULt, sum, x[0]), ir.Signed(sum.Type, -1), sum)
	}
	overflow := f.isNegative(f.Do(ir.And, f.Do(ir.Xor, sum, x[0]), f.Do(ir.Xor, sum, x[1])))
	return f.Do(ir.Select, overflow, f.signedLimit(x[0]), sum)
}

func (s signedness) subSaturated(f *function, x []*ir.Value) *ir.Value {
	difference := f.Do(ir.Sub, x...)
	if !s {
		return f.Do(ir.Select, f.Do(ir.ULt, x...), ir.Bits(difference.Type, 0), difference)
	}
	overflow := f.isNegative(f.Do(ir.And, f.Do(ir.Xor, x...), f.Do(ir.Xor, difference, x[0])))
	return f.Do(ir.Select, overflow, f.signedLimit(x[0]), difference)
}

// madSaturated adds at twice the width, in a high and a low word.
func (s signedness) madSaturated(f *function, x []*ir.Value) *ir.Value {
	t := x[0].Type
	low := plusLast(ir.Mul)(f, x)
	high := f.Do(ir.Add, f.Do(s.mulHi(), x[0], x[1]), f.as(t, f.Do(ir.ULt, low, x[2])))
	if !s {
		return f.Do(ir.Select, f.DoImm(ir.Eq, high, 0), low, ir.Signed(t, -1))
	}
	high = f.Do(ir.Add, high, f.DoImm(ir.AShr, x[2], t.Bits()-1))
	return f.Do(ir.Select, f.Do(ir.Eq, high, f.DoImm(ir.AShr, low, t.Bits()-1)), low, f.signedLimit(high))
}

func plusLast(product ir.Op) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.Do(ir.Add, f.Do(product, x[0], x[1]), x[2]) }
}

func upsample(f *function, in *spirv.Inst) []*ir.Value {
	return typed(needInt, 2, func(f *function, x []*ir.Value) *ir.Value {
		return f.Do(ir.Or, f.DoImm(ir.Shl, x[0], x[0].Type.Bits()/2), x[1])
	})(f, in)
}
