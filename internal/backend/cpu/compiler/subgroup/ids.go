package subgroup

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// DeriveIDs replaces the queries of the linear id and of the sub-group's ids with arithmetic on the local id.
var DeriveIDs = pass.Pass{Name: "derive-ids", Does: "computes the linear id and the sub-group's ids from the local id", Run: deriveIDs}

func deriveIDs(f *ir.Func) (changed bool) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		fact, _ := v.Queried()
		if v.Op != ir.Query || fact != ir.LinearID && fact != ir.SubgroupID && fact != ir.SubgroupLane {
			return nil
		}
		changed = true
		row := b.Do(ir.Add, b.Do(ir.Mul, b.Query(ir.LocalID, 2), b.Query(ir.GroupSize, 1)), b.Query(ir.LocalID, 1))
		linear := b.Do(ir.Add, b.Do(ir.Mul, row, b.Query(ir.GroupSize, 0)), b.Query(ir.LocalID, 0))
		switch fact {
		case ir.SubgroupID:
			return b.Do(ir.LShr, linear, b.Do(ir.Ctz, b.Query(ir.SubgroupSize, 0)))
		case ir.SubgroupLane:
			return b.Do(ir.And, linear, b.DoImm(ir.Sub, b.Query(ir.SubgroupSize, 0), 1))
		}
		return linear
	})
	return changed
}
