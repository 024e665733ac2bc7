package link

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// role is how a symbol takes part in a link.
type role int

const (
	imported     role = iota
	strong            // a definition that must be the only one
	weak              // a definition that a strong one overrides; of several weak ones, the first is used
	inferredWeak      // a definition that is inferred to be weak, in a module without exact linkage
	hidden            // a function that is not exported, but that other files may be meant to call
	kernel            // an entry point; kernels have a namespace of their own
)

// symbol is a function or a variable that other files can refer to by name.
type symbol struct {
	name, file string
	id         spirv.ID
	role       role
	isUsed     bool // for a hidden function: its own file uses it
	repeats    bool // for a kernel: several files may define it
}

func isExact(e *spirv.Editor) bool { return slices.Contains(e.Stamps(), ExactLinkage) }

func isMangled(name string) bool { return strings.HasPrefix(name, "_Z") }

// isFileLocal reports whether a function's name shows that only its own file can call it.
func isFileLocal(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "" || strings.Contains(name, "_GLOBAL__") || strings.Contains(name, ".") ||
		slices.ContainsFunc([]string{"_ZL", "_ZZ", "__dtor_", "__cxx_global_", "__omp_", "_omp_"}, hasPrefix)
}

// listSymbols returns a module's symbols. If the module lacks exact linkage, it infers their roles from their
// names.
func listSymbols(e *spirv.Editor, file string) (symbols []*symbol) {
	exact := isExact(e)
	isKernel := map[spirv.ID]bool{}
	for _, k := range e.Kernels() {
		isKernel[k.ID] = true
		// An OpenMP region in a template or an inline function is emitted in every file that uses that function.
		repeats := isMangled(k.Name) || strings.HasPrefix(k.Name, "__omp_offloading_")
		symbols = append(symbols, &symbol{name: k.Name, file: file, id: k.ID, role: kernel, repeats: repeats})
	}
	inline := inlineVariables(e)
	for _, v := range e.Variables {
		name, linkage := e.Linkage(v.Result)
		s := &symbol{name: name, file: file, id: v.Result, role: strong}
		switch {
		case linkage == spirv.Internal || strings.HasPrefix(name, "llvm."): // such as llvm.used, of which each file has its own
			continue
		case linkage == spirv.Imported:
			s.role = imported
		case e.LinkOnce(s.id):
			s.role = weak
		case !exact && (inline[name] || mayRepeat(e, s)):
			s.role = inferredWeak
		}
		symbols = append(symbols, s)
	}
	var used map[spirv.ID]bool
	for _, f := range e.Functions {
		s := &symbol{name: e.Name(f.Def.Result), file: file, id: f.Def.Result, role: strong}
		switch _, linkage := e.Linkage(s.id); {
		case isKernel[s.id] || s.name == "":
			continue
		case len(f.Blocks) == 0:
			s.role = imported
		case linkage == spirv.Internal && (exact || isFileLocal(s.name)):
			continue
		case linkage == spirv.Internal:
			if used == nil {
				used = usedFunctions(e)
			}
			s.role = hidden
			s.isUsed = used[s.id]
		case e.LinkOnce(s.id):
			s.role = weak
		case !exact && isMangled(s.name):
			s.role = inferredWeak
		}
		symbols = append(symbols, s)
	}
	return symbols
}

// inlineVariables returns the names of the inline variables that are declare target. They can be recognised
// because clang keeps each one alive with a file-local pointer to it, named _NAME$ref.
func inlineVariables(e *spirv.Editor) map[string]bool {
	names := map[string]bool{}
	for _, v := range e.Variables {
		if name, ok := strings.CutSuffix(e.Name(v.Result), "$ref"); ok {
			names[strings.TrimPrefix(name, "_")] = true
		}
	}
	return names
}

// mayRepeat reports whether a variable is of a kind that C++ or OpenMP defines in every file that uses it: a
// static of a template or of an inline function, a guard, a vtable, a lock or a constant.
func mayRepeat(e *spirv.Editor, s *symbol) bool {
	return isMangled(s.name) || strings.HasPrefix(s.name, "__") || strings.ContainsAny(s.name, ".$") ||
		strings.HasSuffix(s.name, "_decl_tgt_ref_ptr") || e.Decoration(s.id, spirv.DecorationConstant) != nil
}

func usedFunctions(e *spirv.Editor) map[spirv.ID]bool {
	used := map[spirv.ID]bool{}
	for in := range e.All {
		if in.Op == spirv.OpFunctionCall || in.Op == spirv.OpConstantFunctionPointerINTEL {
			used[in.ID(0)] = true
		}
	}
	return used
}
