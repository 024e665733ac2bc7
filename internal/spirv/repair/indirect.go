package repair

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// lookUp is the OpenMP runtime's function that translates a function's host address to its device address.

const lookUp = "__llvm_omp_indirect_call_lookup"

// IndirectCalls repairs the indirect calls in an OpenMP image that clang 22 built, and that imports its device
// runtime.
//
// Device code may call a `declare target indirect` function through the function's host address. clang 23 has
// the OpenMP runtime translate the pointer at each indirect call. clang 22 doesn't, and so jumps to the host's
// address. This pass adds the translation:
//
//	f(x)   =>   __llvm_omp_indirect_call_lookup(f)(x)
//
// It is sound to translate every callee, because the runtime returns an address that it doesn't know unchanged.
func IndirectCalls(e *spirv.Editor) bool {
	if openMPCompiler(e) != 22 || imported(e, "__kmpc_target_init") == nil {
		return false
	}
	return LookUpCallees(e)
}

// openMPCompiler returns the version of clang that built a module's target regions, which it infers from the
// size of a kernel's environment structure. The result is 22, or 23 for any later version, or 0 if the module
// has no region.
func openMPCompiler(e *spirv.Editor) int {
	const environmentSize22 = 48
	version := 0
	for _, v := range e.Variables {
		if !strings.HasSuffix(e.Name(v.Result), "_kernel_environment") {
			continue
		}
		if t, err := e.Pointee(v.Type); err == nil && t.Size == environmentSize22 {
			return 22
		}
		version = 23
	}
	return version
}

// LookUpCallees adds the translation to each indirect call that lacks it. It skips the functions that run
// constructors and destructors, whose pointers are device addresses already.
func LookUpCallees(e *spirv.Editor) (changed bool) {
	needsLookUp := func(in *spirv.Inst) bool {
		return in.Op == spirv.OpFunctionPointerCallINTEL && !isLookedUp(e, in.ID(0))
	}
	var translator *spirv.Function
	for _, f := range e.Functions {
		name := e.Name(f.Def.Result)
		if strings.HasPrefix(name, "spirv$device$") || strings.Contains(name, "_exit_handler") || !hasInstruction(f, needsLookUp) {
			continue
		}
		if translator == nil {
			translator = declareLookUp(e)
		}
		e.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			if needsLookUp(&in) {
				callee := in.ID(0)
				address := b.Emit(spirv.OpConvertPtrToU, b.Int(64), callee)
				host := b.Emit(spirv.OpConvertUToPtr, translator.Params[0].Type, address)
				device := b.Emit(spirv.OpConvertPtrToU, b.Int(64), b.Call(translator.Def.Result, host))
				in.Args[0] = uint32(b.Emit(spirv.OpConvertUToPtr, b.TypeOf(callee), device))
			}
			b.Add(in)
		})
		changed = true
	}
	return changed
}

// imported returns the imported function of that name, or nil.
func imported(e *spirv.Editor, name string) *spirv.Function {
	for _, f := range e.Functions {
		if len(f.Blocks) == 0 && e.Name(f.Def.Result) == name {
			return f
		}
	}
	return nil
}

func hasInstruction(f *spirv.Function, match func(*spirv.Inst) bool) bool {
	for in := range f.All {
		if match(in) {
			return true
		}
	}
	return false
}

func declareLookUp(e *spirv.Editor) *spirv.Function {
	if f := imported(e, lookUp); f != nil && len(f.Params) == 1 {
		return f
	}
	pointer := e.Pointer(spirv.StorageClassGeneric, e.Int(8))
	f := e.AddFunction(e.Signature(pointer, pointer))
	e.SetLinkage(f.Def.Result, lookUp, spirv.Imported)
	return f
}

// isLookedUp reports whether a callee needs no translation: after any casts, it is either the result of the
// lookup or a known function.
func isLookedUp(e *spirv.Editor, callee spirv.ID) bool {
	const mostCasts = 8
	for range mostCasts {
		switch in := e.Defined(callee); in.Op {
		case spirv.OpFunction, spirv.OpConstantFunctionPointerINTEL:
			return true
		case spirv.OpFunctionCall:
			return e.Name(in.ID(0)) == lookUp
		case spirv.OpBitcast, spirv.OpConvertUToPtr, spirv.OpConvertPtrToU, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpCopyObject:
			callee = in.ID(0)
		default:
			return false
		}
	}
	return false
}
