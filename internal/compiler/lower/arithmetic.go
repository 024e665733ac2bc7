package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// laneOp computes one component of a result from the same component of each operand.
// In this package a lane is a component of a SPIR-V vector, or a work-item of a sub-group.
type laneOp func(f *function, x []*ir.Value) *ir.Value

func plain(op ir.Op) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.Do(op, x...) }
}

// typed makes a handler for an instruction whose count operands all have the result's
// type. check refuses the types that the instruction doesn't take.
func typed(check func(ir.Type) ir.Type, count int, op laneOp) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		t := check(f.resultLane(in))
		return f.lanewise(in, 0, count, func(x []*ir.Value) *ir.Value { return op(f, f.sameType(t, x)) })
	}
}

// intOrBool admits i1, which LLVM leaves in bitwise operations.
func intOrBool(t ir.Type) ir.Type {
	if t == ir.Bool {
		return t
	}
	return needInt(t)
}

func arithmetic() map[spirv.Op]handler {
	ints := func(op ir.Op) handler { return typed(needInt, 2, plain(op)) }
	bitwise := func(op ir.Op) handler { return typed(intOrBool, 2, plain(op)) }
	floats := func(op ir.Op) handler { return typed(needFloat, 2, plain(op)) }
	not := typed(intOrBool, 1, func(f *function, x []*ir.Value) *ir.Value { return f.Not(x[0]) })
	return map[spirv.Op]handler{
		spirv.OpIAdd: ints(ir.Add), spirv.OpISub: ints(ir.Sub), spirv.OpIMul: ints(ir.Mul),
		spirv.OpUDiv: ints(ir.UDiv), spirv.OpSDiv: ints(ir.SDiv), spirv.OpUMod: ints(ir.URem), spirv.OpSRem: ints(ir.SRem),
		spirv.OpSMod:    typed(needInt, 2, signedModulo),
		spirv.OpSNegate: typed(needInt, 1, func(f *function, x []*ir.Value) *ir.Value { return f.negate(x[0]) }),

		spirv.OpShiftLeftLogical: ints(ir.Shl), spirv.OpShiftRightLogical: ints(ir.LShr), spirv.OpShiftRightArithmetic: ints(ir.AShr),
		spirv.OpBitwiseAnd: bitwise(ir.And), spirv.OpBitwiseOr: bitwise(ir.Or), spirv.OpBitwiseXor: bitwise(ir.Xor),
		spirv.OpLogicalAnd: bitwise(ir.And), spirv.OpLogicalOr: bitwise(ir.Or), spirv.OpLogicalNotEqual: bitwise(ir.Xor),
		spirv.OpLogicalEqual: typed(intOrBool, 2, plain(ir.Eq)),
		spirv.OpNot:          not, spirv.OpLogicalNot: not,

		spirv.OpBitReverse:       typed(needInt, 1, reverseBits),
		spirv.OpBitFieldInsert:   typed(needInt, 4, insertBits),
		spirv.OpBitFieldUExtract: typed(needInt, 3, extractBits(ir.LShr)),
		spirv.OpBitFieldSExtract: typed(needInt, 3, extractBits(ir.AShr)),
		spirv.OpBitCount: func(f *function, in *spirv.Inst) []*ir.Value {
			return f.lanewise(in, 0, 1, func(x []*ir.Value) *ir.Value { return f.Emit(ir.Popcount, needInt(x[0].Type), x[0]) })
		},
		spirv.OpBitwiseFunctionINTEL: bitwiseFunction,

		spirv.OpIAddCarry:    pair(ir.Add, func(f *function, x []*ir.Value) *ir.Value { return f.Do(ir.ULt, f.Do(ir.Add, x...), x[0]) }),
		spirv.OpISubBorrow:   pair(ir.Sub, plain(ir.ULt)),
		spirv.OpUMulExtended: pair(ir.Mul, plain(ir.UMulHi)),
		spirv.OpSMulExtended: pair(ir.Mul, plain(ir.SMulHi)),

		spirv.OpFAdd: floats(ir.FAdd), spirv.OpFSub: floats(ir.FSub), spirv.OpFMul: floats(ir.FMul), spirv.OpFDiv: floats(ir.FDiv),
		spirv.OpVectorTimesScalar: floats(ir.FMul),
		spirv.OpFNegate:           typed(needFloat, 1, plain(ir.FNeg)),
		spirv.OpFRem:              typed(needFloat, 2, libm("fmod")),
		spirv.OpFMod:              typed(needFloat, 2, floatModulo),
		spirv.OpDot: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.reduce(ir.FAdd, floats(ir.FMul)(f, in)))
		},
	}
}

