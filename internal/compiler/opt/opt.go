// Package opt tidies the IR. It does what the later stages need in order to see
// how work-items relate, at whatever level the image was optimised, and leaves
// the rest to the C compiler.
package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Func puts private variables in registers and simplifies what remains.
func Func(f *ir.Func) {
	const maxRounds = 8 // a round can promote what was only reached through the last one's variables
	Simplify(f)
	for round := 0; round < maxRounds && promote(f); round++ {
		Simplify(f)
	}
}

// Simplify folds, shares and drops instructions, and straightens control flow.
func Simplify(f *ir.Func) {
	const maxRounds = 16
	for round, changed := 0, true; changed && round < maxRounds; round++ {
		f.Order()
		changed = dropCopies(f)
		changed = number(f) || changed
		dropDead(f)
		changed = straighten(f) || changed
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

// harmless reports whether v may go if nothing uses it.
func harmless(v *ir.Value) bool {
	op := v.Op
	if op == ir.Each {
		op = ir.Op(v.Imm)
	}
	return op.IsPure() || op == ir.Result || op == ir.Gather || op == ir.Load && !v.Volatile
}

// dropDead removes the instructions, parameters and slots that affect nothing.
func dropDead(f *ir.Func) {
	edges, sources := incoming(f), map[*ir.Value][]*ir.Value{}
	live, slots := make(map[*ir.Value]bool, f.Size()), map[*ir.Slot]bool{}
	var work []*ir.Value
	for _, b := range f.Blocks {
		for _, e := range edges[b] {
			for i, p := range b.Params {
				sources[p] = append(sources[p], e.Args[i])
			}
		}
		for _, v := range b.Values {
			if !harmless(v) {
				work = append(work, v)
			}
		}
		work = append(work, b.Exit.Args...)
	}
	for len(work) > 0 {
		v := work[len(work)-1]
		switch work = work[:len(work)-1]; {
		case v.Op == ir.SlotAddr:
			slots[v.Slot] = true
		case !v.Op.IsConstant() && !live[v]:
			live[v], work = true, append(append(work, v.Args...), sources[v]...)
		}
	}
	dead := func(v *ir.Value) bool { return !live[v] }
	for i, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, dead)
		if i == 0 || !slices.ContainsFunc(b.Params, dead) {
			continue
		}
		for _, e := range edges[b] {
			var kept []*ir.Value
			for n, arg := range e.Args {
				if live[b.Params[n]] {
					kept = append(kept, arg)
				}
			}
			e.Args = kept
		}
		b.Params = slices.DeleteFunc(slices.Clone(b.Params), dead)
	}
	f.Slots = slices.DeleteFunc(f.Slots, func(s *ir.Slot) bool { return !slots[s] })
}
