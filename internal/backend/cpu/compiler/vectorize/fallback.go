package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A stride that only needs an index not to wrap nearly always holds, so its fallback should be short and need not be quick. But
// one that comes from id / width fails in every batch if the rows are narrow. There a group falls back on records, not on a gather for each field.

// oftenFails reports whether v's stride is speculative, and rests on more than that nothing wraps.
func (a *analysis) oftenFails(v *ir.Value, depth int) bool {
	if !a.Shape(v).Speculative || depth == 0 {
		return false
	}
	if v.Op == ir.Param {
		return true
	}
	if c := a.Rule(v).Condition; c != affine.Always && c != affine.NoWrap {
		return true
	}
	for _, arg := range v.Args {
		if a.oftenFails(arg, depth-1) {
			return true
		}
	}
	return false
}

// deepestCause is how far back from an address oftenFails looks.
const deepestCause = 12

// isSharedByRow reports whether v is a load whose address is the same for the lanes of one row, which is often shorter than a batch.
func (a *analysis) isSharedByRow(v *ir.Value, in *ir.Block) bool {
	return v.Op == ir.Load && a.At(v.Args[0], in).IsSame() && a.oftenFails(v.Args[0], deepestCause)
}

// planShared returns the group for the record that such a load starts, or nil. Where the lanes do agree, each field is one scalar load.
func (e *emitter) planShared(run []member) *group {
	g := e.planRecords(run)
	if g == nil || g.mayWrap() {
		return nil
	}
	g.cost = 0
	g.condition = func() *ir.Value { return e.holds(g.root()) }
	g.emit = func() {
		for _, m := range g.members {
			e.define(m.Value, allLanes, e.splat(e.Emit(ir.Load, m.Type, e.Offset(e.base(g.root()), uint64(g.offset(m))))))
		}
	}
	return g
}

// fallbackFor returns a group of records that does all of g's accesses, or nil if it has none or needs none.
func (e *emitter) fallbackFor(g *group) *group {
	if g.mayWrap() || !e.oftenFails(g.root(), deepestCause) {
		return nil
	}
	if records := e.planRecords(g.members); records != nil && len(records.members) == len(g.members) {
		return records
	}
	return nil
}
