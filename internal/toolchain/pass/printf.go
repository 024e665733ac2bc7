package pass

import "github.com/zeoffload/zeoffload/internal/toolchain/llvm"

// returnPrintfLength makes printf return the number of characters, as in C, wherever the result is used:
//
//	%n = printf(format, ...)   =>   %n = __printf_chk(0, format, ...)
//
// The back end would turn printf into OpenCL's instruction, which returns zero. __printf_chk is the device
// library's printf, which prints the same text.
func (u *unit) returnPrintfLength() {
	if !u.HasFlag("openmp-device") {
		return
	}
	for _, in := range u.Instructions() {
		isPrintf := in.Opcode() == llvm.Call && in.Callee().Name() == "printf" && in.Callee().IsDeclaration()
		if !isPrintf || len(in.Users()) == 0 {
			continue
		}
		counting := u.Function("__printf_chk", llvm.VariadicSignature(in.Type(), u.Int(32), in.Args()[0].Type()))
		u.Replace(in, func(b llvm.Builder) llvm.Value {
			return b.Call(counting, append([]llvm.Value{b.Int(32).Const(0)}, in.Args()...)...)
		})
	}
}
