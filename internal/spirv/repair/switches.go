package repair

import (
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// joinCases makes sure that at most one edge goes from a switch to a block with phis:
//
//	switch x: 1 -> B, 2 -> B    =>   switch x: 1 -> J, 2 -> J
//	B: phi [v, switch block]         J: branch B
//	                                 B: phi [v, J]
//
// In SPIR-V a phi has one entry for each predecessor block, but Intel's compiler in driver 22.43 crashes unless
// it has one for each edge. J does nothing but branch, so the phi gets the same value as before.
func joinCases(e *spirv.Editor, f *spirv.Function) {
	phis := map[spirv.ID][]spirv.Inst{} // by block; they share their operands with the originals
	for _, block := range f.Blocks {
		for _, in := range block.Insts {
			if in.Op == spirv.OpPhi {
				phis[block.Label] = append(phis[block.Label], in)
			}
		}
	}
	var blocks []spirv.Block
	for _, block := range f.Blocks {
		blocks = append(blocks, block)
		if len(block.Insts) == 0 || block.Insts[len(block.Insts)-1].Op != spirv.OpSwitch {
			continue
		}
		branch := &block.Insts[len(block.Insts)-1]
		edges := edgesOf(e, branch)
		for _, target := range slices.Sorted(maps.Keys(edges)) {
			if len(edges[target]) < 2 || len(phis[target]) == 0 {
				continue
			}
			joint := e.NewID()
			e.Reserve(joint, 0)
			for _, operand := range edges[target] {
				branch.Args[operand] = uint32(joint)
			}
			for _, phi := range phis[target] {
				renameParent(phi, block.Label, joint)
			}
			jump := spirv.Inst{Op: spirv.OpBranch, Args: []uint32{uint32(target)}}
			blocks = append(blocks, spirv.Block{Label: joint, Insts: []spirv.Inst{jump}})
		}
	}
	f.Blocks = blocks
}

// edgesOf returns, for each target of a switch, the indexes of the operands that refer to it.
func edgesOf(e *spirv.Editor, branch *spirv.Inst) map[spirv.ID][]int {
	words := max(int(e.Layout(e.TypeOf(branch.ID(0))).Size+3)/4, 1)
	edges := map[spirv.ID][]int{}
	for i := 1; i < len(branch.Args); i += words + 1 {
		edges[branch.ID(i)] = append(edges[branch.ID(i)], i)
	}
	return edges
}

func renameParent(phi spirv.Inst, from, to spirv.ID) {
	for i := 1; i < len(phi.Args); i += 2 {
		if phi.ID(i) == from {
			phi.Args[i] = uint32(to)
		}
	}
}
