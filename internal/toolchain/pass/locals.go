package pass

import (
	"os"
	"slices"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// keepLocalsPrivate implements -Xclang -fopenmp-cuda-mode, which clang ignores for SPIR-V:
//
//	%p = call @__kmpc_alloc_shared(8)   =>   %p = alloca [8 x i8]
//
// With that flag, the user promises that threads share no local variable, so the stack can hold them all.
func (u *unit) keepLocalsPrivate() {
	const alignment = 16 // the same as the runtime's allocator
	if !slices.Contains(os.Args, "-fopenmp-cuda-mode") {
		return
	}
	for _, in := range u.Instructions() {
		if in.Opcode() != llvm.Call {
			continue
		}
		switch in.Callee().Name() {
		case "__kmpc_alloc_shared":
			if size, fixed := in.Args()[0].AsInt(); fixed {
				local := u.Local(in.Parent(), llvm.Array(u.Int(8), max(size, 1)))
				local.SetAlignment(alignment)
				u.Replace(in, func(b llvm.Builder) llvm.Value { return b.InSpace(local, llvm.GenericSpace) })
			}
		case "__kmpc_free_shared":
			if _, fixed := in.Args()[1].AsInt(); fixed {
				in.Erase()
			}
		}
	}
}
