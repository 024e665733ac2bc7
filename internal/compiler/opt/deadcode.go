package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Dead-code elimination marks the instructions that have an effect, the operands of exits,
// and all that those depend on. It removes the other instructions, block parameters and slots.
// Because it marks what is live, a loop's counter that only feeds itself goes too.
//
//	%1:i32 = mul %0, %0
//	%2:i32 = load %p           becomes     store %p, %0
//	store %p, %0
//
// An unused load or division is removed even if it would have faulted. SPIR-V leaves the
// behaviour of both undefined, so no image can rely on the fault. Only a function that is to be checked keeps its loads.

func removeDeadCode(f *ir.Func) (changed bool) {
	edges := incoming(f)
	live, liveSlots := markLive(f, edges)
	size, slots := f.Size(), len(f.Slots)
	dead := func(v *ir.Value) bool { return !live[v] }
	for i, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, dead)
		if i == 0 || !slices.ContainsFunc(b.Params, dead) { // the function's own parameters stay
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
		changed = true
	}
	f.Slots = slices.DeleteFunc(f.Slots, func(s *ir.Slot) bool { return !liveSlots[s] })
	return changed || f.Size() < size || len(f.Slots) < slots
}

func markLive(f *ir.Func, edges map[*ir.Block][]*ir.Edge) (live map[*ir.Value]bool, slots map[*ir.Slot]bool) {
	arguments := map[*ir.Value][]*ir.Value{} // of each block parameter
	var work []*ir.Value
	for _, b := range f.Blocks {
		for _, e := range edges[b] {
			for i, p := range b.Params {
				arguments[p] = append(arguments[p], e.Args[i])
			}
		}
		for _, v := range b.Values {
			if !removable(v) || f.KeepsLoads && v.Op == ir.Load {
				work = append(work, v)
			}
		}
		work = append(work, b.Exit.Args...)
	}
	live = make(map[*ir.Value]bool, f.Size())
	slots = map[*ir.Slot]bool{}
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		switch {
		case v.Op == ir.SlotAddr:
			slots[v.Slot] = true
		case !v.Op.IsConstant() && !live[v]:
			live[v] = true
			work = append(work, v.Args...)
			work = append(work, arguments[v]...)
		}
	}
	return live, slots
}

// removable reports whether v may go if nothing uses it.
func removable(v *ir.Value) bool {
	op := v.Op
	if op == ir.Each {
		op = ir.Op(v.Imm)
	}
	onlyReads := op.ReadsMemory() && !op.WritesMemory() && !op.IsAtomic() && !v.Volatile
	return op.IsPure() || op.IsCollective() || op == ir.Result || onlyReads
}
