package pass

import "github.com/zeoffload/zeoffload/internal/toolchain/llvm"

// countPrinted has a printf whose result is used return the length, as C's does.
// The back end would make it OpenCL's instruction, which returns zero, so it
// becomes a call of the device library's other name for printf.
func (u *unit) countPrinted() {
	if !u.HasFlag("openmp-device") {
		return
	}
	for _, in := range u.Instructions() {
		if in.Opcode() != llvm.Call || in.Callee().Name() != "printf" || !in.Callee().IsDeclaration() || len(in.Users()) == 0 {
			continue
		}
		counting := u.Function("__printf_chk", llvm.VariadicSignature(in.Type(), u.Int(32), in.Args()[0].Type()))
		u.Replace(in, func(b llvm.Builder) llvm.Value {
			return b.Call(counting, append([]llvm.Value{b.Int(32).Const(0)}, in.Args()...)...)
		})
	}
}
