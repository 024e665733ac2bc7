package pass

import (
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// The back end mishandles addresses in initial values. clang 23's fails if no function uses the variable, or
// writes invalid SPIR-V. clang 22's can't put a function in a vtable. So each such address is replaced by a
// unique integer, a "token", and the token is turned back into the address in the SPIR-V:
//
//	int *p = &a[2];   =>   int *p = (int *)0x7a656f6600000000;   =>   int *p = &a[2];
//
// The tokens are not valid addresses, so no constant of a real program is mistaken for one.

const (
	firstAddressToken = 0x7a65_6f66_0000_0000
	// keeper names a function that uses the targets of the tokens, so that the back end doesn't drop them as
	// unused.
	keeper = "__zeoffload_keep"
)

// address is the global, and the offset in it, that a token stands for.
type address struct {
	global llvm.Value
	name   string
	offset int64
}

// hideAddresses replaces the addresses in initial values by tokens.
func (u *unit) hideAddresses() {
	for _, v := range u.Variables() {
		if !v.IsDeclaration() {
			v.SetInitializer(u.withoutAddresses(v.Initializer()))
		}
	}
	if llvm.Version() == 22 {
		u.hideFunctionCasts()
	}
	u.addKeeper()
}

// addKeeper adds the keeper function. It is needed even if there are no tokens, as clang 22 drops the variables
// of a file that has no function.
func (u *unit) addKeeper() {
	use := u.AddFunction(keeper+"_address", llvm.Signature(u.Void(), u.Int(64)))
	u.Define(u.AddFunction(keeper, llvm.Signature(u.Void())), func(b llvm.Builder) llvm.Value {
		kept := map[llvm.Value]bool{}
		for _, a := range u.addresses {
			switch f := a.global.AsFunction(); {
			case kept[a.global]:
			case f.IsNil():
				b.Call(use, b.Cast(llvm.PtrToInt, a.global, b.Int(64)))
			case f.IsDeclaration():
				callWithZeros(b, f)
			}
			kept[a.global] = true
		}
		return llvm.Value{}
	})
}

func callWithZeros(b llvm.Builder, f llvm.Value) {
	var args []llvm.Value
	for _, t := range f.ValueType().Params() {
		args = append(args, t.Null())
	}
	b.Call(f, args...)
}

// withoutAddresses returns a constant with a token for each address in it.
func (u *unit) withoutAddresses(constant llvm.Value) llvm.Value {
	global, offset := u.AddressOf(constant)
	if global.IsNil() || u.Size(constant.Type()) != 8 {
		return constant.MapMembers(u.withoutAddresses)
	}
	if global.Name() == "" {
		global.SetName("__unnamed")
	}
	token := u.Int(64).Const(firstAddressToken + uint64(len(u.addresses)))
	u.addresses = append(u.addresses, address{global, global.Name(), offset})
	if constant.Type().Kind() == llvm.PointerKind {
		return token.AsPointer(constant.Type())
	}
	return token
}

// hideFunctionCasts also uses tokens for casts of function addresses in code. Those appear where the optimiser
// has folded a load from a vtable.
func (u *unit) hideFunctionCasts() {
	for _, f := range u.Functions() {
		for _, cast := range f.Users() {
			isCast := cast.IsConstantExpression() && cast.Type().Kind() == llvm.PointerKind
			if isCast && len(cast.Users()) > 0 && cast.Type().Space() != llvm.GenericSpace {
				cast.ReplaceUses(u.withoutAddresses(cast))
			}
		}
	}
}

// restoreAddresses turns the tokens back into addresses, and removes the keeper.
func (u *unit) restoreAddresses(e *spirv.Editor) {
	globals := functionsByName(e)
	e.Remove(func(id spirv.ID) bool { return id == globals[keeper] })
	for _, v := range e.Variables {
		globals[e.Name(v.Result)] = v.Result
	}
	tokens := map[spirv.ID]address{}
	for _, in := range e.Globals {
		if index := in.Literal(0) - firstAddressToken; in.Op == spirv.OpConstant && index < uint64(len(u.addresses)) {
			tokens[in.Result] = u.addresses[index]
		}
	}
	pointerTo := func(a address) spirv.ID {
		if globals[a.name] == 0 {
			spirv.Refuse("the back end lost %q", a.name)
		}
		return pointerAt(e, globals[a.name], a.offset)
	}
	with := map[spirv.ID]spirv.ID{}
	for _, in := range e.Globals {
		if a, isToken := tokens[in.Result]; isToken {
			with[in.Result] = constantOp(e, spirv.OpConvertPtrToU, in.Type, pointerTo(a))
		}
		if a, isToken := tokens[in.ID(1)]; isToken && in.Op == spirv.OpSpecConstantOp && spirv.Op(in.Args[0]) == spirv.OpConvertUToPtr {
			with[in.Result] = castPointer(e, pointerTo(a), in.Type)
		}
	}
	e.Replace(with)
}

func constantOp(e *spirv.Editor, op spirv.Op, t spirv.ID, operands ...spirv.ID) spirv.ID {
	return e.AddGlobal(spirv.OpSpecConstantOp, t, append([]spirv.ID{spirv.ID(op)}, operands...)...)
}

// pointerAt returns the address of a function, or of a byte in a variable.
func pointerAt(e *spirv.Editor, global spirv.ID, offset int64) spirv.ID {
	if e.Function(global) != nil {
		return e.FunctionPointer(global)
	}
	if offset == 0 {
		return global
	}
	bytes := e.Pointer(spirv.StorageClass(e.Defined(global).Args[0]), e.Int(8))
	return constantOp(e, spirv.OpPtrAccessChain, bytes, castPointer(e, global, bytes), e.Constant(64, uint64(offset)))
}

// castPointer casts a constant pointer to the type t.
func castPointer(e *spirv.Editor, pointer, t spirv.ID) spirv.ID {
	from, to := e.Layout(e.TypeOf(pointer)), e.Layout(t)
	if to.Storage == spirv.StorageClassGeneric && from.Storage != spirv.StorageClassCodeSectionINTEL {
		pointer = constantOp(e, spirv.OpPtrCastToGeneric, e.Pointer(to.Storage, from.Pointee), pointer)
	}
	if e.TypeOf(pointer) == t {
		return pointer
	}
	return constantOp(e, spirv.OpBitcast, t, pointer)
}

func functionsByName(e *spirv.Editor) map[string]spirv.ID {
	functions := map[string]spirv.ID{}
	for _, f := range e.Functions {
		functions[e.Name(f.Def.Result)] = f.Def.Result
	}
	return functions
}
