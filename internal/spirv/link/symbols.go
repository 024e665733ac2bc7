package link

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// role is a symbol's part in a link.
type role int

const (
	imported role = iota
	strong        // the one definition
	weak          // a definition that gives way to a strong one, or to the first like itself
	probable      // one that is taken for weak, though the module doesn't say so
	hidden        // a function that may be meant for other files, though it is not exported
	kernel        // an entry point, whose names are apart from the others
)

// symbol is a function or a variable that other files may know by name.
type symbol struct {
	name, file string
	id         spirv.ID
	role       role
	isUsed     bool // a hidden one is used in its own file
	repeats    bool // a kernel may be in several files
}

func isExact(e *spirv.Editor) bool { return slices.Contains(e.Stamps(), ExactLinkage) }

func isMangled(name string) bool { return strings.HasPrefix(name, "_Z") }

// isFileLocal reports whether a function's name shows that only its own file can call it.
func isFileLocal(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "" || strings.Contains(name, "_GLOBAL__") || strings.Contains(name, ".") ||
		slices.ContainsFunc([]string{"_ZL", "_ZZ", "__dtor_", "__cxx_global_", "__omp_", "_omp_"}, hasPrefix)
}

func listSymbols(e *spirv.Editor, file string) (symbols []*symbol) {
	exact := isExact(e)
	isKernel := map[spirv.ID]bool{}
	for _, k := range e.Kernels() {
		isKernel[k.ID] = true
		// A region in a template or an inline function is in each file that uses that.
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
			s.role = probable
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
			s.role, s.isUsed = hidden, used[s.id]
		case e.LinkOnce(s.id):
			s.role = weak
		case !exact && isMangled(s.name):
			s.role = probable
		}
		symbols = append(symbols, s)
	}
	return symbols
}

// inlineVariables returns the names of those that are declared target. clang keeps each
// alive with a file-local pointer to it, named _NAME$ref.
func inlineVariables(e *spirv.Editor) map[string]bool {
	names := map[string]bool{}
	for _, v := range e.Variables {
		if name, ok := strings.CutSuffix(e.Name(v.Result), "$ref"); ok {
			names[strings.TrimPrefix(name, "_")] = true
		}
	}
	return names
}

// mayRepeat reports whether a variable is of a kind that C++ or OpenMP defines in each file that
// uses it: a template's static, an inline function's, a guard, a vtable, a lock or a constant.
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
