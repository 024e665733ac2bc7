package openmp

import "github.com/zeoffload/zeoffload/internal/spirv"

// This file follows values back to where they come from.

func isCast(op spirv.Op) bool {
	switch op {
	case spirv.OpBitcast, spirv.OpCopyObject, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpConvertPtrToU, spirv.OpConvertUToPtr:
		return true
	}
	return false
}

func isAccessChain(op spirv.Op) bool {
	switch op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		return true
	}
	return false
}

func isAtomic(op spirv.Op) bool {
	return op >= spirv.OpAtomicLoad && op <= spirv.OpAtomicXor ||
		op == spirv.OpAtomicFAddEXT || op == spirv.OpAtomicFMinEXT || op == spirv.OpAtomicFMaxEXT
}

// follow returns the instruction that defines a value, after going back through the first operand of each
// instruction that through accepts. It never returns nil.
func (x *expander) follow(id spirv.ID, through func(spirv.Op) bool) *spirv.Inst {
	const longest = 1000 // damaged code may have a cycle
	for range longest {
		in := x.Defined(id)
		if in.Op == spirv.OpSpecConstantOp {
			if inner, err := in.Unwrap(); err == nil {
				in = inner
			}
		}
		if !through(in.Op) {
			return in
		}
		id = in.ID(0)
	}
	spirv.Refuse("a value is a cast of itself")
	return nil
}

// uncast sees through casts.
func (x *expander) uncast(id spirv.ID) *spirv.Inst { return x.follow(id, isCast) }

// base sees through casts and access chains, to the object that a pointer points into.
func (x *expander) base(id spirv.ID) *spirv.Inst {
	return x.follow(id, func(op spirv.Op) bool { return isCast(op) || isAccessChain(op) })
}

func isLocalVariable(in *spirv.Inst) bool {
	return in.Op == spirv.OpVariable && spirv.StorageClass(in.Args[0]) == spirv.StorageClassFunction
}

// functionOf returns the function that a value is the address of, or zero if that is not known.
func (x *expander) functionOf(id spirv.ID) spirv.ID {
	switch in := x.uncast(id); in.Op {
	case spirv.OpConstantFunctionPointerINTEL:
		return in.ID(0)
	case spirv.OpFunction:
		return in.Result
	}
	return 0
}

// isNull reports whether a value is the null pointer or zero.
func (x *expander) isNull(id spirv.ID) bool {
	in := x.uncast(id)
	value, isConstant := x.Literal(in.Result)
	return in.Op == spirv.OpConstantNull || isConstant && value == 0
}

func (x *expander) isConstant(id spirv.ID, want uint64) bool {
	value, ok := x.Literal(id)
	return ok && value == want
}

// callee returns the name of the runtime's function that an instruction calls, or "" for any other instruction.
func (x *expander) callee(in *spirv.Inst) string {
	if in.Op != spirv.OpFunctionCall {
		return ""
	}
	id := in.ID(0)
	if name := x.Name(id); x.isRuntime[id] || x.isImport(id) && isIntercepted(name) && !x.target.IsSupplied(name) {
		return name
	}
	return ""
}

func (x *expander) isImport(id spirv.ID) bool {
	f := x.Function(id)
	return f != nil && len(f.Blocks) == 0
}

// argument returns argument i of a call.
func (x *expander) argument(call *spirv.Inst, i int) spirv.ID {
	if i+1 >= len(call.Args) {
		spirv.Refuse("%s is called with too few arguments", x.Name(call.ID(0)))
	}
	return call.ID(i + 1)
}

func arguments(call *spirv.Inst) []spirv.ID {
	args := make([]spirv.ID, len(call.Args)-1)
	for i := range args {
		args[i] = call.ID(i + 1)
	}
	return args
}

// storedIn returns the values that a function stores into an object, which is given by its defining instruction.
func (x *expander) storedIn(f *spirv.Function, object *spirv.Inst) (values []spirv.ID) {
	for in := range f.All {
		if in.Op == spirv.OpStore && x.base(in.ID(0)).Result == object.Result {
			values = append(values, in.ID(1))
		}
	}
	return values
}

// contains reports whether a function has an instruction that matches.
func contains(f *spirv.Function, match func(*spirv.Inst) bool) bool {
	for in := range f.All {
		if match(in) {
			return true
		}
	}
	return false
}
