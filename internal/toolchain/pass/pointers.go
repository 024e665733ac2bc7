package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// splitPointerVectors scalarizes each function that has a vector of pointers, which SPIR-V
// lacks. clang 23's optimiser makes one to copy a structure, such as std::deque's iterator.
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

// stepByWords has each step through an array of pointers count 64-bit integers instead. The back end
// guesses a pointer's type from its uses, and may then give such a step the size of that other type.
func (u *unit) stepByWords() {
	for _, in := range u.Instructions() {
		if in.Opcode() != llvm.GetElementPtr || in.IndexedType().Kind() != llvm.PointerKind {
			continue
		}
		operands := in.Operands()
		u.Replace(in, func(b llvm.Builder) llvm.Value { return b.Element(u.Int(64), operands[0], operands[1:]...) })
	}
}
