package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Simplifying the control-flow graph removes the branches and blocks that decide nothing. It
// folds a branch on a constant, skips empty blocks, and merges a block into its only predecessor.
// It also does if-conversion, which saves a vectorized kernel the masks for a short choice:
//
//	b0:                          b0:
//	  branch %c, b1, b2(%x)        %y:i32 = add %x, 1:i32
//	b1:                            %z:i32 = select %c, %y, %x
//	  %y:i32 = add %x, 1:i32       return %z
//	  jump b2(%y)
//	b2(%z:i32):
//	  return %z
//
// Both arms then always run, so they may hold only cheap instructions that can't fault.

func simplifyControlFlow(f *ir.Func) (changed bool) {
	for _, b := range f.Blocks {
		folded := foldExit(&b.Exit)
		skipped := skipEmptyBlocks(&b.Exit)
		changed = changed || folded || skipped
	}
	f.Order()
	entries := map[*ir.Block]int{} // the number of edges into each block
	for _, b := range f.Blocks {
		for _, e := range b.Exit.Edges {
			entries[e.To]++
		}
	}
	with := map[*ir.Value]*ir.Value{}
	merged := map[*ir.Block]bool{}
	for _, b := range f.Blocks {
		for !merged[b] {
			if b.Exit.Kind == ir.Branch && f.Lanes == 0 {
				converted := ifConvert(f, b, entries, merged)
				changed = changed || converted
			}
			if b.Exit.Kind != ir.Jump || entries[b.Exit.Edges[0].To] != 1 || b.Exit.Edges[0].To == b {
				break
			}
			e := b.Exit.Edges[0]
			for i, p := range e.To.Params {
				with[p] = e.Args[i]
			}
			b.Values = append(b.Values, e.To.Values...)
			b.Exit = e.To.Exit
			merged[e.To] = true
			changed = true
		}
	}
	f.Order()
	f.Replace(with)
	return changed
}

// skipEmptyBlocks sends each edge past a target that only jumps on.
func skipEmptyBlocks(exit *ir.Exit) (changed bool) {
	for i, e := range exit.Edges {
		isEmpty := len(e.To.Params) == 0 && len(e.To.Values) == 0
		if isEmpty && e.To.Exit.Kind == ir.Jump && e.To.Exit.Edges[0].To != e.To {
			next := e.To.Exit.Edges[0]
			exit.Edges[i] = ir.Edge{To: next.To, Args: slices.Clone(next.Args)}
			changed = true
		}
	}
	return changed
}

// foldExit turns an exit whose outcome is known into a jump.
func foldExit(e *ir.Exit) bool {
	var taken ir.Edge
	switch {
	case e.Kind != ir.Branch && e.Kind != ir.Switch:
		return false
	case e.Args[0].Op == ir.Const && e.Kind == ir.Branch:
		taken = e.Edges[1-e.Args[0].Imm]
	case e.Args[0].Op == ir.Const:
		taken = e.Edges[slices.Index(e.Cases, e.Args[0].Imm)+1]
	case !slices.ContainsFunc(e.Edges, func(other ir.Edge) bool {
		return other.To != e.Edges[0].To || !slices.EqualFunc(other.Args, e.Edges[0].Args, same)
	}):
		taken = e.Edges[0]
	default:
		return false
	}
	*e = ir.JumpTo(taken.To, taken.Args...)
	return true
}

// ifConvert computes both arms of a short choice, and selects between their results.
func ifConvert(f *ir.Func, head *ir.Block, entries map[*ir.Block]int, merged map[*ir.Block]bool) bool {
	const maxArm = 6
	costly := func(v *ir.Value) bool { return !v.Op.IsCheap() }
	var arms []*ir.Block
	ends := slices.Clone(head.Exit.Edges)
	for i, e := range ends {
		if arm := e.To; entries[arm] == 1 && len(arm.Params) == 0 && arm.Exit.Kind == ir.Jump &&
			len(arm.Values) <= maxArm && !slices.ContainsFunc(arm.Values, costly) {
			arms = append(arms, arm)
			ends[i] = arm.Exit.Edges[0]
		}
	}
	if ends[0].To != ends[1].To || len(ends[0].Args) > maxArm {
		return false
	}
	for _, arm := range arms {
		head.Values = append(head.Values, arm.Values...)
		merged[arm] = true
	}
	b := ir.Builder{Func: f, Block: head}
	args := make([]*ir.Value, len(ends[0].Args))
	for i := range args {
		args[i] = b.Do(ir.Select, head.Exit.Args[0], ends[0].Args[i], ends[1].Args[i])
	}
	head.Exit = ir.JumpTo(ends[0].To, args...)
	entries[ends[0].To]--
	return true
}
