// Package cover makes a module count how often each of its source lines runs. The counters are in an exported
// variable, which the host reads as it would any global, so the pass works on any device with 64-bit atomics.
//
//	before:  OpLine "a.cl" 7      after:  OpLine "a.cl" 7
//	         OpStore %p %x                OpAtomicIAdd &counters[3] 1
//	                                      OpStore %p %x
//
// A line gets a counter in each block that has code of it. One counter for a whole block would be cheaper, but
// would count the lines after a fault too. The additions are relaxed atomics on memory that nothing else uses, so
// they change no result, and they order no accesses that were a race before.
package cover

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Line is a line of a source file.
type Line struct {
	File   string
	Number int
}

// Map says what the counters of an instrumented module stand for.
type Map struct {
	Lines     []Line      // of each counter
	Functions []*Function // all that the module defines
}

// Function is a function's share of the counters, which are those from First up to End.
type Function struct {
	ID         spirv.ID
	First, End int
	Optimized  bool // its lines may have been moved, merged or removed
}

// CounterSize is the size of a counter in bytes. A 32-bit one could wrap around to zero.
const CounterSize = 8

// Instrument adds the counters, in a variable of the given name. It changes nothing if the module has no lines.
// Lines of system headers are not counted.
func Instrument(e *spirv.Editor, variable string) *Map {
	m := &Map{}
	sites := map[spirv.ID][]int{} // for each block, the indexes of the instructions that get a counter
	for _, f := range e.Functions {
		if len(f.Blocks) == 0 {
			continue
		}
		function := &Function{ID: f.Def.Result, First: len(m.Lines), Optimized: !f.IsNoInline()}
		for _, block := range f.Blocks {
			indexes, lines := firstOfEachLine(e, block)
			if len(lines) > 1 && isKernelStub(e, f, block) { // its other line is the closing brace, which the body counts
				indexes, lines = indexes[:1], lines[:1]
			}
			sites[block.Label] = indexes
			m.Lines = append(m.Lines, lines...)
		}
		function.End = len(m.Lines)
		m.Functions = append(m.Functions, function)
	}
	if len(m.Lines) == 0 {
		return m
	}
	c := newCounters(e, variable, len(m.Lines))
	for _, function := range m.Functions {
		if function.End > function.First {
			c.addTo(e.Function(function.ID), sites)
		}
	}
	return m
}

// firstOfEachLine returns the index of the first instruction of each line in a block, and those lines.
func firstOfEachLine(e *spirv.Editor, block spirv.Block) (indexes []int, lines []Line) {
	var current Line // an OpLine holds only to the end of its block
	seen := map[Line]bool{}
	for i, in := range block.Insts {
		switch in.Op {
		case spirv.OpLine:
			file, _ := e.Defined(in.ID(0)).Text(0)
			current = Line{file, int(in.Args[1])}
		case spirv.OpNoLine:
			current = Line{}
		case spirv.OpPhi, spirv.OpVariable, spirv.OpUntypedVariableKHR: // nothing may precede these
		case spirv.OpNop, spirv.OpUndef, spirv.OpLifetimeStart, spirv.OpLifetimeStop, spirv.OpUnreachable: // these are no code
		default:
			if current.Number > 0 && !seen[current] && !spirv.IsSystemHeader(current.File) && !isDebugInfo(e, &in) {
				seen[current] = true
				indexes = append(indexes, i)
				lines = append(lines, current)
			}
		}
		if in.Op == spirv.OpLoopMerge || in.Op == spirv.OpSelectionMerge || in.Op == spirv.OpLoopControlINTEL {
			break // nothing may come between these and their branch
		}
	}
	return indexes, lines
}

// isKernelStub reports whether a block is in an OpenCL kernel that only calls its own body, as clang emits it at -O0.
func isKernelStub(e *spirv.Editor, f *spirv.Function, block spirv.Block) bool {
	return slices.ContainsFunc(block.Insts, func(in spirv.Inst) bool {
		return in.Op == spirv.OpFunctionCall && e.Name(in.ID(0)) == "__clang_ocl_kern_imp_"+e.Name(f.Def.Result)
	})
}

// isDebugInfo reports whether an instruction only describes the code, as the Khronos translator's DebugScope does.
func isDebugInfo(e *spirv.Editor, in *spirv.Inst) bool {
	if in.Op != spirv.OpExtInst {
		return false
	}
	set, _ := e.Defined(in.ID(0)).Text(0)
	return set != "OpenCL.std"
}

// counters emits the additions, and numbers them in order.
type counters struct {
	*spirv.Editor
	variable spirv.ID
	next     uint64
}

func newCounters(e *spirv.Editor, name string, count int) *counters {
	e.Require(spirv.CapabilityInt64, spirv.CapabilityInt64Atomics)
	array := e.Array(e.Int(64), uint64(count))
	variable := e.AddVariable(name, spirv.Exported, array, e.Null(array))
	return &counters{Editor: e, variable: variable}
}

func (c *counters) addTo(f *spirv.Function, sites map[spirv.ID][]int) {
	var block spirv.ID
	index := 0
	c.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
		if b.Block() != block {
			block = b.Block()
			index = 0
		}
		if _, counted := slices.BinarySearch(sites[block], index); counted {
			c.increment(b)
		}
		b.Add(in)
		index++
	})
}

func (c *counters) increment(b *spirv.Builder) {
	const deviceScope, relaxed = 1, 0
	word := b.Int(64)
	pointer := b.Pointer(spirv.StorageClassCrossWorkgroup, word)
	address := b.Emit(spirv.OpInBoundsPtrAccessChain, pointer, c.variable, b.Constant(64, 0), b.Constant(64, c.next))
	b.Emit(spirv.OpAtomicIAdd, word, address, b.Constant(32, deviceScope), b.Constant(32, relaxed), b.Constant(64, 1))
	c.next++
}
