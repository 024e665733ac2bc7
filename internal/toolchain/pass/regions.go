package pass

import (
	"regexp"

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
