package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// All of a group's work-items must reach a barrier, or none. Compilers rely on that: PoCL drops the code
// by which one work-item could leave early, and the failure with it. So a work-item that fails with
// a barrier ahead of it leaves its message, and then goes on as if the check had passed:
//
//	if (!ok) { fail(); unreachable; } barrier();    becomes    if (!ok) fail(); barrier();
//
// The launch fails all the same, and one in which nothing fails gets no branch that it didn't have.

// waitsForOthers reports whether every work-item of a group or a sub-group must reach an instruction together.
func (p *program) waitsForOthers(in *spirv.Inst) bool {
	return in.Op == spirv.OpControlBarrier || in.Op >= spirv.OpGroupAsyncCopy && in.Op <= spirv.OpGroupSMax ||
		in.Op >= spirv.OpGroupNonUniformElect && in.Op <= spirv.OpGroupNonUniformQuadSwap ||
		in.Op >= spirv.OpSubgroupShuffleINTEL && in.Op <= spirv.OpSubgroupBlockWriteINTEL ||
		in.Op == spirv.OpFunctionCall && p.Name(in.ID(0)) == "_Z17sub_group_barrierj"
}

// waitingFunctions returns those that have such an instruction, and their callers.
func (p *program) waitingFunctions() map[spirv.ID]bool {
	var direct []spirv.ID
	for _, f := range p.Functions {
		if contains(f, p.waitsForOthers) {
			direct = append(direct, f.Def.Result)
		}
	}
	return p.withCallers(direct)
}

// isBarrier is waitsForOthers, or else a call of one of the waiting functions.
func (p *program) isBarrier(in *spirv.Inst, waits map[spirv.ID]bool) bool {
	return p.waitsForOthers(in) || in.Op == spirv.OpFunctionCall && waits[in.ID(0)]
}

// markCallsBeforeBarriers marks, by their results, the calls after which the function may still come to a barrier.
func (p *program) markCallsBeforeBarriers(f *spirv.Function, waits, marked map[spirv.ID]bool) {
	bound := p.blocksReaching(f, func(in *spirv.Inst) bool { return p.isBarrier(in, waits) })
	for _, block := range f.Blocks {
		ahead := slices.ContainsFunc(p.edges(block), func(target *uint32) bool { return bound[spirv.ID(*target)] })
		for _, in := range slices.Backward(block.Insts) {
			if ahead && in.Op == spirv.OpFunctionCall {
				marked[in.Result] = true
			}
			ahead = ahead || p.isBarrier(&in, waits)
		}
	}
}

// rejoinDeadEnds finds each branch with one way that leads to a barrier and another that leads only to
// OpUnreachable. It gives the branch its own copy of that dead end, which then joins the first way.
func (p *program) rejoinDeadEnds() {
	waits := p.waitingFunctions()
	for _, f := range p.Functions {
		if !waits[f.Def.Result] {
			continue
		}
		bound := p.blocksReaching(f, func(in *spirv.Inst) bool { return p.isBarrier(in, waits) })
		returns := p.blocksReaching(f, func(in *spirv.Inst) bool { return in.Op == spirv.OpReturn || in.Op == spirv.OpReturnValue })
		d := deadEnds{program: p, blocks: map[spirv.ID]spirv.Block{}, successors: p.successors(f)}
		for _, block := range f.Blocks {
			d.blocks[block.Label] = block
			d.order = append(d.order, block.Label)
		}
		var blocks []spirv.Block
		for _, block := range f.Blocks {
			blocks = append(blocks, block)
			targets := d.successors[block.Label]
			onward := slices.IndexFunc(targets, func(id spirv.ID) bool { return bound[id] })
			dead := slices.DeleteFunc(slices.Clone(targets), func(id spirv.ID) bool { return bound[id] || returns[id] })
			if onward >= 0 && len(dead) > 0 {
				blocks = append(blocks, d.rejoin(block, dead, targets[onward])...)
			}
		}
		f.Blocks = blocks
		p.dropUnreachableBlocks(f)
	}
}

// deadEnds is the graph of one function, as it was before any dead end was copied.
type deadEnds struct {
	*program
	order      []spirv.ID
	blocks     map[spirv.ID]spirv.Block
	successors map[spirv.ID][]spirv.ID
}

// rejoin returns the blocks to put after a branch: copies of the dead ends, and one that joins them to the onward block.
func (d deadEnds) rejoin(branch spirv.Block, dead []spirv.ID, onward spirv.ID) (added []spirv.Block) {
	region := closure(dead, d.successors)
	copies := map[spirv.ID]spirv.ID{}
	for _, label := range d.order {
		if !region[label] {
			continue
		}
		copies[label] = d.NewID()
		for _, in := range d.blocks[label].Insts {
			if in.Result != 0 {
				copies[in.Result] = d.NewID()
				d.Reserve(copies[in.Result], in.Type)
				d.CopyDecorations(copies[in.Result], in.Result)
			}
		}
	}
	join := d.NewID()
	for _, label := range d.order {
		if region[label] {
			added = append(added, d.copyBlock(d.blocks[label], copies, join))
		}
	}
	for _, target := range d.edges(branch) {
		if id := spirv.ID(*target); id == onward {
			*target = uint32(join)
		} else if region[id] {
			*target = uint32(copies[id])
		}
	}
	for _, in := range d.blocks[onward].Insts {
		for i := 1; in.Op == spirv.OpPhi && i < len(in.Args); i += 2 {
			if in.ID(i) == branch.Label {
				in.Args[i] = uint32(join)
			}
		}
	}
	return append(added, spirv.Block{Label: join, Insts: []spirv.Inst{{Op: spirv.OpBranch, Args: []uint32{uint32(onward)}}}})
}

// copyBlock returns a block with the ids that copies gives, which goes on to join in place of being unreachable.
func (d deadEnds) copyBlock(block spirv.Block, copies map[spirv.ID]spirv.ID, join spirv.ID) spirv.Block {
	out := spirv.Block{Label: copies[block.Label]}
	for _, in := range block.Insts {
		if in.Op == spirv.OpUnreachable {
			fail := spirv.Inst{Op: spirv.OpFunctionCall, Type: d.Void(), Result: d.NewID(), Args: []uint32{uint32(d.runtime["__zeoffload_unreachable"])}}
			out.Insts = append(out.Insts, fail, spirv.Inst{Op: spirv.OpBranch, Args: []uint32{uint32(join)}})
			continue
		}
		in.Result = copies[in.Result]
		in.Args = slices.Clone(in.Args)
		for operand := range d.Operands(&in) {
			if id := copies[spirv.ID(*operand)]; id != 0 {
				*operand = uint32(id)
			}
		}
		out.Insts = append(out.Insts, in)
	}
	return out
}
