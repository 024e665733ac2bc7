package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A runtime's reader of SPIR-V trusts its input. It ends the process on an id that is not defined,
// or on an instruction that it doesn't know. The checks here refuse such a module first.

// checkDefinitions refuses a unit in which an id is used but not defined, or a constant contains itself.
func checkDefinitions(e *spirv.Editor) {
	global := map[spirv.ID]bool{}
	for _, in := range e.Globals {
		global[in.Result] = true
	}
	isVisible := func(id spirv.ID) bool {
		return global[id] || e.Function(id) != nil || e.Defined(id).Op == spirv.OpExtInstImport
	}
	check := func(in *spirv.Inst, local map[spirv.ID]bool) {
		if in.Type != 0 {
			e.Layout(in.Type)
		}
		for operand := range e.Operands(in) {
			if id := spirv.ID(*operand); !local[id] && !isVisible(id) {
				spirv.Refuse("%v at byte %d uses %%%d, which is defined in another function", in.Op, in.Offset, id)
			}
		}
	}
	for _, in := range e.Globals {
		check(in, nil)
	}
	for _, f := range e.Functions {
		local := map[spirv.ID]bool{}
		for in := range f.All {
			local[in.Result] = true
		}
		for _, block := range f.Blocks {
			local[block.Label] = true
			checkEnd(f, block)
		}
		for in := range f.All {
			check(in, local)
		}
	}
	checkNesting(e)
}

func endsBlock(op spirv.Op) bool {
	return slices.Contains([]spirv.Op{spirv.OpBranch, spirv.OpBranchConditional, spirv.OpSwitch, spirv.OpReturn, spirv.OpReturnValue, spirv.OpUnreachable}, op)
}

func checkEnd(f *spirv.Function, block spirv.Block) {
	end := slices.IndexFunc(block.Insts, func(in spirv.Inst) bool { return endsBlock(in.Op) })
	if end < 0 || end != len(block.Insts)-1 {
		spirv.Refuse("a block of the function at byte %d doesn't end with one branch or return", f.Def.Offset)
	}
}

// checkNesting bounds the depth of constants, so that the passes can walk them by recursion.
func checkNesting(e *spirv.Editor) {
	const deepest = 256
	heights := map[spirv.ID]int{}
	var height func(in *spirv.Inst, depth int) int
	height = func(in *spirv.Inst, depth int) int {
		isCompound := in.Op == spirv.OpConstantComposite || in.Op == spirv.OpSpecConstantComposite || in.Op == spirv.OpSpecConstantOp
		if !isCompound {
			return 0
		}
		if depth+heights[in.Result] > deepest {
			spirv.Refuse("the constant at byte %d contains itself, or nests deeper than %d", in.Offset, deepest)
		}
		if heights[in.Result] == 0 {
			highest := 0
			for operand := range e.Operands(in) {
				highest = max(highest, height(e.Defined(spirv.ID(*operand)), depth+1))
			}
			heights[in.Result] = highest + 1
		}
		return heights[in.Result]
	}
	for _, in := range e.Globals {
		height(in, 0)
	}
}

// checkInstructionSets refuses the extended instruction sets other than OpenCL's.
func checkInstructionSets(e *spirv.Editor) {
	for in := range e.All {
		if in.Op != spirv.OpExtInst {
			continue
		}
		if set, _ := e.Defined(in.ID(0)).Text(0); set != openCLSet {
			spirv.Refuse("it uses the instruction set %q, which an OpenCL device lacks", set)
		}
	}
}
