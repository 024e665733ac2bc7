package pass

import (
	"regexp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// debugBody matches the name of the function that holds a region's body under -g.
var debugBody = regexp.MustCompile(`_debug__(\.\d+)?$`)

// dropNoAlias keeps -g from changing the meaning of an OpenMP region, or how it is optimised. With -g, clang
// moves the region's body into a separate function, and marks each mapped variable's parameter noalias. That is
// wrong, as another pointer in the region may point into the variable. This pass removes the attribute, which
// is always safe.
func (u *unit) dropNoAlias() {
	for _, f := range u.Functions() {
		if f.Linkage() == llvm.Internal && debugBody.MatchString(f.Name()) {
			f.RemoveParamAttribute("noalias")
		}
	}
}

// dropVectorWidths removes the hints from a loop with a simdlen clause, and leaves the loop for the driver to
// vectorize. LLVM would obey the clause, and its back end fails on a vector that is longer than SPIR-V allows.
// The hints don't affect the loop's results.
func (u *unit) dropVectorWidths() {
	for _, in := range u.Instructions() {
		if slices.Contains(u.LoopHints(in), "llvm.loop.vectorize.width") {
			u.DropLoopHints(in)
		}
	}
}
