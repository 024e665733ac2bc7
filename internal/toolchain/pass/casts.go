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

// isCast reports whether an instruction is a call of __dynamic_cast(object, source, target, hint).
func isCast(in llvm.Value) bool {
	return in.Opcode() == llvm.Call && in.Callee().Name() == "__dynamic_cast"
}

// restoreCasts fills in the null type_info arguments of each dynamic_cast from the host's counterpart of that
// cast.
//
// Casts are matched by function and position. The function must have the same name on the host and on the
// device. The position counts the casts in that function and in its parts (see isPart). If the two sides don't
// have the same casts, the code is refused.
func (u *unit) restoreCasts(casts []llvm.Value, host llvm.Module) {
	originals := map[string][]llvm.Value{}
	for _, f := range host.Functions() {
		if !isPart(f) {
			key := identity(f)
			originals[key] = append(originals[key], f)
		}
	}
	for _, f := range u.Functions() {
		counterparts := originals[identity(f)]
		if isPart(f) || len(counterparts) != 1 {
			continue
		}
		ours := castsIn(f, map[llvm.Value]bool{})
		if len(ours) == 0 {
			continue
		}
		theirs := castsIn(counterparts[0], map[llvm.Value]bool{})
		if !slices.EqualFunc(ours, theirs, haveSameHint) {
			continue
		}
		for i, cast := range ours {
			for _, operand := range []int{1, 2} {
				info := u.typeInfo(theirs[i].Args()[operand].AsVariable())
				cast.SetOperand(operand, info.As(cast.Args()[operand].Type()))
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

// isPart reports whether a function's name may differ between the host and the device, so that it must be
// matched through the function that refers to it. Such a part is the outlined body of an OpenMP construct, a
// lambda, or a template that is instantiated for a lambda.
func isPart(f llvm.Value) bool {
	return outlinedName.MatchString(f.Name()) || hasUnstableName(f) && !strings.HasPrefix(f.Name(), "__omp_offloading_")
}

// identity returns a key that is the same for a function on the host and on the device. That is usually its
// name. The initializers of variables have only a serial number, so their key is the names of the variables
// that they use.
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

// castsIn lists a function's casts in order. The casts of each part are listed where the part is first referred
// to.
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
