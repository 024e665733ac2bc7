package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// clang's OpenMP code assumes that address space 0 is the generic one, as on other GPUs. In SPIR-V it is the private one.

// keepRuntimeMemoryGeneric undoes the casts that call a task, or a variable that threads share, private
// memory. Neither is, and clang 22's back end stops when one such pointer is stored through another.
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

// preferGeneric moves each use of a private pointer that allows it to a generic pointer with the same address.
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

// matchPrivatesMaps mends the call with which a task finds its private variables. clang 23 passes
// private pointers to a function that takes generic ones, and the optimiser takes that for unreachable code.
func (u *unit) matchPrivatesMaps() {
	for _, privatesMap := range u.Functions() {
		if !strings.Contains(privatesMap.Name(), "omp_task_privates_map") {
			continue
		}
		// The task's entry passes the map to the body, whose first indirect call is of it.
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

// callAs moves a call's arguments, which are all pointers, to the address spaces that a function type has.
func (u *unit) callAs(call llvm.Value, t llvm.Type) {
	u.Replace(call, func(b llvm.Builder) llvm.Value {
		args := call.Args()
		for i, param := range t.Params() {
			args[i] = b.InSpace(args[i], param.Space())
		}
		return b.CallAs(t, call.Callee(), args...)
	})
}

// castCodeByValue casts to and from a function's address through an integer, as clang 22's back end has no such cast.
func (u *unit) castCodeByValue() {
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
