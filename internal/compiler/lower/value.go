package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// value returns the scalars of id. The caller must not change the slice.
func (f *function) value(id spirv.ID) []*ir.Value {
	if v, ok := f.values[id]; ok {
		return v
	}
	const maxDepth = 1024
	f.depth++
	if f.depth > maxDepth {
		refuse("constant %%%d refers to itself, or nests deeper than %d", id, maxDepth)
	}
	// The prologue dominates every use, so the result can be kept.
	block := f.Block
	f.Block = f.prologue
	v := f.constant(f.def(id))
	f.Block = block
	f.depth--
	f.values[id] = v
	return v
}

func (f *function) scalar(id spirv.ID) *ir.Value {
	v := f.value(id)
	if len(v) != 1 {
		refuse("%%%d has %d scalars; expected one", id, len(v))
	}
	return v[0]
}

func (f *function) pointer(id spirv.ID) *ir.Value { return f.as(ir.Ptr, f.scalar(id)) }

// index returns an integer operand sign-extended to 64 bits.
func (f *function) index(id spirv.ID) *ir.Value {
	return f.Emit(ir.SConvert, ir.I64, f.asInt(f.scalar(id)))
}

func one(v *ir.Value) []*ir.Value { return []*ir.Value{v} }

func zeros(types []ir.Type) []*ir.Value {
	values := make([]*ir.Value, len(types))
	for i, t := range types {
		values[i] = ir.Bits(t, 0)
	}
	return values
}

func (f *function) constant(in *spirv.Inst) []*ir.Value {
	switch in.Op {
	case spirv.OpConstantNull, spirv.OpUndef:
		return zeros(typesOf(f.typeNamed(in.Type)))
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		return f.asAll(typesOf(f.typeNamed(in.Type)), construct(f, in))
	case spirv.OpConstantFunctionPointerINTEL:
		return one(f.functionAddress(in.ID(0)))
	case spirv.OpFunction: // LLVM uses a function as its own address
		return one(f.functionAddress(in.Result))
	case spirv.OpPtrCastToGeneric: // LLVM lets an initial value use a function's cast of a variable
		return f.evaluate(in)
	case spirv.OpConstantSampler:
		return one(constantSampler(in))
	case spirv.OpSpecConstantOp:
		return f.specConstantOp(in)
	case spirv.OpVariable:
		if builtin, ok := f.builtinOf(in.Result); ok {
			return one(f.builtinInMemory(builtin, f.pointeeOf(in.Result)))
		}
		return one(f.variableAddress(in))
	}
	if bits, ok := f.src.Literal(in.Result); ok {
		return one(ir.Bits(scalarType(f.typeNamed(in.Type)), bits))
	}
	refuse("its operand %%%d (%v) is not supported by {device}, or is not defined on every path to here", in.Result, in.Op)
	return nil
}

func (f *function) specConstantOp(in *spirv.Inst) []*ir.Value {
	inner, err := in.Unwrap()
	if err != nil {
		refuse("%v", err)
	}
	if f.src.CountsBytes(in) {
		return one(f.element(f.pointer(inner.ID(0)), f.index(inner.ID(2)), 1))
	}
	outer := f.at
	f.at = inner
	if !inner.Op.IsConstantOperation() {
		refuse("not an operation on constants")
	}
	result := f.evaluate(inner)
	f.at = outer
	return result
}

// lanewise applies op to each lane of the operands that start at first. A
// scalar among vectors stands for each lane.
func (f *function) lanewise(in *spirv.Inst, first, count int, op func(x []*ir.Value) *ir.Value) []*ir.Value {
	operands, lanes := make([][]*ir.Value, count), 1
	for i := range operands {
		operands[i] = f.value(in.ID(first + i))
		lanes = max(lanes, len(operands[i]))
	}
	result := make([]*ir.Value, lanes)
	for lane := range result {
		x := make([]*ir.Value, count)
		for i, operand := range operands {
			if len(operand) != 1 && len(operand) != lanes {
				refuse("its operands have %d and %d lanes", len(operand), lanes)
			}
			x[i] = operand[lane%len(operand)]
		}
		result[lane] = op(x)
	}
	return result
}

// sameType gives every operand the type t.
func (f *function) sameType(t ir.Type, x []*ir.Value) []*ir.Value {
	for i := range x {
		x[i] = f.as(t, x[i])
	}
	return x
}

func (f *function) resultLane(in *spirv.Inst) ir.Type { return laneType(f.typeNamed(in.Type)) }
