package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// clang compiles v.x = 1 as a load of the whole vector and a store of the whole vector. Two work-items that set
// different components of one vector then race, though the source doesn't, and one's value can be lost. This pass
// removes each store that only writes back what was loaded from the same place:
//
//	%x:f32 = load %p
//	%y:f32 = load %q                 becomes     store %p, 1:f32
//	store %p, 1:f32
//	store %q, %y                     ; %q is %p + 4
//
// Nothing between the two may write there, so the memory has that value already, unless another work-item has changed it.

func removeWriteBacks(f *ir.Func) (changed bool) {
	if f.Lanes > 0 || f.KeepsLoads { // checks report the race that is in the image, as another device would have it
		return false
	}
	for _, b := range f.Blocks {
		var current []*ir.Value // the loads whose memory still has their value
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool {
			switch {
			case v.Op == ir.Load && !v.Volatile:
				const most = 64
				current = append(current[max(len(current)-most, 0):], v)
			case v.Op == ir.Store && !v.Volatile && slices.Contains(current, v.Args[1]) && distance(v, v.Args[1]) == 0:
				changed = true
				return true
			case v.Op == ir.Store:
				current = slices.DeleteFunc(current, func(load *ir.Value) bool { return mayOverlap(v, load) })
			case v.Op.WritesMemory():
				current = nil
			}
			return false
		})
	}
	return changed
}

// unknown is the distance between two accesses whose addresses differ by more than a constant.
const unknown = 1 << 62

// distance returns how many bytes past a's address b's is.
func distance(a, b *ir.Value) int64 {
	baseA, offsetA := a.Address()
	baseB, offsetB := b.Address()
	switch {
	case baseA == baseB:
		return offsetB - offsetA
	case baseA.Op.IsConstant() && baseA.Op == baseB.Op && baseA.Global == baseB.Global && baseA.Slot == baseB.Slot && baseA.Func == baseB.Func:
		return int64(baseB.Imm-baseA.Imm) + offsetB - offsetA
	}
	return unknown
}

func mayOverlap(a, b *ir.Value) bool {
	d := distance(a, b)
	return d == unknown || -int64(b.Accessed().Size()) < d && d < int64(a.Accessed().Size())
}
