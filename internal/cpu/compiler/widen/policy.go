package widen

import (
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/flow"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// interleaving returns how many registers each value should span. A loop that
// carries a value from turn to turn waits on its own results, unless it has
// independent ones to work on meanwhile.
func interleaving(f *ir.Func, plan *flow.Plan, target Target) uint64 {
	const maxCopied = 600 // instructions, counting each copy; more only costs build time
	if len(f.Slots) > 0 {
		return 1
	}
	a := analyse(plan, target.Lanes)
	registers, strays := 0, false
	for _, b := range plan.Blocks {
		if l := plan.Loops[b]; l != nil && l.Header == b {
			registers, strays = max(registers, a.carried(l)), strays || plan.Strays(l)
		}
	}
	factor := uint64(4)
	if strays { // all lanes wait for the slowest, and a 64-bit value spans two registers already
		factor = 2
		for v := range f.Values {
			if plan.Loops[plan.Home(v)] != nil && v.Op.IsComparison() && v.Args[0].Type.Size() == 8 && a.shapes[v].varies {
				return 1
			}
		}
	}
	for factor > 1 && (registers == 0 || int(factor)*(registers+2) > target.Registers || int(factor)*f.Size() > maxCopied) {
		factor /= 2
	}
	return factor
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
	hasRows, scatters := false, false
	for v := range f.Values {
		fact, dimension := v.Queried()
		hasRows = hasRows || v.Op == ir.Query && dimension > 0 && (fact == ir.GlobalID || fact == ir.LocalID)
		scatters = scatters || (v.Op == ir.Load || v.Op == ir.Store) && a.shapes[v.Args[0]].varies
	}
	if hasRows && scatters {
		return a.lanes
	}
	for _, l := range a.plan.Loops {
		if l != nil && hasRows {
			return 4 * a.lanes
		}
	}
	return 1 << 20
}
