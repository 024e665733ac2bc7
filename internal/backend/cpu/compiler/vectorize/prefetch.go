package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// prefetch asks for the memory that a later batch will want from a stream. The
// processor's own prefetcher stops at each page.
func (e *emitter) prefetch(p *ir.Value, stride int64) { e.prefetchFrom(p, e.base(p), stride) }

// prefetchFrom is prefetch, given the address that p has in lane 0.
func (e *emitter) prefetchFrom(p, base *ir.Value, stride int64) {
	const line, maxStreams = 64, 16
	stream, inLoop := p, e.plan.Loops[e.in] != nil
	if p.Op == ir.PtrAdd && p.Args[1].Op == ir.Const {
		stream = p.Args[0]
	}
	if inLoop && e.hasRows || e.spaces.of(p) != global || p.Root().Op == ir.GlobalAddr || len(e.prefetched) == maxStreams || slices.Contains(e.prefetched, stream) {
		return
	}
	e.prefetched = append(e.prefetched, stream)
	size := uint64(stride) * e.lanes
	later := e.Offset(base, 2048)
	switch {
	case inLoop: // each iteration is a stream, and the cache holds only so many
		later = e.Offset(base, 2*size)
	case !e.shape(p).Varying && (e.hasRows && e.hasBarrier || e.followsGroup[p]): // the next tile may lie anywhere
		later = e.inLaterGroup(p, map[*ir.Value]*ir.Value{})
	}
	for offset := uint64(0); offset < size; offset += line {
		e.Emit(ir.Prefetch, ir.Void, e.Offset(later, offset))
	}
}

// findGroupFollowers returns the values that are computed from the group's id along x.
func findGroupFollowers(f *ir.Func) map[*ir.Value]bool {
	follows := map[*ir.Value]bool{}
	for v := range f.Values {
		isID := v.Op == ir.Query && v.Imm == ir.GroupID.Along(0)
		follows[v] = isID || v.Op.IsPure() && slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return follows[arg] })
	}
	return follows
}

// inLaterGroup estimates lane 0 of v in a work-group that runs a little later.
func (e *emitter) inLaterGroup(v *ir.Value, known map[*ir.Value]*ir.Value) *ir.Value {
	const groups, most = 2, 32
	switch fact, dimension := v.Queried(); {
	case known[v] != nil:
	case v.Op == ir.Query && dimension == 0 && fact == ir.GroupID:
		known[v] = e.DoImm(ir.Add, e.base(v), groups)
	case v.Op == ir.Query && dimension == 0 && fact == ir.GlobalID:
		known[v] = e.Do(ir.Add, e.base(v), e.DoImm(ir.Mul, e.Query(ir.GroupSize, 0), groups))
	case len(known) >= most || !v.Op.IsPure() || len(v.Args) == 0 || v.Op.IsDivision() || v.Op == ir.Select || v.Op == ir.Math:
		return e.base(v)
	default:
		clone := *v
		clone.Args = slices.Clone(v.Args)
		known[v] = &clone
		for i, arg := range v.Args {
			clone.Args[i] = e.inLaterGroup(arg, known)
		}
		e.Append(&clone)
	}
	return known[v]
}
