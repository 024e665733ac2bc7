package pass

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// isCast tells whether an instruction is __dynamic_cast(object, source, target, hint).
func isCast(in llvm.Value) bool {
	return in.Opcode() == llvm.Call && in.Callee().Name() == "__dynamic_cast"
}

// restoreCasts gives each cast the types of the host's cast at the same place.
// A place is a function that has one name on both sides, and a position among
// the casts of that function and of its parts.
func (u *unit) restoreCasts(casts []llvm.Value, host llvm.Module) {
	originals := map[string][]llvm.Value{}
	for _, f := range host.Functions() {
		if !isPart(f) {
			key := identity(f)
			originals[key] = append(originals[key], f)
		}
	}
	for _, f := range u.Functions() {
		twins := originals[identity(f)]
		if isPart(f) || len(twins) != 1 {
			continue
		}
		ours := castsIn(f, map[llvm.Value]bool{})
		if len(ours) == 0 {
			continue
		}
		theirs := castsIn(twins[0], map[llvm.Value]bool{})
		if !slices.EqualFunc(ours, theirs, haveSameHint) {
			continue
		}
		for i, cast := range ours {
			for _, operand := range []int{1, 2} {
				cast.SetOperand(operand, u.typeInfo(theirs[i].Args()[operand].AsVariable()).As(cast.Args()[operand].Type()))
			}
		}
	}
	for _, cast := range casts {
		if cast.Args()[1].IsNull() {
			spirv.Refuse("the types of a dynamic_cast in %s are unknown: clang gives them only to the host, "+
				"so that function must have the same casts there as on the device", cxxname.Demangle(cast.Parent().Name()))
		}
	}
}

func haveSameHint(a, b llvm.Value) bool {
	x, _ := a.Args()[3].AsInt()
	y, _ := b.Args()[3].AsInt()
	return x == y
}

var outlinedName = regexp.MustCompile(`omp_outlined|_debug__|^[._]omp[._]`)

// isPart tells whether a function is known only by who refers to it: the body of
// an OpenMP construct, a lambda, or a template that is instantiated for one.
func isPart(f llvm.Value) bool {
	return outlinedName.MatchString(f.Name()) || hasUnstableName(f) && !strings.HasPrefix(f.Name(), "__omp_offloading_")
}

// identity is a function's name. Initializers of variables are only numbered, so they go by the variables that they use.
func identity(f llvm.Value) string {
	if !strings.HasPrefix(f.Name(), structor.InitializerPrefix) {
		return f.Name()
	}
	names := map[string]bool{}
	for _, in := range f.Instructions() {
		for _, operand := range in.Operands() {
			v := operand.AsVariable()
			if !v.IsNil() && v.Linkage() != llvm.Private && !strings.HasPrefix(v.Name(), "_ZT") && v.Name() != "__dso_handle" {
				names[v.Name()] = true
			}
		}
	}
	return " " + strings.Join(slices.Sorted(maps.Keys(names)), " ")
}

// castsIn lists a function's casts in order, with those of each part where it is first referred to.
func castsIn(f llvm.Value, seen map[llvm.Value]bool) (casts []llvm.Value) {
	seen[f] = true
	for _, in := range f.Instructions() {
		if isCast(in) {
			casts = append(casts, in)
		}
		for _, operand := range in.Operands() {
			if part := operand.AsFunction(); !part.IsNil() && !seen[part] && isPart(part) {
				casts = append(casts, castsIn(part, seen)...)
			}
		}
	}
	return casts
}
