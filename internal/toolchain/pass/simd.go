package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// SPIR-V can't say that the iterations of a simd loop are independent. So the loop's counter starts from a
// call that the CPU device knows by its name:
//
//	%i = phi [0], [%next]   =>   %first = call @__zeoffload_mark_simd(0, 1)
//	                             %i = phi [%first], [%next]
//
// The function only returns its first argument, so the image is as good as before for any other device.

const simdMark = "__zeoffload_mark_simd"

// noteOrderedSimd looks for the function that clang makes of an "ordered simd" region. Its loop claims
// to be parallel too, and once the function is inlined, nothing says which loop that is.
func (u *unit) noteOrderedSimd() {
	u.hasOrderedSimd = slices.ContainsFunc(u.Functions(), func(f llvm.Value) bool { return strings.HasPrefix(f.Name(), "__captured_stmt") })
}

func (u *unit) markSimdLoops() {
	if u.hasOrderedSimd || !u.HasFlag("openmp-device") {
		return
	}
	for _, branch := range u.Instructions() {
		if !branch.IsTwoWayBranch() || !slices.Contains(u.LoopHints(branch), "llvm.loop.parallel_accesses") {
			continue
		}
		if counter, entry := counterOf(branch); entry >= 0 {
			u.markStart(counter, entry)
		}
	}
}

// counterOf returns the phi that a loop's back edge tests, and the number of its operand from outside the loop, or -1.
func counterOf(branch llvm.Value) (phi llvm.Value, entry int) {
	test := branch.Operands()[0]
	if test.Opcode() != llvm.ICmp {
		return phi, -1
	}
	for _, v := range test.Operands() {
		for slices.Contains([]llvm.Opcode{llvm.Add, llvm.Trunc, llvm.SExt, llvm.ZExt}, v.Opcode()) {
			v = v.Operands()[0]
		}
		if v.Opcode() != llvm.Phi || len(v.Operands()) != 2 || !branch.LeadsTo(v) {
			continue
		}
		for i, next := range v.Operands() {
			if next.Opcode() == llvm.Add && next.Operands()[0] == v {
				return v, 1 - i
			}
		}
	}
	return phi, -1
}

func (u *unit) markStart(counter llvm.Value, entry int) {
	word := u.Int(64)
	if counter.Type().Bits() > word.Bits() {
		return
	}
	mark := u.Function(simdMark, llvm.Signature(word, word, word))
	if mark.IsDeclaration() {
		mark.SetLinkage(llvm.Internal)
		u.Define(mark, func(llvm.Builder) llvm.Value { return mark.Params()[0] })
	}
	u.Before(counter.IncomingBranch(entry), func(b llvm.Builder) {
		first := b.Call(mark, b.Cast(llvm.ZExt, counter.Operands()[entry], word), word.Const(1))
		counter.SetOperand(entry, b.Cast(llvm.Trunc, first, counter.Type()))
	})
}
