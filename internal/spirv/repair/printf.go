package repair

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

const openCLSet = "OpenCL.std"

// calls is what some code calls, other than the module's own functions.
type calls struct {
	printf  bool
	pointer bool
	imports bool // a function that another module may define
}

func (c calls) or(other calls) calls {
	return calls{c.printf || other.printf, c.pointer || other.pointer, c.imports || other.imports}
}

// callsIn returns what one function calls, and those of the module's functions that it calls by name.
func callsIn(m *spirv.Module, f *spirv.Function) (c calls, callees []spirv.ID) {
	for in := range f.All {
		switch in.Op {
		case spirv.OpExtInst:
			if set := m.Def(in.ID(0)); set != nil && in.Word(1) == spirv.Printf {
				name, _ := set.Text(0)
				c.printf = c.printf || name == openCLSet
			}
		case spirv.OpFunctionPointerCallINTEL:
			c.pointer = true
		case spirv.OpFunctionCall:
			switch callee, name := m.Function(in.ID(0)), m.Name(in.ID(0)); {
			case callee == nil: // LLVM may call a pointer this way
				c.pointer = true
			case len(callee.Blocks) > 0:
				callees = append(callees, in.ID(0))
			case name == "printf":
				c.printf = true
			case !strings.Contains(name, "__spirv"):
				c.imports = true
			}
		}
	}
	return c, callees
}

// Printing says which of a module's code may call printf.
type Printing struct {
	Any bool // some function does
	// Direct has the kernels that do so themselves, or in a function that they call by name.
	// Indirect has the others that may, through a pointer or in another module.
	Direct, Indirect []spirv.Symbol
}

// FindPrinting analyses a module. elsewhere says that it may reach other modules' code that prints.
func FindPrinting(m *spirv.Module, elsewhere bool) (p Printing) {
	own, callees := map[spirv.ID]calls{}, map[spirv.ID][]spirv.ID{}
	for _, f := range m.Functions {
		id := f.Def.Result
		own[id], callees[id] = callsIn(m, f)
		p.Any = p.Any || own[id].printf
	}
	if !p.Any && !elsewhere {
		return p
	}
	for _, kernel := range m.Kernels() {
		var all calls
		seen := map[spirv.ID]bool{}
		for work := []spirv.ID{kernel.ID}; len(work) > 0; work = work[1:] {
			if id := work[0]; !seen[id] {
				seen[id] = true
				all = all.or(own[id])
				work = append(work, callees[id]...)
			}
		}
		if all.printf {
			p.Direct = append(p.Direct, kernel)
		} else if all.pointer || all.imports && elsewhere {
			p.Indirect = append(p.Indirect, kernel)
		}
	}
	return p
}

// DeclarePrintf gives each of the kernels a printf that never runs:
//
//	if (*(volatile int *)&zero) printf("%d", zero);
//
// Intel's drivers from 25.48 to 26.14 give a kernel a buffer for its output only if they see
// such a call. Constructors and destructors, which are called through pointers, would have none.
func DeclarePrintf(e *spirv.Editor, kernels []spirv.Symbol) {
	if len(kernels) == 0 {
		return
	}
	const class, volatile = spirv.StorageClassUniformConstant, 1
	var characters []spirv.ID
	for _, c := range "%d\x00" {
		characters = append(characters, e.Constant(8, uint64(c)))
	}
	text := e.Array(e.Int(8), uint64(len(characters)))
	format := e.AddGlobal(spirv.OpVariable, e.Pointer(class, text), spirv.ID(class), e.Declare(spirv.OpConstantComposite, text, characters...))
	e.Decorate(format, spirv.DecorationConstant)
	integer, zero := e.Int(32), e.Constant(32, 0)
	flag := e.AddVariable("__zeoffload_never", spirv.Internal, integer, zero)

	// The call goes at the end of the first block, which has to start with the variables.
	ends := []spirv.Op{
		spirv.OpLoopMerge, spirv.OpSelectionMerge, spirv.OpBranch, spirv.OpBranchConditional, spirv.OpSwitch, spirv.OpReturn, spirv.OpUnreachable,
	}
	for _, kernel := range kernels {
		placed := false
		e.Rewrite(e.Function(kernel.ID), func(b *spirv.Builder, in spirv.Inst) {
			if !placed && slices.Contains(ends, in.Op) {
				placed = true
				call, rest := b.NewID(), b.NewID()
				value := b.Emit(spirv.OpLoad, integer, flag, volatile)
				b.Emit(spirv.OpBranchConditional, 0, b.Emit(spirv.OpINotEqual, b.Bool(), value, zero), call, rest)
				b.Label(call)
				start := b.Emit(spirv.OpInBoundsPtrAccessChain, b.Pointer(class, b.Int(8)), format, zero, zero)
				b.Emit(spirv.OpExtInst, integer, b.Set(openCLSet), spirv.Printf, start, value)
				b.Emit(spirv.OpBranch, 0, rest)
				b.Label(rest)
			}
			b.Add(in)
		})
	}
}
