package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// When the address of another file's function is taken, as in a vtable or for a callback, the
// back end declares it with no parameters and a type that may be another function's. So it is
// shown the address of a thunk instead, which becomes the function's own again afterwards.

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

// bypassThunks leaves a thunk in use if its function has become an instruction, as sin does.
func (u *unit) bypassThunks(e *spirv.Editor) {
	functions := functionsByName(e)
	for _, in := range slices.Clone(e.Globals) {
		if in.Op != spirv.OpConstantFunctionPointerINTEL {
			continue
		}
		name, isThunk := strings.CutPrefix(e.Name(in.ID(0)), thunkPrefix)
		if isThunk && functions[name] != 0 {
			address := e.FunctionPointer(functions[name])
			in.Op, in.Args = spirv.OpSpecConstantOp, []uint32{uint32(spirv.OpBitcast), uint32(address)}
		}
	}
}
