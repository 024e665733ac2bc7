package pass

import (
	"fmt"
	"regexp"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// atomicExtremum matches atomic_fetch_min and atomic_fetch_max on integers. Its groups are "in" or "ax", the
// pointer's address space, and the integer's mangling.
var atomicExtremum = regexp.MustCompile(`^_Z\d+atomic_fetch_m(in|ax)(?:_explicit)?(PU3AS\d)VU7_Atomic([ijlm])`)

// renameAtomicExtrema calls SPIR-V's own instructions for two built-ins that the back end of clang 22 lacks:
//
//	atomic_fetch_min(%p, uint %x)   =>   __spirv_AtomicUMin(%p, Device, SequentiallyConsistent, %x)
//
// The strongest order is right for any that was asked for, and so is a wider scope.
func (u *unit) renameAtomicExtrema() {
	const (
		allDevices          = 3                    // OpenCL's memory_scope_all_svm_devices
		crossDevice, device = 0, 1                 // SPIR-V's scopes
		semantics           = 0x10 | 0x100 | 0x200 // sequentially consistent, on work-group and global memory
	)
	for _, f := range u.Functions() {
		match := atomicExtremum.FindStringSubmatch(f.Name())
		if match == nil || !f.IsDeclaration() || llvm.Version() != 22 {
			continue
		}
		sign := "S"
		if match[3] == "j" || match[3] == "m" {
			sign = "U"
		}
		symbol := fmt.Sprintf("_Z18__spirv_Atomic%sM%s%s%[4]sii%[4]s", sign, match[1], match[2], match[3])
		word := u.Int(32)
		for _, call := range f.Users() {
			u.Replace(call, func(b llvm.Builder) llvm.Value {
				args := call.Args()
				scope := word.Const(device)
				if len(args) == 4 {
					scope = b.Select(b.Compare(llvm.Equal, args[3], word.Const(allDevices)), word.Const(crossDevice), scope)
				}
				signature := llvm.Signature(call.Type(), args[0].Type(), word, word, call.Type())
				return b.Call(b.Function(symbol, signature), args[0], scope, word.Const(semantics), args[1])
			})
		}
		f.Erase()
	}
}
