package loops

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A loop that accumulates in memory stores in every iteration, because what it reads might be that same
// memory. A test in front of the loop can show that it isn't. A copy of the loop then keeps the total in a register:
//
//	for (k = 0; k < n; k++)          if (a[0] to a[n-1] don't overlap *c) {
//	  *c += a[k];                      t = *c;
//	                                   for (k = 0; k < n; k++) t += a[k];
//	                                   *c = t;
//	                                 } else the original loop;
//
// Another work-item could tell the difference only by a data race, as the loop has no barrier and no atomic.

const maxAccumulating = 150 // instructions in a loop that is worth copying

// PromoteAccumulators does that to each innermost loop for whose loads and stores isWanted returns true.
func PromoteAccumulators(f *ir.Func, isWanted func(accesses []*ir.Value) bool) (changed bool) {
	for _, l := range find(f) {
		accesses := l.plainAccesses()
		storesInPlace := func(v *ir.Value) bool { return v.Op == ir.Store && l.isInvariant(v.Args[0]) }
		if l.isInner && slices.ContainsFunc(accesses, storesInPlace) && isWanted(accesses) {
			l.promote(accesses)
			changed = true
		}
	}
	return changed
}

// plainAccesses returns the loop's loads and stores. It returns none if the loop is long, or has any other effect.
func (l *loop) plainAccesses() (accesses []*ir.Value) {
	for v := range l.values {
		switch {
		case (v.Op == ir.Load || v.Op == ir.Store) && !v.Volatile && len(l.defines) <= maxAccumulating:
			accesses = append(accesses, v)
		case !v.Op.IsPure() && v.Op != ir.Divisible:
			return nil
		}
	}
	return accesses
}

func (l *loop) isInvariant(v *ir.Value) bool {
	return !l.defines[v] || v.Op == ir.PtrAdd && l.isInvariant(v.Args[0]) && l.isInvariant(v.Args[1])
}

// onlyExit returns the block that can leave the loop, and the number of the edge that does. It returns nil if there are several.
func (l *loop) onlyExit() (exiting *ir.Block, edge int) {
	for _, b := range l.blocks {
		for i, e := range b.Exit.Edges {
			switch {
			case l.contains(e.To):
			case exiting != nil || b.Exit.Kind != ir.Branch || !l.alwaysRuns(b):
				return nil, 0
			default:
				exiting, edge = b, i
			}
		}
	}
	return exiting, edge
}

// promote may leave a test that nothing uses, if it finds no accumulator that it can keep.
func (l *loop) promote(accesses []*ir.Value) {
	exiting, edge := l.onlyExit()
	if exiting == nil {
		return
	}
	test := l.preheader()
	f := &forecast{loop: l, Builder: ir.Builder{Func: l.f, Block: test}, known: map[*ir.Value]*evolution{}, holds: ir.Bits(ir.Bool, 1)}
	if !f.findLast(exiting.Exit.Args[0], edge == 1) {
		return
	}
	clear(f.known)        // extensions had no evolution until now
	var cells []*ir.Value // a store to each
	for _, b := range l.blocks {
		for _, v := range b.Values {
			isNew := !slices.ContainsFunc(cells, func(cell *ir.Value) bool { return isToCell(v, cell) })
			// The first iteration is sure to store there, so the memory can be read beforehand.
			if v.Op == ir.Store && l.isInvariant(v.Args[0]) && l.graph.Dominates(b, exiting) && isNew && f.isolate(v, accesses) {
				cells = append(cells, v)
			}
		}
	}
	if cells == nil {
		return
	}

	l.passOutInVariables()
	fast, copies := l.copy()
	start := &ir.Builder{Func: l.f, Block: l.f.NewBlock()}
	end := &ir.Builder{Func: l.f, Block: l.f.NewBlock()}
	for _, cell := range cells {
		p := f.of(cell.Args[0]).first
		register := l.f.NewSlot(cell.Accessed().Size(), 8) // until mem2reg
		start.Store(register, start.Emit(ir.Load, cell.Accessed(), p))
		end.Pos = cell.Pos
		end.Store(p, end.Emit(ir.Load, cell.Accessed(), register))
		for _, v := range accesses {
			if isToCell(v, cell) {
				copies[v].Args[0] = register
			}
		}
	}
	exit := &fast.blocks[slices.Index(l.blocks, exiting)].Exit.Edges[edge]
	end.Block.Exit = ir.JumpTo(exit.To, exit.Args...)
	*exit = ir.Edge{To: end.Block}
	start.Block.Exit = ir.JumpTo(fast.header(), slices.Clone(test.Params)...)
	test.Exit = ir.BranchTo(f.holds, start.Block, l.header())
	test.Exit.Edges[1].Args = slices.Clone(test.Params)
	test.Exit.Likely = true
}

func isToCell(v, cell *ir.Value) bool {
	return (v.Op == ir.Load || v.Op == ir.Store) && v.Args[0] == cell.Args[0] && v.Accessed() == cell.Accessed()
}

// isolate requires that no other access touches what a store does, and reports whether that can be tested.
func (f *forecast) isolate(cell *ir.Value, accesses []*ir.Value) bool {
	apart := ir.Bits(ir.Bool, 1)
	for _, v := range accesses {
		if isToCell(v, cell) || f.areDistinct(v.Args[0].Root(), cell.Args[0].Root()) {
			continue
		}
		misses := f.misses(v.Args[0], v.Accessed().Size(), f.of(cell.Args[0]).first, cell.Accessed().Size())
		if misses == nil {
			return false
		}
		apart = f.Do(ir.And, apart, misses)
	}
	f.require(apart)
	return true
}

// areDistinct reports whether one of two roots is a slot of the function's own, and the other is one of its parameters.
func (l *loop) areDistinct(a, b *ir.Value) bool {
	return a.Op == ir.SlotAddr && slices.Contains(l.f.Params(), b) || b.Op == ir.SlotAddr && slices.Contains(l.f.Params(), a)
}
