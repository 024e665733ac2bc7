package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// dependence says which of the ids of a launch each value is computed from. That tells which memory is new to a batch.
type dependence struct {
	followsGroup   map[*ir.Value]bool // it is computed from the group's id along x, with no load or loop between
	unlikeInGroups map[*ir.Value]bool // it may differ from one work-group to the next
	unlikeInRows   map[*ir.Value]bool // it may differ along y or z
}

// isNew reports whether an address is likely to be of memory that no earlier batch has touched.
func (e *emitter) isNew(p *ir.Value) bool {
	return e.batchDepth > 0 || e.unlikeInGroups[p] && (e.unlikeInRows[p] || !e.hasRows)
}

func findDependence(f *ir.Func) dependence {
	d := dependence{followsGroup: map[*ir.Value]bool{}}
	for v := range f.Values {
		isID := v.Op == ir.Query && v.Imm == ir.GroupID.Along(0)
		d.followsGroup[v] = isID || v.Op.IsPure() && slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return d.followsGroup[arg] })
	}
	d.unlikeInGroups = computedFrom(f, func(fact ir.Fact, _ int) bool { return fact == ir.GroupID || fact == ir.GlobalID })
	d.unlikeInRows = computedFrom(f, func(fact ir.Fact, dimension int) bool {
		return dimension > 0 && (fact == ir.GroupID || fact == ir.GlobalID || fact == ir.LocalID)
	})
	return d
}

// computedFrom returns some of f's queries, and the values that depend on those.
func computedFrom(f *ir.Func, isSource func(fact ir.Fact, dimension int) bool) map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	isFound := func(v *ir.Value) bool { return found[v] }
	for before := -1; before < len(found); {
		before = len(found)
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				if v.Op == ir.Query && isSource(v.Queried()) || slices.ContainsFunc(v.Args, isFound) {
					found[v] = true
				}
			}
			for _, edge := range b.Exit.Edges {
				for i, p := range edge.To.Params {
					if found[edge.Args[i]] {
						found[p] = true
					}
				}
			}
		}
	}
	return found
}
