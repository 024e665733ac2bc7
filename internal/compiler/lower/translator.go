package lower

// DPC++ and the Khronos translator give bodies to some functions, and count on a device's compiler to replace them by name.

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

func init() {
	// The image's own body only sets a flag, which nothing reads.
	libraryPrimitives["__devicelib_assert_fail"] = supplied{
		params: params(ir.Ptr, ir.Ptr, ir.I32, ir.Ptr, ir.I64, ir.I64, ir.I64), // the expression, file, line, function and global id
		trap:   "%2$s:%3$u: %4$s: assertion failed in work-item (%5$lu,%6$lu,%7$lu): %1$s",
	}
	// The translator's body divides by an operand, which may be zero, and compares the quotient with the wrong one.
	for _, vector := range []string{"", "v2", "v3", "v4", "v8", "v16"} {
		for _, width := range []int{8, 16, 32, 64} {
			libraryPrimitives[fmt.Sprintf("spirv.llvm_umul_with_overflow_%si%d", vector, width)] = supplied{whole: multiplyWithOverflow}
		}
	}
}

// multiplyWithOverflow is llvm.umul.with.overflow. It takes the lanes of two operands,
// and returns the product of each pair, and then whether each has overflowed.
func multiplyWithOverflow(f *function, x []*ir.Value) []*ir.Value {
	lanes := len(x) / 2
	if len(x) != 2*lanes || len(f.Func.Results) != len(x) {
		refuse("it lacks the signature of llvm.umul.with.overflow")
	}
	results := make([]*ir.Value, len(x))
	for i := range lanes {
		operands := f.sameType(needInt(x[i].Type), []*ir.Value{x[i], x[lanes+i]})
		results[i] = f.Do(ir.Mul, operands...)
		results[lanes+i] = f.DoImm(ir.Ne, f.Do(ir.UMulHi, operands...), 0)
	}
	return results
}
