package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// splitPointerVectors runs LLVM's scalarizer on each function that has a vector of pointers, which SPIR-V
// doesn't support. clang 23's optimiser creates such vectors to copy structures, such as std::deque's iterator.
//
//	load <2 x ptr>   =>   load ptr; load ptr
func (u *unit) splitPointerVectors() {
	isPointers := func(in llvm.Value) bool {
		return in.Type().Kind() == llvm.VectorKind && in.Type().Element().Kind() == llvm.PointerKind
	}
	for _, f := range u.Functions() {
		if !slices.ContainsFunc(f.Instructions(), isPointers) {
			continue
		}
		if err := u.RunPassesOn(f, "scalarizer<load-store>,instsimplify,dce"); err != nil {
			spirv.Refuse("scalarize %s: %w", f.Name(), err)
		}
	}
}

// indexPointersAsWords indexes arrays of pointers as arrays of 64-bit integers, which have the same stride:
//
//	getelementptr ptr, ptr %p, %i   =>   getelementptr i64, ptr %p, %i
//
// The back end guesses a pointer's type from its uses, and may otherwise use the size of the guessed type as
// the stride.
func (u *unit) indexPointersAsWords() {
	for _, in := range u.Instructions() {
		if in.Opcode() != llvm.GetElementPtr || in.IndexedType().Kind() != llvm.PointerKind {
			continue
		}
		operands := in.Operands()
		u.Replace(in, func(b llvm.Builder) llvm.Value { return b.Element(u.Int(64), operands[0], operands[1:]...) })
	}
}
