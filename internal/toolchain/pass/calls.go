package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// matchConventions gives every ordinary function and call the same calling convention:
//
//	call void @task()   =>   call spir_func void @task()
//
// clang's OpenMP code generator leaves some of them with the C convention. A call whose convention differs from
// its callee's is undefined behaviour, so the optimiser deletes it as unreachable, which loses the body of a
// task with an if clause. SPIR-V has only one convention for functions, so nothing else changes.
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

// disableOpenMPOpt turns off clang 22's OpenMP optimiser. That pass mistakes SPIR-V's generic address space for the
// constant address space of other GPUs, and so deletes the calls of functions that only store. Skipping an
// optimisation is always safe.
func (u *unit) disableOpenMPOpt() {
	if llvm.Version() == 22 {
		llvm.SetOption("-openmp-opt-disable")
	}
}

// keepSecondResults removes the memory attribute from the built-ins that write through a pointer: sincos,
// frexp, modf and remquo. clang 23's headers declare them const, so the optimiser would assume that they write
// nothing. Without the attribute it assumes less, which is always safe.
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

// defineAliases replaces each alias of a function by a function that calls the target, as the back end doesn't
// support aliases:
//
//	@a = alias @f   =>   define @a(x) { ret call @f(x) }
//
// clang emits such an alias for each C++ constructor and destructor that is defined out of line.
func (u *unit) defineAliases() {
	for _, alias := range u.Aliases() {
		target := alias.Aliasee().AsFunction()
		if target.IsNil() || target.ValueType().IsVariadic() {
			spirv.Refuse("%q is an alias that can't be compiled for SPIR-V", alias.Name())
		}
		name := alias.Name()
		linkage := alias.Linkage()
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

// translateIndirectCalls adds the lookups of host function pointers that clang 22 omits; see
// repair.IndirectCalls.
func (u *unit) translateIndirectCalls(e *spirv.Editor) {
	if llvm.Version() == 22 && u.HasFlag("openmp-device") {
		repair.LookUpCallees(e)
	}
}
