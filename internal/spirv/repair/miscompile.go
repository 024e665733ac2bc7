package repair

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Trusted is the stamp on a module that RefuseMiscompiles must skip: either zeoffload's plugin built it, or its
// parts were checked before they were linked.
const Trusted = "zeoffload.trusted"

const rebuild = "build it with zeoffload cc or c++, or with the flags of pkg-config zeoffload-openmp"

// RefuseMiscompiles refuses an OpenMP image that shows the signs of one of two bugs in clang's optimiser. Both
// bugs delete code, so they can't be repaired. zeoffload's plugin avoids both.
//
//   - clang 22 deletes each call of a function that only stores to memory, which also leaves tasks empty.
//   - clang 23 forgets that sincos, frexp, modf and remquo write their second result.
//
// For example, this function is left in the image with no caller:
//
//	void set(int *p) { *p = 1; }   // the region's call set(&x) is gone
//
// The test is a heuristic: a correct image can show a sign, and a miscompiled one may show none. The pass never
// changes the module, and returns false.
func RefuseMiscompiles(e *spirv.Editor) bool {
	if slices.Contains(e.Stamps(), Trusted) {
		return false
	}
	const llvmBackEnd = 43 // its id in the Khronos registry of generators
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

// isOptimized reports whether a function is a definition that was optimised. At -O0, clang marks every function
// DontInline.
func isOptimized(f *spirv.Function) bool {
	return len(f.Blocks) > 0 && !f.IsNoInline()
}

// refuseDroppedCalls looks for the signs of clang 22's bug.
func refuseDroppedCalls(e *spirv.Editor) {
	used := map[spirv.ID]bool{}
	imports := map[string]bool{}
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

// hasOtherEffect reports whether an instruction has a side effect other than a store. The bug doesn't delete
// calls of a function with such an effect.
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

// onlyStores reports whether a function returns nothing, and has no effect but to store.
func onlyStores(e *spirv.Editor, f *spirv.Function) bool {
	return e.Defined(f.Def.Type).Op == spirv.OpTypeVoid && hasInstruction(f, hasEffect) && !hasInstruction(f, hasOtherEffect)
}

// ignoresACapture reports whether a region never uses a variable that it captures by reference. clang captures
// only variables that the source uses, so the use must have been deleted.
func ignoresACapture(e *spirv.Editor, f *spirv.Function, used map[spirv.ID]bool) bool {
	return slices.ContainsFunc(f.Params, func(param *spirv.Inst) bool {
		return !used[param.Result] && e.Decoration(param.Result, spirv.DecorationAlignment) != nil
	})
}

// refuseLostResults looks for the sign of clang 23's bug: a second result that is written to a private variable
// which nothing reads.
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

// isAddressing reports whether op derives a pointer from its first operand, without accessing memory.
func isAddressing(op spirv.Op) bool {
	return op == spirv.OpBitcast || op == spirv.OpPtrCastToGeneric || op == spirv.OpGenericCastToPtr ||
		op >= spirv.OpAccessChain && op <= spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain
}

// privateVariable returns the local variable from which a pointer is derived by casts and access chains, or
// zero. A block from __kmpc_alloc_shared counts, as OpenMP puts some local variables there.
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
