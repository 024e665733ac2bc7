// Package opt tidies the IR. It does what the later stages need in order to see
// how work-items relate, at whatever level the image was optimised, and leaves
// the rest to the C compiler.
package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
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

func same(a, b *ir.Value) bool {
	return a == b || a.Op.IsConstant() && constantOf(a) == constantOf(b)
}

// dropCopies replaces each parameter that can have only one value, or that follows from another.
func dropCopies(f *ir.Func) bool {
	edges, with := incoming(f), map[*ir.Value]*ir.Value{}
	for before := -1; before < len(with); {
		before = len(with)
		for _, b := range f.Blocks[1:] {
			for i, p := range b.Params {
				if with[p] == nil {
					if only := onlyValue(p, i, edges[b], with); only != nil {
						with[p] = only
					}
				}
			}
		}
	}
	for _, b := range f.Blocks[1:] {
		dropExtensions(b, edges[b], with)
	}
	f.Replace(with)
	return len(with) > 0
}

// dropExtensions finds the parameters that are always the extension of another.
// LLVM carries an unsigned counter round a loop in both widths.
func dropExtensions(b *ir.Block, edges []*ir.Edge, with map[*ir.Value]*ir.Value) {
	last := edges[len(edges)-1].Args
	for i, x := range last {
		if !x.Extends() || with[b.Params[i]] != nil {
			continue
		}
		narrow := slices.Index(last, x.Args[0])
		differs := func(e *ir.Edge) bool {
			arg, want := e.Args[i], &ir.Value{Op: x.Op, Type: x.Type, Args: e.Args[narrow : narrow+1]}
			if folded := ir.Fold(want); folded != nil {
				return !same(arg, folded)
			}
			return arg.Op != x.Op || arg.Args[0] != want.Args[0]
		}
		if narrow >= 0 && !slices.ContainsFunc(edges, differs) {
			v := &ir.Value{Op: x.Op, Type: x.Type, Args: []*ir.Value{b.Params[narrow]}, Pos: x.Pos}
			with[b.Params[i]], b.Values = v, slices.Insert(b.Values, 0, v)
		}
	}
}

func onlyValue(p *ir.Value, i int, edges []*ir.Edge, with map[*ir.Value]*ir.Value) (only *ir.Value) {
	for _, e := range edges {
		switch ir.Follow(with, &e.Args[i]); {
		case e.Args[i] == p:
		case only == nil:
			only = e.Args[i]
		case !same(only, e.Args[i]):
			return nil
		}
	}
	return only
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
