package legalize

import (
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/internal/spirv"
	linker "github.com/zeoffload/zeoffload/internal/spirv/link"
)

// A GPU's Level Zero driver takes most of what Rewrite removes. But it too has no heap, and no way to fail
// a launch. So its modules get just those parts of runtime.cl, and find the buffers through two variables:
//
//	malloc(n)    becomes    the allocator of runtime.cl, on the buffer at *HeapVariable

// The variables in which the host stores the buffers' addresses. A module exports each only if it needs that buffer.
const (
	ReportVariable = "__zeoffload_report_address"
	HeapVariable   = "__zeoffload_heap_address"
)

// The layouts of the buffers, as far as the host needs them.
const (
	// ReportSize covers a report's header and its message. The first 32-bit word is not zero after a failure.
	ReportSize    = 1024
	MessageOffset = 16
	// HeapHeaderSize is how much of a heap must start as zeros, but for its size in the first 64-bit word.
	HeapHeaderSize = 320
)

// arenaImports are the imports that SupplyArena resolves.
var arenaImports = []string{"malloc", "free", "abort", "__assert_fail", "__cxa_guard_acquire", "__cxa_guard_release"}

// arenaPrimitives are the functions of the device library whose bodies it replaces.
var arenaPrimitives = []string{"__zeoffload_exit", "__zeoffload_fail", "__zeoffload_reallocate"}

var runtimeLibrary = sync.OnceValues(func() (*linker.Library, error) {
	m, err := spirv.Parse(runtimeCode)
	if err != nil {
		return nil, err
	}
	e := m.Edit()
	stripHints(e)
	return linker.NewLibrary("the runtime for devices with no heap", e), nil
})

// SupplyArena gives a module malloc, free, assert, abort, exit and the guards of static locals, and reports whether it needed any.
// An import for which elsewhere returns true is left to another module.
func SupplyArena(e *spirv.Editor, elsewhere func(name string) bool) bool {
	own := map[spirv.ID]bool{}
	var wanted []string
	for _, f := range e.Functions {
		id := f.Def.Result
		own[id] = true
		switch name := e.Name(id); {
		case elsewhere(name):
		case len(f.Blocks) == 0 && slices.Contains(arenaImports, name):
			wanted = append(wanted, name)
		case slices.Contains(arenaPrimitives, name):
			f.Blocks = nil
			e.SetLinkage(id, name, spirv.Imported)
			wanted = append(wanted, name)
		}
	}
	if len(wanted) == 0 {
		return false
	}
	library, err := runtimeLibrary()
	if err != nil {
		spirv.Refuse("%w", err)
	}
	isUnwanted := func(name string) bool { return !slices.Contains(wanted, name) }
	linker.Supply(e, library, isUnwanted, "__zeoffload_note_failure", "__zeoffload_has_failed", "__zeoffload_unreachable")

	p := &program{Editor: e, runtime: map[string]spirv.ID{}}
	for _, f := range e.Functions {
		if id := f.Def.Result; !own[id] && len(f.Blocks) > 0 {
			name := e.Name(id)
			p.runtime[name] = id
			e.SetLinkage(id, "arena."+name, spirv.Internal) // a compiler may take "malloc" for the C library's
		}
	}
	p.rejoinDeadEnds()
	p.lowerUnreachable()
	p.returnOnFailure()
	p.findThrough("__zeoffload_report", ReportVariable)
	p.findThrough("__zeoffload_heap", HeapVariable)
	e.Compact()
	return true
}

// findThrough replaces an imported buffer, if it is used, by the address in a new exported variable.
func (p *program) findThrough(buffer, variable string) {
	at := slices.IndexFunc(p.Variables, func(v *spirv.Inst) bool { return p.Name(v.Result) == buffer })
	if at < 0 {
		return
	}
	imported, t := p.Variables[at].Result, p.Variables[at].Type
	holder := p.AddVariable(variable, spirv.Exported, p.Int(64), p.Constant(64, 0))
	for _, user := range p.usersOf(imported) {
		f := p.Function(user)
		var address spirv.ID
		p.Prepend(f, func(b *spirv.Builder) {
			address = b.Emit(spirv.OpConvertUToPtr, t, b.Emit(spirv.OpLoad, b.Int(64), holder))
		})
		p.replaceUses(f, imported, address)
	}
	p.Remove(func(id spirv.ID) bool { return id == imported })
}

func (p *program) replaceUses(f *spirv.Function, old, replacement spirv.ID) {
	for in := range f.All {
		for operand := range p.Operands(in) {
			if spirv.ID(*operand) == old {
				*operand = uint32(replacement)
			}
		}
	}
}
