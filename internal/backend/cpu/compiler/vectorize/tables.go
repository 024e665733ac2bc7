package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// A masked load takes over 100 ns if its idle lanes lie in a page that is not mapped, and a buffer ends where such a page
// begins. That is once in a launch for most buffers. But every group reads a table of coefficients to its end.

// readsTable reports whether v is a load in a loop, of the same global memory in every work-group.
func (e *emitter) readsTable(v *ir.Value) bool {
	p := v.Args[0]
	return v.Op == ir.Load && e.plan.Loops[e.in] != nil && e.spaces.of(p) == global && !e.unlikeInGroups[p]
}

// avoidsNextPage emits whether a load of consecutive elements either has no idle lanes, or lies within one page.
func (e *emitter) avoidsNextPage(v *ir.Value) *ir.Value {
	return e.Do(ir.Or, e.isOnOnePage(e.base(v.Args[0]), e.lanes*v.Type.Size()), e.allRunning())
}
