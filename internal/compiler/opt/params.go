package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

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
		dropRepeats(b, edges[b], with)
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

// dropRepeats finds the parameters that are computed alike on each way to their
// block. LLVM leaves such an address where the arms of a test all end in a store.
func dropRepeats(b *ir.Block, edges []*ir.Edge, with map[*ir.Value]*ir.Value) {
	const depth = 6
	front, args := ir.Builder{Block: &ir.Block{}}, make([]*ir.Value, len(edges))
	for i, p := range b.Params {
		for n, e := range edges {
			args[n] = e.Args[i]
		}
		if before := front.Block.Values; with[p] == nil {
			if v := remake(&front, args, depth); v != nil {
				with[p] = v
			} else {
				front.Block.Values = before
			}
		}
	}
	b.Values = slices.Insert(b.Values, 0, front.Block.Values...)
}

// remake emits what the values all are, if they are integers or addresses that are
// computed in one cheap way from the same operands. Otherwise it returns nil.
func remake(b *ir.Builder, values []*ir.Value, depth int) *ir.Value {
	x := values[0]
	if !slices.ContainsFunc(values, func(y *ir.Value) bool { return !same(x, y) }) {
		return x
	}
	if depth == 0 || x.Op <= ir.Param || x.Op > ir.PtrAdd || x.Type.IsFloat() || x.Op.IsDivision() || x.Op == ir.Math ||
		slices.ContainsFunc(values, func(y *ir.Value) bool { return x.Op != y.Op || x.Type != y.Type || x.Imm != y.Imm }) {
		return nil
	}
	twin, operands := *x, make([]*ir.Value, len(values))
	twin.Args = make([]*ir.Value, len(x.Args))
	for i := range twin.Args {
		for n, y := range values {
			if operands[n] = y.Args[i]; x.Op.Commutes() && (same(x.Args[0], y.Args[1]) || same(x.Args[1], y.Args[0])) {
				operands[n] = y.Args[1-i]
			}
		}
		if twin.Args[i] = remake(b, operands, depth-1); twin.Args[i] == nil {
			return nil
		}
	}
	return b.Append(&twin)
}
