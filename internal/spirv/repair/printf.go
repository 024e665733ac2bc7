package repair

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

const openCLSet = "OpenCL.std"

// calls summarises which kinds of call some code makes, other than direct calls within the module.
type calls struct {
	printf  bool
	pointer bool // a call through a function pointer
	imports bool // a call of a function that another module may define
}

func (c calls) or(other calls) calls {
	return calls{c.printf || other.printf, c.pointer || other.pointer, c.imports || other.imports}
}

// callsIn returns the summary for one function, and the functions of the module that it calls directly.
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
			case callee == nil: // LLVM may use OpFunctionCall on a pointer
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

// Printing says which of a module's kernels may call printf.
type Printing struct {
	Any bool // some function of the module calls printf
	// Direct lists the kernels that reach printf through direct calls alone. Indirect lists the other kernels that
	// may reach it, through a function pointer or in another module.
	Direct, Indirect []spirv.Symbol
}

// FindPrinting finds the kernels that may call printf. Set elsewhere if the module is linked to other modules
// that print.
func FindPrinting(m *spirv.Module, elsewhere bool) (p Printing) {
	own := map[spirv.ID]calls{}
	callees := map[spirv.ID][]spirv.ID{}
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

// DeclarePrintf adds a printf call that never runs to each of the kernels:
//
//	kernel() { ... }   =>   kernel() { if (*(volatile int *)&zero) printf("%d", zero); ... }
//
// Intel's drivers 25.48 to 26.14 give a kernel a printf buffer only if they see a direct call. Constructors and
// destructors are called through pointers, so they would have no buffer. The volatile load keeps the driver
// from removing the call, and nothing ever writes the variable, so the kernel's behaviour is unchanged.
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
	initial := e.Declare(spirv.OpConstantComposite, text, characters...)
	format := e.AddGlobal(spirv.OpVariable, e.Pointer(class, text), spirv.ID(class), initial)
	e.Decorate(format, spirv.DecorationConstant)
	integer, zero := e.Int(32), e.Constant(32, 0)
	flag := e.AddVariable("__zeoffload_never", spirv.Internal, integer, zero)

	// The call goes at the end of the entry block, as that block must start with the variables.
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
