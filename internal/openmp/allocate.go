package openmp

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// localizeAllocated undoes what clang does to a variable that an allocate directive or clause names. It makes
// one global of it, in the generic address space, which all the threads of all teams would then share:
//
//	%x = OpVariable Generic    =>    %v = OpVariable Function; %x = OpPtrCastToGeneric %v
//
// zeoffload's clang plugin does this before the optimiser, when one function uses the variable. In other images several may.
// If one of those stores its address, it is a variable that serial code shares with a region, so it goes in work-group memory.
// Otherwise they are inlined copies of one function.
func (x *expander) localizeAllocated() {
	for _, v := range slices.Clone(x.Variables) {
		if !x.isAllocatedLocal(v) {
			continue
		}
		isDerived := func(id spirv.ID) bool {
			in := x.Def(id)
			return in != nil && (id == v.Result || in.Op == spirv.OpSpecConstantOp && x.base(id).Result == v.Result)
		}
		users := slices.DeleteFunc(slices.Clone(x.Functions), func(f *spirv.Function) bool { return len(x.usesIn(f, isDerived)) == 0 })
		t := x.Layout(v.Type).Pointee
		var shared spirv.ID
		isCaptured := func(in *spirv.Inst) bool { return in.Op == spirv.OpStore && x.base(in.ID(1)).Result == v.Result }
		if len(users) > 1 && slices.ContainsFunc(users, func(f *spirv.Function) bool { return contains(f, isCaptured) }) {
			shared = x.addWorkgroupVariable(t)
		}
		for _, f := range users {
			uses := x.usesIn(f, isDerived)
			x.Prepend(f, func(b *spirv.Builder) {
				variable := shared
				if variable == 0 {
					variable = b.Variable(t)
				}
				if alignment := x.Decoration(v.Result, spirv.DecorationAlignment); alignment != nil && x.Decoration(variable, spirv.DecorationAlignment) == nil {
					x.Decorate(variable, spirv.DecorationAlignment, alignment.Word(2))
				}
				address := b.Convert(variable, v.Type)
				for _, operand := range uses {
					*operand = uint32(x.derive(b, spirv.ID(*operand), address))
				}
			})
		}
	}
}

// isAllocatedLocal tells such a variable from a static one, which always has an initial value.
func (x *expander) isAllocatedLocal(v *spirv.Inst) bool {
	_, linkage := x.Linkage(v.Result)
	isUndefined := len(v.Args) < 2 || x.Defined(v.ID(1)).Op == spirv.OpUndef
	return spirv.StorageClass(v.Args[0]) == spirv.StorageClassGeneric && linkage == spirv.Internal && isUndefined
}

func (x *expander) usesIn(f *spirv.Function, match func(spirv.ID) bool) (uses []*uint32) {
	for in := range f.All {
		for operand := range x.Operands(in) {
			if match(spirv.ID(*operand)) && (in.Op != spirv.OpExtInst || !x.isDebugInfo(in)) {
				uses = append(uses, operand)
			}
		}
	}
	return uses
}

// derive computes a constant that is derived from a variable's address again, from another address.
func (x *expander) derive(b *spirv.Builder, constant, address spirv.ID) spirv.ID {
	in := x.Defined(constant)
	if in.Op == spirv.OpVariable {
		return address
	}
	operation, err := in.Unwrap()
	if err != nil {
		spirv.Refuse("%w", err)
	}
	base := x.derive(b, operation.ID(0), address)
	if x.CountsBytes(in) {
		return b.Emit(spirv.OpPtrAccessChain, in.Type, b.Convert(base, in.Type), in.ID(3))
	}
	return b.Emit(operation.Op, in.Type, append([]spirv.ID{base}, arguments(operation)...)...)
}
