package widen

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// writesApart reports whether the kernel's loops do little but fill memory that is
// far apart for neighbouring lanes. One work-item at a time has strips for that.
func (a *analysis) writesApart() bool {
	const scatterCost = 12 // in other instructions
	saved, filling := 0, map[*ir.Loop]bool{}
	for v := range a.streams {
		if v.Op == ir.Store && a.apart(v) {
			filling[a.plan.Loops[a.plan.Home(v)]] = true
		}
	}
	for _, b := range a.plan.Blocks {
		for _, v := range b.Values {
			switch _, streams := a.streams[v]; {
			case a.plan.Loops[b] == nil || !a.shapes[v].varies:
			case filling[a.plan.Loops[b]] && streams && a.apart(v):
				saved -= scatterCost
			case v.Op == ir.Math && !slices.Contains(vectorMaths, v.Name), v.Op == ir.FDiv, v.Op.IsDivision():
				saved += scatterCost
			case v.Op != ir.PtrAdd && !v.Extends():
				saved++
			}
		}
	}
	return saved < 0
}

// interleaving returns how many registers each value should span. A loop that
// carries a value from turn to turn waits on its own results, unless it has
// independent ones to work on meanwhile. So does a long formula, as the processor
// doesn't look as far ahead as the next strand.
func (a *analysis) interleaving(f *ir.Func, target Target) uint64 {
	const maxCopied = 600 // instructions, counting each copy; more only costs build time
	const longFormula = 12
	if len(f.Slots) > 0 || slices.ContainsFunc(slices.Collect(f.Values), a.hasWindow) {
		return 1
	}
	plan, registers, strays := a.plan, 0, false
	for _, b := range plan.Blocks {
		if l := plan.Loops[b]; l != nil && l.Header == b {
			registers, strays = max(registers, a.carried(l)), strays || plan.Strays(l)
		}
	}
	factor := uint64(4)
	switch {
	case registers == 0 && a.longestFormula(f) < longFormula:
		return 1
	case registers == 0:
		factor = 2
	case strays: // all lanes wait for the slowest, and 64-bit integers keep the processor busy already
		factor = 2
		for v := range f.Values {
			if plan.Loops[plan.Home(v)] != nil && v.Op.IsComparison() && v.Args[0].Type == ir.I64 && a.shapes[v].varies {
				return 1
			}
		}
	}
	for factor > 1 && (int(factor)*(registers+2) > target.Registers || int(factor)*f.Size() > maxCopied) {
		factor /= 2
	}
	return factor
}

// longestFormula counts the most operations on vectors of floats that each wait for the one before.
func (a *analysis) longestFormula(f *ir.Func) (longest int) {
	length := map[*ir.Value]int{}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for _, arg := range v.Args {
				length[v] = max(length[v], length[arg])
			}
			if v.Op >= ir.FAdd && v.Op <= ir.Math && a.shapes[v].varies {
				length[v]++
			}
			longest = max(longest, length[v])
		}
		for _, e := range b.Exit.Edges {
			for i, p := range e.To.Params {
				length[p] = max(length[p], length[e.Args[i]])
			}
		}
	}
	return longest
}

// carried returns how many registers l's vectors take from turn to turn, or
// zero if it computes none from its last turn's.
func (a *analysis) carried(l *ir.Loop) (registers int) {
	counted := map[*ir.Value]bool{}
	count := func(v *ir.Value) {
		if !counted[v] && a.shapes[v].varies && v.Type != ir.Bool {
			counted[v], registers = true, registers+int(v.Type.Size()+3)/4
		}
	}
	for _, p := range l.Header.Params {
		count(p)
	}
	if registers == 0 {
		return 0
	}
	for _, b := range a.plan.Blocks {
		if l.Holds(a.plan.Loops[b]) {
			b.Operands(func(v **ir.Value) {
				if !l.Holds(a.plan.Loops[a.plan.Home(*v)]) {
					count(*v)
				}
			})
		}
	}
	return registers
}

// rowLength bounds the fusing of groups. Long rows stream best, but a kernel with
// loops or scattered accesses may reuse what the group's other rows have just touched.
func (a *analysis) rowLength(f *ir.Func) uint64 {
	scatters := false
	for v := range f.Values {
		scatters = scatters || (v.Op == ir.Load || v.Op == ir.Store) && a.shapes[v.Args[0]].varies
	}
	if a.hasRows && scatters {
		return a.lanes
	}
	for _, l := range a.plan.Loops {
		if l != nil && a.hasRows {
			return 4 * a.lanes
		}
	}
	return 1 << 20
}
