package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A block parameter is redundant if its value can be had without it. There are three cases:
// every edge passes the same value, it is always the extension of another parameter, or every
// edge computes it in the same way from the same operands. The first is the commonest:
//
//	b0:                            b0:
//	  jump b1(%x)                    jump b1
//	b1(%p:i32):          becomes   b1:
//	  store %q, %p                   store %q, %x
//	  branch %c, b1(%p), b2          branch %c, b1, b2
//
// A value that is available on every edge into a block dominates the block, so it may be used
// there. This pass only redirects the uses, and dead-code elimination removes the parameter.

// same reports whether two operands are one value, or equal constants.
func same(a, b *ir.Value) bool {
	return a == b || a.Op.IsConstant() && constantOf(a) == constantOf(b)
}

func simplifyParams(f *ir.Func) bool {
	edges := incoming(f)
	with := map[*ir.Value]*ir.Value{}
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
			arg := e.Args[i]
			want := &ir.Value{Op: x.Op, Type: x.Type, Args: e.Args[narrow : narrow+1]}
			if folded := ir.Fold(want); folded != nil {
				return !same(arg, folded)
			}
			return arg.Op != x.Op || arg.Args[0] != want.Args[0]
		}
		if narrow >= 0 && !slices.ContainsFunc(edges, differs) {
			v := &ir.Value{Op: x.Op, Type: x.Type, Args: []*ir.Value{b.Params[narrow]}, Pos: x.Pos}
			with[b.Params[i]] = v
			b.Values = slices.Insert(b.Values, 0, v)
		}
	}
}

// onlyValue returns the one value, besides itself, that parameter number i is ever passed; or nil.
func onlyValue(p *ir.Value, i int, edges []*ir.Edge, with map[*ir.Value]*ir.Value) (only *ir.Value) {
	for _, e := range edges {
		ir.Follow(with, &e.Args[i])
		switch {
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
	front := ir.Builder{Block: &ir.Block{}}
	args := make([]*ir.Value, len(edges))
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

// isCheapInteger reports whether v is an instruction that gives an integer or an address in a few cycles.
func isCheapInteger(v *ir.Value) bool {
	return v.Op.IsCheap() && !v.Op.IsConstant() && v.Op != ir.Param && !v.Op.IsCrossLane() && !v.Type.IsFloat()
}

// remake emits one computation that equals each of the values, if they are all
// computed in one cheap way from the same operands. Otherwise it returns nil.
func remake(b *ir.Builder, values []*ir.Value, depth int) *ir.Value {
	x := values[0]
	if !slices.ContainsFunc(values, func(y *ir.Value) bool { return !same(x, y) }) {
		return x
	}
	if depth == 0 || !isCheapInteger(x) ||
		slices.ContainsFunc(values, func(y *ir.Value) bool { return x.Op != y.Op || x.Type != y.Type || x.Imm != y.Imm }) {
		return nil
	}
	clone := *x
	operands := make([]*ir.Value, len(values))
	clone.Args = make([]*ir.Value, len(x.Args))
	for i := range clone.Args {
		for n, y := range values {
			operands[n] = y.Args[i]
			if x.Op.IsCommutative() && (same(x.Args[0], y.Args[1]) || same(x.Args[1], y.Args[0])) {
				operands[n] = y.Args[1-i]
			}
		}
		clone.Args[i] = remake(b, operands, depth-1)
		if clone.Args[i] == nil {
			return nil
		}
	}
	return b.Append(&clone)
}
