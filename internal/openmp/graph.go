package openmp

// This file has the control-flow graph of a function, and the clean-up after inlining.

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

func isLine(op spirv.Op) bool { return op == spirv.OpLine || op == spirv.OpNoLine }

func (x *expander) successors(block *spirv.Block) (labels []spirv.ID) {
	if len(block.Insts) == 0 {
		spirv.Refuse("a block has no terminator")
	}
	switch last := &block.Insts[len(block.Insts)-1]; last.Op {
	case spirv.OpBranch:
		return []spirv.ID{last.ID(0)}
	case spirv.OpBranchConditional:
		return []spirv.ID{last.ID(1), last.ID(2)}
	case spirv.OpSwitch:
		for operand := range x.Operands(last) {
			labels = append(labels, spirv.ID(*operand))
		}
		return labels[1:] // the first is the selector
	}
	return nil
}

// tidy removes what inlining leaves behind: unreachable blocks, chains of blocks, copies and unused values.
// It also puts the blocks in an order in which each comes after its dominators, as SPIR-V requires.
func (x *expander) tidy(f *spirv.Function) {
	x.orderBlocks(f)
	x.removeCopies(f)
	x.joinBlocks(f)
	x.removeUnused(f)
}

// orderBlocks sorts the blocks in reverse postorder, and drops those that can't be reached.
func (x *expander) orderBlocks(f *spirv.Function) {
	unvisited := map[spirv.ID]*spirv.Block{}
	for i := range f.Blocks {
		unvisited[f.Blocks[i].Label] = &f.Blocks[i]
	}
	var order []spirv.Block
	var visit func(label spirv.ID)
	visit = func(label spirv.ID) {
		block := unvisited[label]
		if block == nil {
			return
		}
		delete(unvisited, label)
		for _, next := range slices.Backward(x.successors(block)) {
			visit(next)
		}
		order = append(order, *block)
	}
	visit(f.Blocks[0].Label)
	slices.Reverse(order)
	f.Blocks = order
	for in := range f.All {
		if in.Op != spirv.OpPhi {
			continue
		}
		var live []uint32
		for pair := range slices.Chunk(in.Args, 2) {
			if len(pair) == 2 && unvisited[spirv.ID(pair[1])] == nil {
				live = append(live, pair...)
			}
		}
		in.Args = live
	}
}

// substitute replaces each use of a key by its value, which may be a key in turn.
func (x *expander) substitute(f *spirv.Function, with map[spirv.ID]spirv.ID) {
	for in := range f.All {
		for _, operand := range slices.Collect(x.Operands(in)) {
			for steps := 0; with[spirv.ID(*operand)] != 0 && steps < len(with); steps++ {
				*operand = uint32(with[spirv.ID(*operand)])
			}
		}
	}
}

// removeCopies bypasses each OpCopyObject, and each phi that has one predecessor.
func (x *expander) removeCopies(f *spirv.Function) {
	originals := map[spirv.ID]spirv.ID{}
	for in := range f.All {
		if in.Op == spirv.OpCopyObject || in.Op == spirv.OpPhi && len(in.Args) == 2 {
			originals[in.Result] = in.ID(0)
		}
	}
	x.substitute(f, originals)
	for i := range f.Blocks {
		f.Blocks[i].Insts = slices.DeleteFunc(slices.Clone(f.Blocks[i].Insts), func(in spirv.Inst) bool { return originals[in.Result] != 0 })
	}
}

// joinBlocks appends each block to its predecessor, if neither has any other edge between them.
func (x *expander) joinBlocks(f *spirv.Function) {
	edgesInto := map[spirv.ID]int{}
	for i := range f.Blocks {
		for _, next := range x.successors(&f.Blocks[i]) {
			edgesInto[next]++
		}
	}
	var joined []spirv.Block
	endsIn := map[spirv.ID]int{} // the joined block that ends with an unconditional branch to a label
	renamed := map[spirv.ID]spirv.ID{}
	for _, block := range f.Blocks {
		at, follows := endsIn[block.Label]
		if follows && edgesInto[block.Label] == 1 {
			into := &joined[at]
			into.Insts = append(into.Insts[:len(into.Insts)-1], block.Insts...)
			renamed[block.Label] = into.Label
		} else {
			at = len(joined)
			joined = append(joined, block)
		}
		if last := block.Insts[len(block.Insts)-1]; last.Op == spirv.OpBranch {
			endsIn[last.ID(0)] = at
		}
	}
	f.Blocks = joined
	x.substitute(f, renamed)
}

// removeUnused drops the casts, addresses and variables that nothing uses. A cast of a function's
// address would otherwise keep that function, and the need for function pointers, in the module.
func (x *expander) removeUnused(f *spirv.Function) {
	uses := map[spirv.ID]int{}
	for in := range f.All {
		for operand := range x.Operands(in) {
			uses[spirv.ID(*operand)]++
		}
	}
	isUnused := func(in *spirv.Inst) bool {
		return uses[in.Result] == 0 && (isCast(in.Op) || isAccessChain(in.Op) || in.Op == spirv.OpVariable)
	}
	// Going backwards meets each use before its definition.
	for _, block := range slices.Backward(f.Blocks) {
		for _, in := range slices.Backward(block.Insts) {
			if !isUnused(&in) {
				continue
			}
			for operand := range x.Operands(&in) {
				uses[spirv.ID(*operand)]--
			}
		}
	}
	x.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
		if !isUnused(&in) {
			b.Add(in)
		}
	})
}
