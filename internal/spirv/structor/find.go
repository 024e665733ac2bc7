package structor

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// findings holds a module's constructors and destructors, and the parts of the module that list them.
type findings struct {
	e        *spirv.Editor
	entries  []Entry
	isNormal bool // the module is already in the canonical form, with no part missing

	parts     map[spirv.ID]bool // the variables and kernels that exist only to list or run the entries
	kernels   map[spirv.ID]bool // the entry points that are themselves constructors or destructors
	hasLocals bool              // some of the parts are variables inside functions
}

// find collects a module's constructors and destructors, in every supported form.
func find(e *spirv.Editor) *findings {
	f := &findings{e: e, isNormal: true, parts: map[spirv.ID]bool{}, kernels: map[spirv.ID]bool{}}
	for _, p := range protocols {
		f.findVariables(p)
	}
	own := len(f.entries)
	f.findTables()
	f.findKernels(f.entries[own:])
	return f
}

// findVariables reads the entries that are in the canonical form.
func (f *findings) findVariables(p protocol) {
	seen := map[string]bool{}
	bounds := 0
	count := 0
	for _, v := range f.e.Variables {
		name, linkage := f.e.Linkage(v.Result)
		switch {
		case linkage != spirv.Exported:
		case name == p.start || name == p.end:
			f.parts[v.Result] = true
			bounds++
		case strings.HasPrefix(name, p.prefix):
			symbols, err := elfscan.Decode([]string{name}, p.kind)
			if err != nil {
				spirv.Refuse("%w", err)
			}
			function := functionAt(f.e, v.ID(1))
			if function == 0 {
				spirv.Refuse("the %v %q points to no function", p.kind, name)
			}
			f.entries = append(f.entries, Entry{p.kind, function, symbols[0].Priority, name})
			f.parts[v.Result] = true
			f.isNormal = f.isNormal && !seen[name]
			seen[name] = true
			count++
		}
	}
	kernels := 0
	for _, k := range f.e.Kernels() {
		if k.Name == p.kernel {
			f.parts[k.ID] = true
			kernels++
		}
	}
	if count > 0 && (kernels != 1 || bounds != 2) {
		f.isNormal = false
	}
}

// functionAt returns the function that a constant points to, looking through casts. It returns zero for any
// other constant.
func functionAt(e *spirv.Editor, id spirv.ID) spirv.ID {
	const mostCasts = 16
	for range mostCasts {
		switch in := e.Def(id); {
		case in == nil:
			return 0
		case in.Op == spirv.OpFunction:
			return id
		case in.Op == spirv.OpConstantFunctionPointerINTEL:
			id = in.ID(0)
		case in.Op == spirv.OpSpecConstantOp && len(in.Args) == 2:
			id = in.ID(1)
		default:
			return 0
		}
	}
	return 0
}

// clangConstructor matches the function that clang generates to run all of a file's constructors of one
// priority.
var clangConstructor = regexp.MustCompile(`^_GLOBAL__(?:sub_I_|I_(\d{6})\b)`)

// intelKernel matches the kernels that Intel's OpenMP compiler generates to construct or destroy an object.
var intelKernel = regexp.MustCompile(`^__omp_offloading_.*_l\d+_([cd])tor$`)

// priorityOf returns the priority in the name of a function that clang generated, or else the default.
func priorityOf(name string) uint16 {
	if match := clangConstructor.FindStringSubmatch(name); match != nil {
		if priority, err := strconv.ParseUint(match[1], 10, 16); err == nil {
			return uint16(priority)
		}
	}
	return DefaultPriority
}

// KindOfKernel reports whether a kernel's name marks it as a constructor or a destructor.
func KindOfKernel(name string) (kind elfscan.Kind, marked bool) {
	if !strings.HasSuffix(name, "tor") && !strings.HasPrefix(name, "_GLOBAL__") {
		return 0, false
	}
	if match := intelKernel.FindStringSubmatch(name); match != nil && match[1] == "d" {
		return elfscan.Destructor, true
	}
	return elfscan.Constructor, intelKernel.MatchString(name) || clangConstructor.MatchString(name)
}

// findKernels collects the entry points that have the execution mode Initializer or Finalizer, or whose name
// marks them as such. It doesn't add one that is already in listed.
func (f *findings) findKernels(listed []Entry) {
	inTable := map[string]bool{}
	for _, entry := range listed {
		inTable[f.e.Name(entry.Function)] = true
	}
	for _, k := range f.e.Kernels() {
		kind, marked := KindOfKernel(k.Name)
		switch {
		case f.e.HasMode(k.ID, spirv.ExecutionModeInitializer):
			kind = elfscan.Constructor
		case f.e.HasMode(k.ID, spirv.ExecutionModeFinalizer):
			kind = elfscan.Destructor
		case !marked:
			continue
		}
		if !inTable[k.Name] && !f.kernels[k.ID] {
			f.entries = append(f.entries, Entry{Kind: kind, Function: k.ID, Priority: priorityOf(k.Name)})
		}
		f.kernels[k.ID] = true
		f.isNormal = false
	}
}

// remove deletes the lists of constructors and destructors from the module. The functions themselves stay.
func (f *findings) remove() {
	e := f.e
	for _, k := range e.Kernels() {
		if f.kernels[k.ID] {
			e.SetLinkage(k.ID, k.Name, spirv.Internal)
		}
	}
	for _, entry := range f.entries {
		f.kernels[entry.Function] = true // SPIR-V can't take the address of an entry point
	}
	e.DropKernels(func(k spirv.Symbol) bool { return f.kernels[k.ID] })
	for _, function := range e.Functions {
		if f.hasLocals && len(function.Blocks) > 0 {
			e.Rewrite(function, func(b *spirv.Builder, in spirv.Inst) {
				if !f.parts[in.Result] {
					b.Add(in)
				}
			})
		}
	}
	f.keepWhatIsUsed()
	e.Remove(func(id spirv.ID) bool { return f.parts[id] })
}

// keepWhatIsUsed takes a part off the list for removal if the program itself refers to it, as it may to a
// table's bounds.
func (f *findings) keepWhatIsUsed() {
	if len(f.parts) == 0 {
		return
	}
	var roots []spirv.ID
	for _, function := range f.e.Functions {
		roots = append(roots, function.Def.Result)
	}
	for _, in := range f.e.Globals {
		if in.Op == spirv.OpVariable || in.Op == spirv.OpExtInst {
			roots = append(roots, in.Result)
		}
	}
	used := f.e.Reach(slices.DeleteFunc(roots, func(id spirv.ID) bool { return f.parts[id] }))
	f.e.DropKernels(func(k spirv.Symbol) bool { return f.parts[k.ID] })
	for id := range f.parts {
		if used[id] {
			f.e.SetLinkage(id, "", spirv.Internal)
			delete(f.parts, id)
		}
	}
}
