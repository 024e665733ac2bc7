package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file walks the control-flow graph of a function.

// closure returns the nodes that can be reached from some, and those themselves.
func closure(start []spirv.ID, next map[spirv.ID][]spirv.ID) map[spirv.ID]bool {
	found := map[spirv.ID]bool{}
	for work := slices.Clone(start); len(work) > 0; work = work[1:] {
		if id := work[0]; !found[id] {
			found[id] = true
			work = append(work, next[id]...)
		}
	}
	return found
}

// successors lists the blocks that each block branches to.
func (p *program) successors(f *spirv.Function) map[spirv.ID][]spirv.ID {
	successors := map[spirv.ID][]spirv.ID{}
	for _, block := range f.Blocks {
		for _, target := range p.edges(block) {
			successors[block.Label] = append(successors[block.Label], spirv.ID(*target))
		}
	}
	return successors
}

// edges returns the operands of a block's last instruction that are labels.
func (p *program) edges(block spirv.Block) (targets []*uint32) {
	for operand := range p.Operands(&block.Insts[len(block.Insts)-1]) {
		if p.Defined(spirv.ID(*operand)).Op == spirv.OpLabel {
			targets = append(targets, operand)
		}
	}
	return targets
}

// blocksReaching returns the blocks that have an instruction that matches, or that lead to one.
func (p *program) blocksReaching(f *spirv.Function, match func(*spirv.Inst) bool) map[spirv.ID]bool {
	predecessors := map[spirv.ID][]spirv.ID{}
	var matching []spirv.ID
	for _, block := range f.Blocks {
		for _, target := range p.edges(block) {
			predecessors[spirv.ID(*target)] = append(predecessors[spirv.ID(*target)], block.Label)
		}
		if slices.ContainsFunc(block.Insts, func(in spirv.Inst) bool { return match(&in) }) {
			matching = append(matching, block.Label)
		}
	}
	return closure(matching, predecessors)
}

// dropUnreachableBlocks also drops the entries of phis for the blocks that no longer branch to them.
func (p *program) dropUnreachableBlocks(f *spirv.Function) {
	p.Rewrite(f, (*spirv.Builder).Add) // which enters the new blocks in the index
	successors := p.successors(f)
	reached := closure([]spirv.ID{f.Blocks[0].Label}, successors)
	f.Blocks = slices.DeleteFunc(f.Blocks, func(block spirv.Block) bool { return !reached[block.Label] })
	for _, block := range f.Blocks {
		for i := range block.Insts {
			phi := &block.Insts[i]
			if phi.Op != spirv.OpPhi {
				continue
			}
			var args []uint32
			for pair := range slices.Chunk(phi.Args, 2) {
				if parent := spirv.ID(pair[1]); reached[parent] && slices.Contains(successors[parent], block.Label) {
					args = append(args, pair...)
				}
			}
			phi.Args = args
		}
	}
}
