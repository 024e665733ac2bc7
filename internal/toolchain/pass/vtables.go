package pass

import (
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// clang 22's back end can't cast a function's address to a pointer to data, as every vtable does.
// So each such cast becomes a pointer made of a number, its token, and in the SPIR-V the token
// becomes the function's address again.

const (
	firstFunctionToken = 0x7a65_6f66_0000_0000 // no program has these for addresses
	// keeper is a function that calls the declarations among them, as the back end drops those that are unused.
	keeper = "__zeoffload_keep"
)

func (u *unit) hideFunctionAddresses() {
	if llvm.Version() > 22 {
		return
	}
	var declarations []llvm.Value
	for _, f := range u.Functions() {
		token, isHidden := u.Int(64).Const(firstFunctionToken+uint64(len(u.tokens))), false
		for _, cast := range f.Users() {
			if cast.IsConstantExpression() && cast.Type().Kind() == llvm.PointerKind && cast.Type() != f.Type() {
				cast.ReplaceUses(token.AsPointer(cast.Type()))
				isHidden = true
			}
		}
		if isHidden {
			u.tokens = append(u.tokens, f.Name())
		}
		if isHidden && f.IsDeclaration() {
			declarations = append(declarations, f)
		}
	}
	if len(declarations) == 0 {
		return
	}
	u.Define(u.AddFunction(keeper, llvm.Signature(u.Void())), func(b llvm.Builder) llvm.Value {
		for _, f := range declarations {
			var args []llvm.Value
			for _, t := range f.ValueType().Params() {
				args = append(args, t.Null())
			}
			b.Call(f, args...)
		}
		return llvm.Value{}
	})
}

func (u *unit) restoreFunctionAddresses(e *spirv.Editor) {
	if len(u.tokens) == 0 {
		return
	}
	functions := functionsByName(e)
	e.Remove(func(id spirv.ID) bool { return id == functions[keeper] })
	addresses := map[spirv.ID]spirv.ID{} // by token
	for _, in := range e.Globals {
		if index := in.Literal(0) - firstFunctionToken; in.Op == spirv.OpConstant && index < uint64(len(u.tokens)) {
			addresses[in.Result] = e.FunctionPointer(functions[u.tokens[index]])
			in.Op, in.Args = spirv.OpSpecConstantOp, []uint32{uint32(spirv.OpConvertPtrToU), uint32(addresses[in.Result])}
		}
	}
	// An initial value is best left a plain cast.
	for _, in := range e.Globals {
		if address := addresses[in.ID(1)]; in.Op == spirv.OpSpecConstantOp && spirv.Op(in.Args[0]) == spirv.OpConvertUToPtr && address != 0 {
			in.Args = []uint32{uint32(spirv.OpBitcast), uint32(address)}
		}
	}
	e.TypesChanged()
}

func functionsByName(e *spirv.Editor) map[string]spirv.ID {
	functions := map[string]spirv.ID{}
	for _, f := range e.Functions {
		functions[e.Name(f.Def.Result)] = f.Def.Result
	}
	return functions
}
