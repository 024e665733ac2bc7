package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// straighten removes the branches and the blocks that decide nothing.
func straighten(f *ir.Func) (changed bool) {
	for _, b := range f.Blocks {
		changed = settle(&b.Exit) || changed
		for i := range b.Exit.Edges {
			e := &b.Exit.Edges[i]
			if to := e.To; len(to.Params)+len(to.Values) == 0 && to.Exit.Kind == ir.Jump && to.Exit.Edges[0].To != to {
				*e, changed = ir.Edge{To: to.Exit.Edges[0].To, Args: slices.Clone(to.Exit.Edges[0].Args)}, true
			}
		}
	}
	f.Order()
	entries := map[*ir.Block]int{}
	for _, b := range f.Blocks {
		for _, e := range b.Exit.Edges {
			entries[e.To]++
		}
	}
	with, gone := map[*ir.Value]*ir.Value{}, map[*ir.Block]bool{}
	for _, b := range f.Blocks {
		for !gone[b] {
			if b.Exit.Kind == ir.Branch && f.Lanes == 0 && flatten(f, b, entries, gone) {
				changed = true
			}
			if b.Exit.Kind != ir.Jump || entries[b.Exit.Edges[0].To] != 1 || b.Exit.Edges[0].To == b {
				break
			}
			e := b.Exit.Edges[0]
			for i, p := range e.To.Params {
				with[p] = e.Args[i]
			}
			b.Values, b.Exit, gone[e.To], changed = append(b.Values, e.To.Values...), e.To.Exit, true, true
		}
	}
	f.Order()
	f.Replace(with)
	return changed
}

// settle turns an exit whose outcome is known into a jump.
func settle(e *ir.Exit) bool {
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

// flatten computes both arms of a short choice, and selects.
func flatten(f *ir.Func, head *ir.Block, entries map[*ir.Block]int, gone map[*ir.Block]bool) bool {
	const maxArm = 6
	costly := func(v *ir.Value) bool {
		return !v.Op.IsPure() || v.Op.IsDivision() || v.Op == ir.Math || v.Op == ir.FDiv || v.Op == ir.SpaceOf
	}
	var arms []*ir.Block
	ends := slices.Clone(head.Exit.Edges)
	for i, e := range ends {
		if arm := e.To; entries[arm] == 1 && len(arm.Params) == 0 && arm.Exit.Kind == ir.Jump &&
			len(arm.Values) <= maxArm && !slices.ContainsFunc(arm.Values, costly) {
			arms, ends[i] = append(arms, arm), arm.Exit.Edges[0]
		}
	}
	if ends[0].To != ends[1].To || len(ends[0].Args) > maxArm {
		return false
	}
	for _, arm := range arms {
		head.Values, gone[arm] = append(head.Values, arm.Values...), true
	}
	b, args := ir.Builder{Func: f, Block: head}, make([]*ir.Value, len(ends[0].Args))
	for i := range args {
		args[i] = b.Do(ir.Select, head.Exit.Args[0], ends[0].Args[i], ends[1].Args[i])
	}
	head.Exit = ir.JumpTo(ends[0].To, args...)
	entries[ends[0].To]--
	return true
}