// pair makes a handler for a result that is a structure of a low and a high part.
func pair(low ir.Op, high laneOp) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		t := needInt(laneType(f.typeOf(in.ID(0))))
		part := func(op laneOp) []*ir.Value {
			return f.lanewise(in, 0, 2, func(x []*ir.Value) *ir.Value { return op(f, f.sameType(t, x)) })
		}
		return append(part(plain(low)), part(high)...)
	}
}

func (f *function) reduce(op ir.Op, values []*ir.Value) *ir.Value {
	if len(values) == 0 {
		refuse("its operand is empty")
	}
	total := values[0]
	for _, v := range values[1:] {
		total = f.Do(op, total, v)
	}
	return total
}

func (f *function) negate(x *ir.Value) *ir.Value { return f.Do(ir.Sub, ir.Bits(x.Type, 0), x) }

func (f *function) isNegative(x *ir.Value) *ir.Value { return f.DoImm(ir.SLt, f.asInt(x), 0) }

// signedModulo gives the remainder the sign of the divisor.
func signedModulo(f *function, x []*ir.Value) *ir.Value {
	r := f.Do(ir.SRem, x...)
	wrong := f.Do(ir.And, f.DoImm(ir.Ne, r, 0), f.isNegative(f.Do(ir.Xor, r, x[1])))
	return f.Do(ir.Select, wrong, f.Do(ir.Add, r, x[1]), r)
}

func floatModulo(f *function, x []*ir.Value) *ir.Value {
	r := f.math("fmod", x...)
	wrong := f.Do(ir.And, f.DoImm(ir.FNe, r, 0), f.Do(ir.Xor, f.isNegative(r), f.isNegative(x[1])))
	return f.math("copysign", f.Do(ir.Select, wrong, f.Do(ir.FAdd, r, x[1]), r), x[1])
}

func reverseBits(f *function, x []*ir.Value) *ir.Value {
	v := x[0]
	for width := uint64(1); width < v.Type.Bits(); width *= 2 {
		low := ^uint64(0) / (1<<width + 1) // 0x55…, 0x33…, 0x0f… and so on
		v = f.Do(ir.Or, f.DoImm(ir.Shl, f.DoImm(ir.And, v, low), width), f.DoImm(ir.And, f.DoImm(ir.LShr, v, width), low))
	}
	return v
}

// unlessEmpty guards a bit field of no bits, whose shifts would wrap around.
func (f *function) unlessEmpty(count, v *ir.Value) *ir.Value {
	return f.Do(ir.Select, f.DoImm(ir.Eq, count, 0), ir.Bits(v.Type, 0), v)
}

func insertBits(f *function, x []*ir.Value) *ir.Value {
	base, insert, offset, count := x[0], x[1], x[2], x[3]
	ones := f.Do(ir.LShr, ir.Signed(base.Type, -1), f.negate(count))
	mask := f.unlessEmpty(count, f.Do(ir.Shl, ones, offset))
	return f.blend(mask, f.Do(ir.Shl, insert, offset), base)
}

// blend takes the bits of set where mask has ones, and the others from rest.
func (f *function) blend(mask, set, rest *ir.Value) *ir.Value {
	return f.Do(ir.Or, f.Do(ir.And, set, mask), f.Do(ir.And, rest, f.Not(mask)))
}

func extractBits(shiftRight ir.Op) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value {
		base, offset, count := x[0], x[1], x[2]
		top := f.Do(ir.Shl, base, f.negate(f.Do(ir.Add, offset, count)))
		return f.unlessEmpty(count, f.Do(shiftRight, top, f.negate(count)))
	}
}

// bitwiseFunction computes the function of three operands whose truth table is the fourth.
func bitwiseFunction(f *function, in *spirv.Inst) []*ir.Value {
	table := f.scalar(in.ID(3))
	if table.Op != ir.Const || table.Imm > 0xff {
		refuse("its lookup table is not a constant from 0 to 255")
	}
	return typed(needInt, 3, func(f *function, x []*ir.Value) *ir.Value { return f.lookUp(x[0].Type, table.Imm, x) })(f, in)
}

// lookUp gives each bit of the result the bit of table that the operands' bits index, with x[0] as the lowest.
// It leaves out an operand that the table ignores, so that the checks don't count it as used.
func (f *function) lookUp(t ir.Type, table uint64, x []*ir.Value) *ir.Value {
	if len(x) == 0 {
		return ir.Signed(t, -int64(table))
	}
	last := len(x) - 1
	half := uint64(1) << last
	ifSet, ifClear := table>>half, table&(1<<half-1)
	if ifSet == ifClear {
		return f.lookUp(t, ifSet, x[:last])
	}
	return f.blend(x[last], f.lookUp(t, ifSet, x[:last]), f.lookUp(t, ifClear, x[:last]))
}
