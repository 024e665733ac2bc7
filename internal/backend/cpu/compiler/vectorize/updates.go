package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// x86 has no gather or scatter of bytes and halves. So where each lane updates one at an index of its own, as in a histogram,
// it is quicker to do the whole update a lane at a time. It becomes the unshared kind of atomic operation, which is just that:
//
//	%x:i8 = load %p
//	%y:i8 = add %x, 1:i8       becomes      %x:i8 = atomic_rmw[add unshared] %p, 1:i8
//	store %p, %y

var updateNames = map[ir.Op]string{ir.Add: "add", ir.And: "and", ir.Or: "or", ir.Xor: "xor"}

// fuseUpdates makes those changes, and reports whether there were any.
func (a *analysis) fuseUpdates(f *ir.Func) (changed bool) {
	uses := f.Uses()
	for _, b := range f.Blocks {
		var load *ir.Value // the last access, if that is a load
		fused := map[*ir.Value]bool{}
		for _, v := range b.Values {
			if operand := a.updateBy(v, load, uses); operand != nil {
				fused[load], fused[v.Args[1]] = true, true
				*v = ir.Value{Op: ir.AtomicRMW, Type: load.Type, Name: updateNames[v.Args[1].Op], Args: []*ir.Value{v.Args[0], operand}, Unshared: true, Pos: v.Pos}
				changed = true
			}
			switch {
			case v.Op == ir.Load:
				load = v
			case !v.Op.IsPure():
				load = nil
			}
		}
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return fused[v] })
	}
	return changed
}

// updateBy returns the operand that a store combines with what a load has read from the same place, if nothing else needs the old or the new value.
func (a *analysis) updateBy(store, load *ir.Value, uses map[*ir.Value]int) *ir.Value {
	if store.Op != ir.Store || load == nil || load.Args[0] != store.Args[0] || load.Volatile || store.Volatile || load.Type.Size() >= 4 {
		return nil
	}
	result := store.Args[1]
	at := slices.Index(result.Args, load)
	if _, isRegular := a.guessedStride(load.Args[0]); isRegular || !a.Shape(load.Args[0]).Varying {
		return nil
	}
	if at < 0 || updateNames[result.Op] == "" || uses[load] != 1 || uses[result] != 1 {
		return nil
	}
	return result.Args[1-at]
}
