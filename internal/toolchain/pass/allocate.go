package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// localizeAllocated gives each thread its own copy of a local variable that OpenMP's allocate directive names.
// clang makes one global of it, which all the threads would share:
//
//	@x = internal addrspace(4) global [8 x i32] poison   =>   %x = alloca [8 x i32]
//
// It has to come before the optimiser, which may copy the variable's function into its callers.
//
// A variable with omp_pteam_mem_alloc is in work-group memory. It stays there unless a parallel region declares it,
// since programs use that allocator for what a team shares.
func (u *unit) localizeAllocated() {
	for _, v := range u.Variables() {
		if v.Linkage() != llvm.Internal || v.IsDeclaration() || !v.Initializer().IsPoison() {
			continue
		}
		uses, ok := u.usesOf(v)
		if !ok {
			continue
		}
		f := uses[0].instruction.Parent()
		if v.Type().Space() == llvm.LocalSpace && !isParallelRegion(f) {
			continue
		}
		local := u.Local(f, v.ValueType())
		local.SetAlignment(max(v.Alignment(), local.Alignment()))
		u.Before(local.Next(), func(b llvm.Builder) {
			generic := b.InSpace(local, llvm.GenericSpace)
			for _, use := range uses {
				address := b.Element(u.Int(8), generic, u.Int(64).Const(uint64(use.offset)))
				use.instruction.SetOperand(use.operand, address)
			}
		})
	}
}

// use is an operand that points into a variable.
type use struct {
	instruction llvm.Value
	operand     int
	offset      int64
}

// usesOf returns false unless the variable has uses, which are all generic pointers in one function.
func (u *unit) usesOf(v llvm.Value) (uses []use, ok bool) {
	instructions := instructionsUsing(v)
	for _, in := range instructions {
		if in.Opcode() == llvm.NotAnInstruction || in.Parent() != instructions[0].Parent() {
			return nil, false
		}
		before := len(uses)
		for i, operand := range in.Operands() {
			if global, offset := u.AddressOf(operand); global == v && operand.Type() == u.Pointer(llvm.GenericSpace) {
				uses = append(uses, use{in, i, offset})
			}
		}
		if len(uses) == before {
			return nil, false
		}
	}
	return uses, len(uses) > 0
}

// instructionsUsing returns a value's users, and looks through constant expressions.
func instructionsUsing(v llvm.Value) (users []llvm.Value) {
	for _, user := range v.Users() {
		if user.IsConstantExpression() {
			users = append(users, instructionsUsing(user)...)
		} else {
			users = append(users, user)
		}
	}
	return users
}

// isParallelRegion reports whether f holds the body of a parallel region.
func isParallelRegion(f llvm.Value) bool {
	return slices.ContainsFunc(instructionsUsing(f), func(call llvm.Value) bool {
		if call.Opcode() != llvm.Call {
			return false
		}
		return strings.HasPrefix(call.Callee().Name(), "__kmpc_parallel_") || debugBody.MatchString(f.Name()) && isParallelRegion(call.Parent())
	})
}
