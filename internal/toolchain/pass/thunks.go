package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// If code takes the address of an imported function, as for a vtable or a callback, the back end declares that
// function with no parameters and possibly with another function's type. So the back end is shown the address
// of a local thunk instead, which is replaced by the real address afterwards:
//
//	&imported   =>   &thunk.imported   =>   &imported
//
// The thunk only forwards its arguments, so it is correct even where it stays.

const thunkPrefix = "thunk."

func (u *unit) addThunks() {
	for _, f := range u.Functions() {
		calls := slices.DeleteFunc(f.Users(), func(user llvm.Value) bool {
			return user.Opcode() != llvm.Call || user.Callee() != f || slices.Contains(user.Args(), f)
		})
		if !f.IsDeclaration() || f.ValueType().IsVariadic() || len(calls) == len(f.Users()) {
			continue
		}
		thunk := u.AddFunction(thunkPrefix+f.Name(), f.ValueType())
		thunk.SetLinkage(llvm.Internal)
		thunk.CopyAttributes(f, len(f.Params()))
		f.ReplaceUses(thunk)
		for _, call := range calls {
			call.SetOperand(len(call.Args()), f)
		}
		u.Define(thunk, func(b llvm.Builder) llvm.Value { return b.Call(f, thunk.Params()...) })
	}
}

// bypassThunks replaces the address of each thunk by its function's. The thunk stays if the back end has turned
// the function into an instruction, as it does with sin.
func (u *unit) bypassThunks(e *spirv.Editor) {
	functions := functionsByName(e)
	for _, in := range slices.Clone(e.Globals) {
		if in.Op != spirv.OpConstantFunctionPointerINTEL {
			continue
		}
		name, isThunk := strings.CutPrefix(e.Name(in.ID(0)), thunkPrefix)
		if isThunk && functions[name] != 0 {
			address := e.FunctionPointer(functions[name])
			in.Op = spirv.OpSpecConstantOp
			in.Args = []uint32{uint32(spirv.OpBitcast), uint32(address)}
		}
	}
}
