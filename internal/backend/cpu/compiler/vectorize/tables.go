package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A masked load takes over 100 ns if its idle lanes lie in a page that is not mapped, and a buffer ends where such a page
// begins. That is once in a launch for most buffers. But every group reads a table of coefficients to its end.

// findUnlikeInGroups returns the values that may differ from one work-group to the next.
func findUnlikeInGroups(f *ir.Func) map[*ir.Value]bool {
	unlike := map[*ir.Value]bool{}
	for changed := true; changed; {
		changed = false
		mark := func(v *ir.Value, is bool) {
			if is && !unlike[v] {
				unlike[v] = true
				changed = true
			}
		}
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				fact, _ := v.Queried()
				isID := v.Op == ir.Query && (fact == ir.GroupID || fact == ir.GlobalID)
				mark(v, isID || slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return unlike[arg] }))
			}
			for _, edge := range b.Exit.Edges {
				for i, p := range edge.To.Params {
					mark(p, unlike[edge.Args[i]])
				}
			}
		}
	}
	return unlike
}

// readsTable reports whether v is a load in a loop, of the same global memory in every work-group.
func (e *emitter) readsTable(v *ir.Value) bool {
	p := v.Args[0]
	return v.Op == ir.Load && e.plan.Loops[e.in] != nil && e.spaces.of(p) == global && !e.unlikeInGroups[p]
}

// avoidsNextPage emits whether a load of consecutive elements either has no idle lanes, or lies within one page.
func (e *emitter) avoidsNextPage(v *ir.Value) *ir.Value {
	return e.Do(ir.Or, e.isOnOnePage(e.base(v.Args[0]), e.lanes*v.Type.Size()), e.allRunning())
}
