package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file has the rules of thumb for the width of a batch and the length of a row. Nothing in it is needed for a right result.

// writesApart reports whether the kernel's loops do little but fill memory that is far apart
// for neighbouring lanes. Scalar code, once it is strip-mined, does that faster than scatters.
func (a *analysis) writesApart() bool {
	const scatterCost = 12 // in other instructions
	saved, filling := 0, map[*ir.Loop]bool{}
	for v := range a.streams {
		l := a.plan.Loops[a.plan.DefiningBlock(v)]
		isRecurrence := slices.ContainsFunc(l.Header.Params, func(p *ir.Value) bool { return p.Type.IsFloat() }) // which stays scalar
		if v.Op == ir.Store && a.apart(v) && !isRecurrence {
			filling[l] = true
		}
	}
	for _, b := range a.plan.Blocks {
		for _, v := range b.Values {
			switch _, streams := a.streams[v]; {
			case a.plan.Loops[b] == nil || !a.Shape(v).Varying:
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

// interleaving returns the interleave factor: how many registers each value should span.
// A loop-carried dependency stalls the processor, unless it has independent ones to work on
// meanwhile. So does a long chain of arithmetic, as the processor can't see as far as the next batch.
func (a *analysis) interleaving(f *ir.Func, target Target, callsMaths bool) uint64 {
	const maxCopied = 600 // instructions, counting each copy; more only costs build time
	const longFormula = 12
	if len(f.Slots) > 0 || f.HasAny(a.hasWindow) || f.HasAny(a.walksRow) {
		return 1
	}
	if callsMaths { // each is a long formula, of which there is only one copy
		return 2
	}
	plan, registers, divergentExit := a.plan, 0, false
	for _, b := range plan.Blocks {
		if l := plan.Loops[b]; l != nil && l.Header == b {
			registers = max(registers, a.carried(l))
			divergentExit = divergentExit || plan.HasDivergentExit(l)
		}
	}
	factor := uint64(4)
	switch {
	case registers == 0 && a.longestFormula(f) < longFormula:
		return 1
	case registers == 0:
		factor = 2
	case divergentExit: // all lanes wait for the slowest, and 64-bit integers keep the processor busy already
		factor = 2
		for v := range f.Values {
			if plan.Loops[plan.DefiningBlock(v)] != nil && v.Op.IsComparison() && v.Args[0].Type == ir.I64 && a.Shape(v).Varying {
				return 1
			}
		}
	}
	for factor > 1 && (int(factor)*(registers+2) > target.Registers || int(factor)*f.Size() > maxCopied) {
		factor /= 2
	}
	return factor
}

// walksRow reports whether v is an access with which each lane steps through a row of its own in a buffer. Rows
// often fall in the same sets of the cache, so those of too many lanes would evict each other.
func (a *analysis) walksRow(v *ir.Value) bool {
	l := a.plan.Loops[a.plan.DefiningBlock(v)]
	if v.Op != ir.Load && v.Op != ir.Store || l == nil || !a.apart(v) || a.spaces.of(v.Args[0]) != global {
		return false
	}
	step, ok := a.stepOf(v.Args[0], l)
	return ok && step != 0 && max(step, -step) <= cacheLine
}

// longestFormula returns the length of the longest chain of dependent operations on vectors of floats.
func (a *analysis) longestFormula(f *ir.Func) (longest int) {
	length := map[*ir.Value]int{}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for _, arg := range v.Args {
				length[v] = max(length[v], length[arg])
			}
			if v.Op.IsFloatArithmetic() && a.Shape(v).Varying {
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

// carried returns how many registers l's vectors keep from one iteration to
// the next, or zero if no vector has a loop-carried dependency.
func (a *analysis) carried(l *ir.Loop) (registers int) {
	counted := map[*ir.Value]bool{}
	count := func(v *ir.Value) {
		if !counted[v] && a.Shape(v).Varying && v.Type != ir.Bool {
			counted[v] = true
			registers += int(v.Type.Size()+3) / 4
		}
	}
	for _, p := range l.Header.Params {
		count(p)
	}
	if registers == 0 {
		return 0
	}
	for _, b := range a.plan.Blocks {
		if l.Contains(a.plan.Loops[b]) {
			b.Operands(func(v **ir.Value) {
				if !l.Contains(a.plan.Loops[a.plan.DefiningBlock(*v)]) {
					count(*v)
				}
			})
		}
	}
	return registers
}

// rowLength bounds the fusing of groups. Long rows stream best, but a kernel with
// loops or gathers may reuse what the group's other rows have just touched.
func (a *analysis) rowLength(f *ir.Func) uint64 {
	scatters := false
	for v := range f.Values {
		scatters = scatters || (v.Op == ir.Load || v.Op == ir.Store) && a.Shape(v.Args[0]).Varying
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
