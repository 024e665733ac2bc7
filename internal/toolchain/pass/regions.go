package pass

import (
	"regexp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

var debugBody = regexp.MustCompile(`_debug__(\.\d+)?$`)

// allowAliases keeps -g from changing what an OpenMP region means, and how it is optimised. With
// it, clang moves a region's body to a function of its own, and marks each mapped variable there
// as noalias, though a pointer that the region also uses may point into one.
func (u *unit) allowAliases() {
	for _, f := range u.Functions() {
		if f.Linkage() == llvm.Internal && debugBody.MatchString(f.Name()) {
			f.RemoveParamAttribute("noalias")
		}
	}
}

// dropVectorWidths leaves a loop with a simdlen for the driver to vectorize. LLVM would obey the
// clause, and its back end stops on a vector that is longer than SPIR-V's.
func (u *unit) dropVectorWidths() {
	for _, in := range u.Instructions() {
		if slices.Contains(u.LoopHints(in), "llvm.loop.vectorize.width") {
			u.DropLoopHints(in)
		}
	}
}
