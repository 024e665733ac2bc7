package pass

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// expandVariadics lowers variadic functions for clang 22, with the same ABI as clang 23's back end. The caller
// packs the extra arguments into a structure, at their natural alignment, and passes its address as a last
// argument. A va_list is a pointer into that structure.
//
//	f(n, 1, 2.0)   =>   struct { int a; double b; } list = {1, 2.0}; f(n, &list)
//
// printf is an instruction in SPIR-V, so it is left alone.
func (u *unit) expandVariadics() {
	if llvm.Version() > 22 {
		return
	}
	isPrintf := func(f llvm.Value) bool {
		if f.IsNil() || !f.IsDeclaration() {
			return false
		}
		return f.IsIntrinsic() || f.Name() == "printf" || strings.Contains(f.Name(), "__spirv_")
	}
	for _, in := range u.Instructions() {
		if in.Opcode() == llvm.Call && in.CalleeType().IsVariadic() && !isPrintf(in.Callee().AsFunction()) {
			u.packArguments(in)
		}
	}
	for _, f := range u.Functions() {
		if f.ValueType().IsVariadic() && !isPrintf(f) {
			u.addListParameter(f)
		}
	}
	for _, in := range u.Instructions() {
		u.expandListOperation(in)
	}
}

// withList returns a variadic function type with a pointer parameter in place of the ellipsis.
func (u *unit) withList(t llvm.Type) llvm.Type {
	return llvm.Signature(t.Result(), append(t.Params(), u.Pointer(llvm.GenericSpace))...)
}

func (u *unit) packArguments(call llvm.Value) {
	fixed := len(call.CalleeType().Params())
	args := call.Args()
	members := []llvm.Type{}
	for _, arg := range args[fixed:] {
		members = append(members, arg.Type())
	}
	packed := u.Struct(append(members, u.Int(8))...) // the extra byte keeps the structure from being empty
	list := u.Local(call.Parent(), packed)
	u.Replace(call, func(b llvm.Builder) llvm.Value {
		for i, arg := range args[fixed:] {
			b.Store(arg, b.Element(packed, list, b.Int(32).Const(0), b.Int(32).Const(uint64(i))))
		}
		result := b.CallAs(u.withList(call.CalleeType()), call.Callee(), append(args[:fixed], b.InSpace(list, llvm.GenericSpace))...)
		result.CopyAttributes(call, fixed)
		return result
	})
}

func (u *unit) addListParameter(old llvm.Value) {
	name := old.Name()
	old.SetName("")
	f := u.AddFunction(name, u.withList(old.ValueType()))
	f.SetLinkage(old.Linkage())
	f.CopyAttributes(old, len(old.Params()))
	old.MoveBodyTo(f)
	old.ReplaceUses(f)
	old.Erase()
}

func (u *unit) expandListOperation(in llvm.Value) {
	pointer := u.Pointer(llvm.GenericSpace)
	var name string
	if in.Opcode() == llvm.Call {
		name = in.Callee().Name()
	}
	switch operands := in.Operands(); {
	case in.Opcode() == llvm.VAArg:
		u.Replace(in, func(b llvm.Builder) llvm.Value { return nextArgument(b, operands[0], in.Type()) })
	case strings.HasPrefix(name, "llvm.va_start"):
		params := in.Parent().Params()
		u.Before(in, func(b llvm.Builder) { b.Store(params[len(params)-1], operands[0]) })
		in.Erase()
	case strings.HasPrefix(name, "llvm.va_copy"):
		u.Before(in, func(b llvm.Builder) { b.Store(b.Load(pointer, operands[1]), operands[0]) })
		in.Erase()
	case strings.HasPrefix(name, "llvm.va_end"):
		in.Erase()
	}
}

// nextArgument expands va_arg. It aligns the list's pointer for t, loads a t, and advances the pointer.
func nextArgument(b llvm.Builder, list llvm.Value, t llvm.Type) llvm.Value {
	long := b.Int(64)
	at := b.Load(b.Pointer(llvm.GenericSpace), list)
	negated := b.Binary(llvm.Sub, long.Const(0), b.Cast(llvm.PtrToInt, at, long))
	at = b.Element(b.Int(8), at, b.Binary(llvm.And, negated, long.Const(b.Alignment(t)-1)))
	b.Store(b.Element(b.Int(8), at, long.Const(b.Size(t))), list)
	return b.Load(t, at)
}
