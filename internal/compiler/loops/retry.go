package loops

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// OpenCL 1.2 has no atomic addition of floats, so programs build one from a compare-and-swap:
//
//	do old = *p;                                     becomes     old = atomic_rmw[fadd] p, x
//	while (atomic_cas(p, old, old + x) != old);
//
// Such a loop waits on memory, which keeps a kernel from running in lockstep. The atomic addition is
// the same as the loop's last iteration, and the earlier ones had no effect.

// RecognizeAtomicAdds is the pass.
var RecognizeAtomicAdds = pass.Pass{Name: "atomic-adds", Does: "turns loops that retry a compare-and-swap into atomic additions", Run: func(f *ir.Func) (changed bool) {
	for _, l := range find(f) {
		if swap := l.retriedSwap(); swap != nil && l.makeAtomicAdd(swap) {
			changed = true
		}
	}
	return changed
}}

func withoutBitcasts(v *ir.Value) *ir.Value {
	for v.Op == ir.Bitcast {
		v = v.Args[0]
	}
	return v
}

// retriedSwap returns the compare-and-swap that a loop of one block repeats until it succeeds, or nil. What
// it expects must be what the loop has just read there, or else what the previous attempt found.
func (l *loop) retriedSwap() *ir.Value {
	b := l.header()
	at := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.AtomicCAS })
	if len(l.blocks) > 1 || at < 0 || b.Exit.Kind != ir.Branch {
		return nil
	}
	swap, test := b.Values[at], b.Exit.Args[0]
	old := withoutBitcasts(swap.Args[1])
	leavesIfEqual := test.Op == ir.Eq && l.back == &b.Exit.Edges[1] || test.Op == ir.Ne && l.back == &b.Exit.Edges[0]
	if !leavesIfEqual || l.defines[swap.Args[0]] || !l.defines[old] {
		return nil
	}
	compared := []*ir.Value{withoutBitcasts(test.Args[0]), withoutBitcasts(test.Args[1])}
	isRead := (old.Op == ir.Load || old.Op == ir.AtomicLoad) && old.Args[0] == swap.Args[0] && len(b.Params) == 0
	isFound := len(b.Params) == 1 && old == b.Params[0] && withoutBitcasts(l.back.Args[0]) == swap
	hasMore := slices.ContainsFunc(b.Values, func(v *ir.Value) bool { return v != swap && v != old && !v.Op.IsCheap() })
	if hasMore || !isRead && !isFound || !slices.Contains(compared, swap) || !slices.Contains(compared, old) {
		return nil
	}
	return swap
}

// makeAtomicAdd does so if the swap's new value is the old one plus or minus a float from outside the loop.
func (l *loop) makeAtomicAdd(swap *ir.Value) bool {
	old, sum := withoutBitcasts(swap.Args[1]), withoutBitcasts(swap.Args[2])
	var x *ir.Value
	switch {
	case (sum.Op == ir.FAdd || sum.Op == ir.FSub) && withoutBitcasts(sum.Args[0]) == old:
		x = sum.Args[1]
	case sum.Op == ir.FAdd && withoutBitcasts(sum.Args[1]) == old:
		x = sum.Args[0]
	}
	if x == nil || l.defines[x] {
		return false
	}
	block := l.header()
	rest := slices.DeleteFunc(block.Values, func(v *ir.Value) bool { return v == swap || v == old })
	block.Values = nil
	b := &ir.Builder{Func: l.f, Block: block, Pos: swap.Pos}
	if sum.Op == ir.FSub {
		x = b.Do(ir.FNeg, x)
	}
	found := b.Named(ir.AtomicRMW, "fadd", x.Type, swap.Args[0], x)
	with := map[*ir.Value]*ir.Value{old: b.Emit(ir.Bitcast, old.Type, found), swap: b.Emit(ir.Bitcast, swap.Type, found)}
	block.Values = append(block.Values, rest...)
	// The edges stay where they are, as other loops refer to them.
	block.Exit.Args[0] = ir.Bits(ir.Bool, 0)
	if l.back == &block.Exit.Edges[1] {
		block.Exit.Args[0] = ir.Bits(ir.Bool, 1)
	}
	l.f.Replace(with)
	return true
}
