package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file rewrites a kernel's queries to suit the way in which its work-items are put in batches.

// isLockstep reports whether the work-items of a sub-group have to run together.
func isLockstep(f *ir.Func) bool {
	return f.HasAny(func(v *ir.Value) bool { return v.Op.IsCollective() || isSubgroupBarrier(v) })
}

func isSubgroupBarrier(v *ir.Value) bool { return v.Op == ir.Barrier && v.Imm == ir.ScopeSubgroup }

func hasGroupBarrier(f *ir.Func) bool {
	return f.HasAny(func(v *ir.Value) bool { return v.Op == ir.Barrier && v.Imm == ir.ScopeGroup })
}

// asksAlongAnAxis reports whether f asks for its local or global id in any dimension.
func asksAlongAnAxis(f *ir.Func) bool {
	return slices.ContainsFunc([]int{0, 1, 2}, func(dimension int) bool { return asksAlong(f, dimension, ir.LocalID, ir.GlobalID) })
}

// asksAlong reports whether f asks for any of the facts in a dimension.
func asksAlong(f *ir.Func, dimension int, facts ...ir.Fact) bool {
	return f.HasAny(func(v *ir.Value) bool {
		fact, along := v.Queried()
		return v.Op == ir.Query && along == dimension && slices.Contains(facts, fact)
	})
}

func exchangeAxes(f *ir.Func) {
	for v := range f.Values {
		if fact, dimension := v.Queried(); v.Op == ir.Query && dimension < 2 {
			v.Imm = fact.Along(1 - dimension)
		}
	}
}

// answer replaces each query for which with returns a value.
func answer(f *ir.Func, with func(b *ir.Builder, fact ir.Fact, dimension int) *ir.Value) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Query {
			return nil
		}
		fact, dimension := v.Queried()
		return with(b, fact, dimension)
	})
}

// specialize makes constants of the sizes that are the same in every launch. The group's may be zeros.
func specialize(f *ir.Func, groupSize [3]uint64, subgroupSize uint64) {
	answer(f, func(_ *ir.Builder, fact ir.Fact, d int) *ir.Value {
		switch {
		case fact == ir.SubgroupSize:
			return ir.Bits(ir.I64, subgroupSize)
		case fact == ir.GroupSize && groupSize[d] != 0:
			return ir.Bits(ir.I64, groupSize[d])
		case fact == ir.LocalID && d > 0 && groupSize[d] == 1:
			return ir.Bits(ir.I64, 0)
		}
		return nil
	})
}

// dropCollectives is for sub-groups of one work-item, which has nobody to wait for or to trade with.
func dropCollectives(f *ir.Func) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch {
		case isSubgroupBarrier(v):
			return v
		case v.Op == ir.SubgroupBallot:
			return b.Emit(ir.UConvert, ir.I64, v.Args[0])
		case v.Op == ir.SubgroupExclusiveScan:
			return v.Args[1]
		case v.Op.IsCollective():
			return v.Args[0]
		}
		return nil
	})
}

// numberLanes is for batches that are sub-groups. The sub-group's id stays a query, which is uniform.
func numberLanes(f *ir.Func) {
	answer(f, func(b *ir.Builder, fact ir.Fact, _ int) *ir.Value {
		switch fact {
		case ir.SubgroupLane:
			return b.With(ir.Iota, 1, ir.I64)
		case ir.LinearID:
			first := b.Do(ir.Mul, b.Query(ir.SubgroupID, 0), b.Query(ir.SubgroupSize, 0))
			return b.Do(ir.Add, first, b.With(ir.Iota, 1, ir.I64))
		}
		return nil
	})
}

// hasNarrowRows reports whether a group has several rows, of which a batch could take two or more whole.
func hasNarrowRows(size [3]uint64, lanes uint64) bool {
	return size[1]*size[2] > 1 && size[0] < lanes && lanes%size[0] == 0
}

// flatten is for a kernel that the driver runs as if its group were one long row. The local id
// along x that the driver gives is then the linear id, and the true ids are computed from that.
func flatten(f *ir.Func) {
	answer(f, func(b *ir.Builder, fact ir.Fact, d int) *ir.Value {
		switch fact {
		case ir.LinearID:
			return b.Query(ir.LocalID, 0)
		case ir.LocalID:
			return localIDInFlatGroup(b, d)
		case ir.GlobalID:
			start := b.Do(ir.Add, b.Do(ir.Mul, b.Query(ir.GroupID, d), b.Query(ir.GroupSize, d)), b.Query(ir.GlobalOffset, d))
			return b.Do(ir.Add, start, localIDInFlatGroup(b, d))
		}
		return nil
	})
}

func localIDInFlatGroup(b *ir.Builder, dimension int) *ir.Value {
	narrow := func(fact ir.Fact, d int) *ir.Value { return b.Emit(ir.UConvert, ir.I32, b.Query(fact, d)) }
	id := narrow(ir.LocalID, 0)
	for d := range dimension {
		id = b.Do(ir.UDiv, id, narrow(ir.GroupSize, d))
	}
	if dimension < 2 {
		id = b.Do(ir.URem, id, narrow(ir.GroupSize, dimension))
	}
	return b.Emit(ir.UConvert, ir.I64, id)
}
