package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// disguise is the prefix that hides an import's name from the back end.
const disguise = "import."

// sharedWithOpenCL lists the C functions that OpenCL.std also has, with the same meaning.
var sharedWithOpenCL = strings.Fields(`printf acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc
	exp exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 logb nextafter pow remainder rint
	round sin sinh sqrt tan tanh tgamma trunc`)

// disguiseImports renames imported functions, and revealImports restores their names in the SPIR-V:
//
//	declare @step   =>   declare @import.step   =>   Import "step"
//
// The back end treats any function with the name of an OpenCL C built-in as that built-in, whatever its type.
// That would break C's nan and lgamma_r, or a user's own step, length or dot.
func (u *unit) disguiseImports() {
	if !u.HasFlag("openmp-device") {
		return
	}
	for _, f := range u.Functions() {
		name := f.Name()
		isReserved := f.IsIntrinsic() || strings.HasPrefix(name, "__") || strings.Contains(name, "__spirv_")
		if f.IsDeclaration() && !isReserved && !slices.Contains(sharedWithOpenCL, name) {
			f.SetName(disguise + name)
		}
	}
}

// revealImports undoes disguiseImports.
func (u *unit) revealImports(e *spirv.Editor) {
	for _, f := range e.Functions {
		name, linkage := e.Linkage(f.Def.Result)
		if own, disguised := strings.CutPrefix(name, disguise); disguised && linkage == spirv.Imported {
			e.SetLinkage(f.Def.Result, own, spirv.Imported)
		}
	}
}
