package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// clang's OpenMP code generator assumes that address space 0 is generic, as it is on other GPUs. In SPIR-V it
// is the private address space. This file repairs the resulting casts.

// keepRuntimeMemoryGeneric removes the casts to the private address space from memory that OpenMP's runtime
// allocates, such as a task or a variable that threads share:
//
//	%g = call ptr addrspace(4) @__kmpc_...
//	%p = addrspacecast %g to ptr            =>   store %x, %g
//	store %x, %p
//
// That memory is not private, and clang 22's back end fails when one such pointer is stored through another.
// The generic pointer has the same address, so the same memory is accessed.
func (u *unit) keepRuntimeMemoryGeneric() {
	// The calls are listed first, as their users may be erased.
	isOther := func(in llvm.Value) bool { return !isCallOf(in, "__kmpc_") }
	for _, in := range slices.DeleteFunc(u.Instructions(), isOther) {
		for _, cast := range in.Users() {
			if cast.Opcode() == llvm.AddrSpaceCast && cast.Type().Space() == llvm.PrivateSpace {
				u.preferGeneric(cast, in)
			}
		}
	}
}

// preferGeneric replaces a private pointer by a generic pointer to the same address, in every use that allows
// it.
func (u *unit) preferGeneric(private, generic llvm.Value) {
	for _, user := range private.Users() {
		operands := user.Operands()
		switch user.Opcode() {
		case llvm.Load, llvm.Store:
			if i := slices.Index(operands, private); i >= 0 {
				user.SetOperand(i, generic)
			}
		case llvm.GetElementPtr:
			u.Before(user, func(b llvm.Builder) {
				u.preferGeneric(user, b.Element(user.IndexedType(), generic, operands[1:]...))
			})
		case llvm.AddrSpaceCast:
			if user.Type() == generic.Type() {
				user.ReplaceUses(generic)
				user.Erase()
			}
		}
	}
	if len(private.Users()) == 0 {
		private.Erase()
	}
}

// matchPrivatesMaps repairs the call with which a task finds its private variables. clang 23 passes private
// pointers to a function that takes generic ones. The optimiser treats that mismatch as unreachable code, and
// deletes the task. This pass casts the arguments to the types of the parameters.
func (u *unit) matchPrivatesMaps() {
	for _, privatesMap := range u.Functions() {
		if !strings.Contains(privatesMap.Name(), "omp_task_privates_map") {
			continue
		}
		// The task's entry function passes the map function to the task's body. The body's first indirect call is the
		// call of the map function.
		for _, handOver := range privatesMap.Users() {
			if handOver.Opcode() != llvm.Call {
				continue
			}
			body := handOver.Callee().Instructions()
			if i := slices.IndexFunc(body, isIndirectCall); i >= 0 {
				u.callAs(body[i], privatesMap.ValueType())
			}
		}
	}
}

func isIndirectCall(in llvm.Value) bool {
	return in.Opcode() == llvm.Call && in.Callee().AsFunction().IsNil()
}

// callAs replaces a call by one of function type t. The arguments must all be pointers, and are cast to t's
// address spaces.
func (u *unit) callAs(call llvm.Value, t llvm.Type) {
	u.Replace(call, func(b llvm.Builder) llvm.Value {
		args := call.Args()
		for i, param := range t.Params() {
			args[i] = b.InSpace(args[i], param.Space())
		}
		return b.CallAs(t, call.Callee(), args...)
	})
}

// castCodeViaIntegers rewrites each address space cast of a function pointer as a round trip through an integer, as
// clang 22's back end has no such cast:
//
//	addrspacecast %f   =>   inttoptr (ptrtoint %f to i64)
func (u *unit) castCodeViaIntegers() {
	if llvm.Version() > 22 {
		return
	}
	for _, in := range u.Instructions() {
		if in.Opcode() != llvm.AddrSpaceCast {
			continue
		}
		if from := in.Operands()[0]; from.Type().Space() == llvm.CodeSpace || in.Type().Space() == llvm.CodeSpace {
			u.Replace(in, func(b llvm.Builder) llvm.Value {
				return b.Cast(llvm.IntToPtr, b.Cast(llvm.PtrToInt, from, u.Int(64)), in.Type())
			})
		}
	}
}
