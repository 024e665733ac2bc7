package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// matchConventions gives every function and every call the same calling convention. clang's
// OpenMP code leaves some with C's, and the optimiser takes a call whose convention is not its
// callee's for unreachable code. The body of a task with an if clause is lost that way.
func (u *unit) matchConventions() {
	isOrdinary := func(f llvm.Value) bool { return f.IsNil() || !f.IsIntrinsic() && f.Convention() != llvm.SPIRKernel }
	for _, f := range u.Functions() {
		if isOrdinary(f) {
			f.SetConvention(llvm.SPIRFunction)
		}
	}
	for _, in := range u.Instructions() {
		if in.Opcode() == llvm.Call && isOrdinary(in.Callee().AsFunction()) {
			in.SetConvention(llvm.SPIRFunction)
		}
	}
}

// keepCalls turns off clang 22's optimiser for OpenMP. It takes SPIR-V's generic address space
// for the constant one of other GPUs, and so drops the calls of functions that only store.
func (u *unit) keepCalls() {
	if llvm.Version() == 22 {
		llvm.SetOption("-openmp-opt-disable")
	}
}

// keepSecondResults lets sincos, frexp, modf and remquo write through their pointers.
// clang 23's headers declare them const, so the optimiser would forget that they do.
func (u *unit) keepSecondResults() {
	isPointer := func(t llvm.Type) bool { return t.Kind() == llvm.PointerKind }
	for _, f := range u.Functions() {
		if !strings.Contains(f.Name(), "__spirv_ocl_") || !slices.ContainsFunc(f.ValueType().Params(), isPointer) {
			continue
		}
		f.RemoveAttribute("memory")
		for _, call := range f.Users() {
			if call.Opcode() == llvm.Call {
				call.RemoveAttribute("memory")
			}
		}
	}
}

// defineAliases turns each alias of a function into a function that calls it, as the back end
// has no aliases. clang makes one for each constructor and destructor that is defined out of line.
func (u *unit) defineAliases() {
	for _, alias := range u.Aliases() {
		target := alias.Aliasee().AsFunction()
		if target.IsNil() || target.ValueType().IsVariadic() {
			spirv.Refuse("%q is an alias that can't be compiled for SPIR-V", alias.Name())
		}
		name, linkage := alias.Name(), alias.Linkage()
		alias.ReplaceUses(alias.Aliasee())
		alias.SetName("")
		alias.SetLinkage(llvm.Private)

		f := u.AddFunction(name, target.ValueType())
		f.SetLinkage(linkage)
		f.CopyAttributes(target, len(f.Params()))
		u.Define(f, func(b llvm.Builder) llvm.Value { return b.Call(target, f.Params()...) })
	}
	if len(u.Aliases()) > 0 {
		u.mustRun("globaldce")
	}
}

func (u *unit) mustRun(pipeline string) {
	if err := u.RunPasses(pipeline); err != nil {
		spirv.Refuse("%s: %w", pipeline, err)
	}
}

func (u *unit) translateIndirectCalls(e *spirv.Editor) {
	if llvm.Version() == 22 && u.HasFlag("openmp-device") {
		repair.LookUpCallees(e)
	}
}
