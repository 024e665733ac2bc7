package repair

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Two faults of clang's optimiser under OpenMP remove code, so that nothing can put it back.
// zeoffload's plugin avoids both. An image that was built without it is refused if it shows
// their signs. A sign is no proof, and its absence is none either.
//
//   - clang 22 drops each call of a function that does nothing but store, and so empties tasks.
//   - clang 23 forgets that sincos, frexp, modf and remquo write their second result.

// Trusted is the stamp of a module that can't have those faults, or that was checked before it was linked.
const Trusted = "zeoffload.trusted"

const rebuild = "build it with zeoffload cc or c++, or with the flags of pkg-config zeoffload-openmp"

// RefuseMiscompiles changes nothing.
func RefuseMiscompiles(e *spirv.Editor) bool {
	if slices.Contains(e.Stamps(), Trusted) {
		return false
	}
	const llvmBackEnd = 43 // its number as a generator
	tool, version := e.Generator()
	switch compiler := openMPCompiler(e); {
	case compiler == 22:
		refuseDroppedCalls(e)
	case compiler == 23 && tool != llvmBackEnd, tool == llvmBackEnd && version == 23 && e.IsOpenMP():
		refuseLostResults(e)
	}
	return false
}

func readable(e *spirv.Editor, f *spirv.Function) string {
	return cxxname.Demangle(e.Name(f.Def.Result))
}

// isOptimized tells such a function from one of -O0, which is marked as not to be inlined.
func isOptimized(f *spirv.Function) bool {
	const dontInline = 2
	return len(f.Blocks) > 0 && f.Def.Args[0]&dontInline == 0
}

func refuseDroppedCalls(e *spirv.Editor) {
	used, imports := map[spirv.ID]bool{}, map[string]bool{}
	for in := range e.All {
		for operand := range e.Operands(in) {
			used[spirv.ID(*operand)] = true
		}
	}
	for _, f := range e.Functions {
		if len(f.Blocks) == 0 {
			imports[e.Name(f.Def.Result)] = true
		}
	}
	refuse := func(format string, f *spirv.Function) {
		spirv.Refuse("clang 22's optimiser drops calls from device code, and this image shows it: "+format+"; %s", readable(e, f), rebuild)
	}
	for _, f := range e.Functions {
		id := f.Def.Result
		switch name := e.Name(id); {
		case !isOptimized(f):
		case strings.HasPrefix(name, "_omp_task_entry"):
			if !hasInstruction(f, hasEffect) {
				refuse("the task %q does nothing", f)
			}
		case strings.HasPrefix(name, "__omp_offloading_"):
			if ignoresACapture(e, f, used) {
				refuse("%q never uses one of its variables", f)
			}
		case !used[id] && !imports[name] && !strings.HasPrefix(name, "_omp_") && onlyStores(e, f):
			refuse("nothing calls %q", f)
		}
	}
}

func hasEffect(in *spirv.Inst) bool {
	return in.Op == spirv.OpStore || in.Op == spirv.OpCopyMemorySized || hasOtherEffect(in)
}

// hasOtherEffect reports whether an instruction has one that the fault leaves alone.
func hasOtherEffect(in *spirv.Inst) bool {
	const volatile = 1
	switch in.Op {
	case spirv.OpFunctionCall, spirv.OpFunctionPointerCallINTEL:
		return true
	case spirv.OpExtInst:
		return in.Args[1] == spirv.Printf
	case spirv.OpLoad:
		return in.Word(1)&volatile != 0
	}
	return strings.HasPrefix(in.Op.String(), "OpAtomic")
}

// onlyStores reports whether a function's whole point is to store.
func onlyStores(e *spirv.Editor, f *spirv.Function) bool {
	return e.Defined(f.Def.Type).Op == spirv.OpTypeVoid && hasInstruction(f, hasEffect) && !hasInstruction(f, hasOtherEffect)
}

// ignoresACapture reports whether a region was given the address of a variable, which only a use of it leads to, and has no use for it.
func ignoresACapture(e *spirv.Editor, f *spirv.Function, used map[spirv.ID]bool) bool {
	return slices.ContainsFunc(f.Params, func(param *spirv.Inst) bool {
		return !used[param.Result] && e.Decoration(param.Result, spirv.DecorationAlignment) != nil
	})
}

// refuseLostResults looks for a second result that goes to a private variable which nothing reads.
func refuseLostResults(e *spirv.Editor) {
	for _, f := range e.Functions {
		if !isOptimized(f) {
			continue
		}
		read := map[spirv.ID]bool{}
		var calls []*spirv.Inst
		for in := range f.All {
			switch {
			case hasSecondResult(e, in):
				calls = append(calls, in)
			case in.Op == spirv.OpFunctionCall && e.Name(in.ID(0)) == "__kmpc_free_shared":
			case in.Op == spirv.OpStore:
				read[privateVariable(e, in.ID(1))] = true
			case !isAddressing(in.Op) && in.Op != spirv.OpLifetimeStart && in.Op != spirv.OpLifetimeStop:
				for operand := range e.Operands(in) {
					read[privateVariable(e, spirv.ID(*operand))] = true
				}
			}
		}
		for _, call := range calls {
			if variable := privateVariable(e, call.ID(len(call.Args)-1)); variable != 0 && !read[variable] {
				spirv.Refuse("clang 23's optimiser loses the second result of %v, and this image shows it: %q never reads that; %s",
					spirv.OpenCLStd(call.Args[1]), readable(e, f), rebuild)
			}
		}
	}
}

func hasSecondResult(e *spirv.Editor, in *spirv.Inst) bool {
	if in.Op != spirv.OpExtInst || len(in.Args) < 4 {
		return false
	}
	set, _ := e.Defined(in.ID(0)).Text(0)
	return set == "OpenCL.std" && slices.Contains([]string{"sincos", "frexp", "modf", "remquo"}, spirv.OpenCLStd(in.Args[1]).String())
}

func isAddressing(op spirv.Op) bool {
	return op == spirv.OpBitcast || op == spirv.OpPtrCastToGeneric || op == spirv.OpGenericCastToPtr ||
		op >= spirv.OpAccessChain && op <= spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain
}

// privateVariable returns the local variable that a pointer is plainly derived from, or zero. OpenMP's runtime allocates some.
func privateVariable(e *spirv.Editor, pointer spirv.ID) spirv.ID {
	const mostSteps = 16
	for range mostSteps {
		switch in := e.Def(pointer); {
		case in == nil:
			return 0
		case in.Op == spirv.OpVariable && spirv.StorageClass(in.Args[0]) == spirv.StorageClassFunction,
			in.Op == spirv.OpFunctionCall && e.Name(in.ID(0)) == "__kmpc_alloc_shared":
			return pointer
		case isAddressing(in.Op):
			pointer = in.ID(0)
		default:
			return 0
		}
	}
	return 0
}
