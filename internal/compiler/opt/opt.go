// Package opt has the optimisations that no target is particular to.
//
// They are not there to make code fast, which the back end's own compiler does. They put a
// function in a canonical form, so that the analyses can see how values depend on the
// work-item's id and on loop counters, even in an image that was compiled with -O0:
//
//	store &s0, %0
//	%1:i64 = load &s0          becomes     %1:i64 = mul %0, 4:i64
//	%2:i64 = shl %1, 2:i64
//
// The table below lists the passes. Each one's file opens with an example.
package opt

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// The passes that Func and Simplify run.
var (
	blockParams    = pass.Pass{Name: "block-params", Does: "removes redundant block parameters", Run: simplifyParams}
	valueNumbering = pass.Pass{Name: "value-numbering", Does: "folds, canonicalizes and shares pure instructions", Run: numberValues}
	deadCode       = pass.Pass{Name: "dead-code", Does: "removes what has no effect", Run: removeDeadCode}
	simplifyCFG    = pass.Pass{Name: "simplify-cfg", Does: "folds branches, merges blocks and turns short choices into selects", Run: simplifyControlFlow}
	writeBacks     = pass.Pass{Name: "write-backs", Does: "removes stores of what was just loaded from the same place", Run: removeWriteBacks}
	narrowing      = pass.Pass{Name: "narrow", Does: "computes in 32 bits what is only ever truncated to that", Run: narrow}
	mem2reg        = pass.Pass{Name: "mem2reg", Does: "turns private variables into SSA values", Run: promoteSlots}
)

// The passes that a back end runs where it needs them.
var (
	PostponeFaults    = pass.Pass{Name: "postpone-faults", Does: "has a division by zero fail only where its result is used", Run: postponeFaults}
	ExpandSmallCopies = pass.Pass{Name: "expand-small-copies", Does: "turns short copies and fills into loads and stores", Run: expandSmallCopies}
)

// Func turns private variables into SSA values, and simplifies what remains.
func Func(r *pass.Runner, f *ir.Func) {
	// One round can free a variable whose address was kept in another, so there are several.
	const maxRounds = 8
	Simplify(r, f)
	for range maxRounds {
		if !r.Run(mem2reg, f) {
			break
		}
		Simplify(r, f)
	}
	if r.Run(writeBacks, f) {
		Simplify(r, f)
	}
	if r.Run(narrowing, f) {
		Simplify(r, f)
	}
}

// Simplify runs the clean-up passes until they find nothing more. It leaves the blocks in reverse postorder.
func Simplify(r *pass.Runner, f *ir.Func) {
	const maxRounds = 16
	for range maxRounds {
		f.Order()
		droppedParams := r.Run(blockParams, f)
		replacedValues := r.Run(valueNumbering, f)
		r.Run(deadCode, f) // what it removes is not worth another round
		changedBlocks := r.Run(simplifyCFG, f)
		if !droppedParams && !replacedValues && !changedBlocks {
			break
		}
	}
	f.Order()
}

// incoming lists the edges into each block.
func incoming(f *ir.Func) map[*ir.Block][]*ir.Edge {
	edges := make(map[*ir.Block][]*ir.Edge, len(f.Blocks))
	for _, b := range f.Blocks {
		for i := range b.Exit.Edges {
			e := &b.Exit.Edges[i]
			edges[e.To] = append(edges[e.To], e)
		}
	}
	return edges
}
