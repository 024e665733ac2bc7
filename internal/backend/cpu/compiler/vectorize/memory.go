package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// access loads or stores for the running lanes.
func (e *emitter) access(v *ir.Value) *ir.Value {
	if !e.bypassing[v] || !e.isConsecutive(v, e.in) {
		return e.accessByShape(v)
	}
	e.bypassOr(v, func() []*ir.Value { return []*ir.Value{e.vector(v.Args[1])} }, func() { e.accessByShape(v) })
	return nil
}

// accessByShape does that in the cheapest way that the address's shape allows.
func (e *emitter) accessByShape(v *ir.Value) *ir.Value {
	p := v.Args[0]
	gatherOrScatter := func() *ir.Value { return e.gatherOrScatter(v) }
	switch s := e.shape(p); {
	case s.Stride == int64(v.Accessed().Size()):
		_, steps := e.streams[v]
		isPrefetched := (!steps || e.hasBarrier || e.slides(p, s.Stride)) && e.prefetch(p, s.Stride)
		isQuick := e.holds(p)
		if e.readsTable(v) {
			isQuick = e.Do(ir.And, isQuick, e.avoidsNextPage(v))
		}
		return e.either(isQuick, func() *ir.Value { return e.accessAt(v, e.base(p), isPrefetched) }, gatherOrScatter)
	case s.Stride == -int64(v.Accessed().Size()):
		reverse := func(lane int) int { return int(e.lanes) - 1 - lane }
		whole := e.Do(ir.And, e.holds(p), e.allRunning())
		return e.either(whole, func() *ir.Value {
			low := e.Offset(e.base(p), uint64(s.Stride)*(e.lanes-1))
			if v.Op == ir.Load {
				return e.Shuffle(reverse, e.Emit(ir.Load, v.Type|ir.Vector, low))
			}
			return e.Store(low, e.Shuffle(reverse, e.vector(v.Args[1])))
		}, gatherOrScatter)
	case s.IsSame() && v.Op == ir.Load:
		return e.either(e.holds(p), func() *ir.Value { return e.splat(e.Emit(ir.Load, v.Type, e.base(p))) }, gatherOrScatter)
	case e.hasWindow(v):
		return e.throughWindow(v, gatherOrScatter)
	case s == affine.Uniform: // the lanes race, and any may win
		return e.Store(e.base(p), e.Emit(ir.Pick, v.Args[1].Type, e.vector(v.Args[1]), e.mask))
	}
	if l := e.lookups[v]; l != nil {
		return e.lookUp(v, l, gatherOrScatter)
	}
	if result, ok := e.accessNearby(v); ok {
		return result
	}
	if e.shape(p).Speculative && e.hasShortOffsets(p) && v.Accessed().Size() <= 4 && e.hasWideIndex(p) {
		return e.accessStrided(v)
	}
	return gatherOrScatter()
}

// accessAt accesses consecutive elements from p on.
func (e *emitter) accessAt(v, p *ir.Value, isPrefetched bool) *ir.Value {
	t, masks := v.Accessed()|ir.Vector, []*ir.Value{e.mask}
	testsMask := e.gainsUnmasked(v, t.Size()*e.lanes, isPrefetched)
	switch {
	case v.Op == ir.Load && e.needsNoMask(v.Args[0]):
		return e.Emit(ir.Load, t, p)
	case v.Op == ir.Load:
		return e.accessVectors(p, t, nil, masks, testsMask)[0]
	}
	e.accessVectors(p, t, []*ir.Value{e.vector(v.Args[1])}, masks, testsMask)
	return nil
}

// atomic combines the lanes' operands into one atomic operation, if they share an address.
// Each lane's old value is then the shared one plus the operands of the lanes before it.
func (e *emitter) atomic(v *ir.Value) *ir.Value {
	t := v.Type | ir.Vector
	identities := map[string]uint64{
		"add": 0, "sub": 0, "or": 0, "xor": 0, "umax": 0, "and": t.Mask(), "umin": t.Mask(), "smin": signBit(t) - 1, "smax": signBit(t),
	}
	identity, combines := identities[v.Name]
	sums := v.Name == "add" || v.Name == "sub"
	if !combines || e.shape(v.Args[0]) != affine.Uniform || e.used[v] && !sums {
		return e.each(v, e.mask)
	}
	x := e.Do(ir.Select, e.mask, e.vector(v.Args[1]), ir.Bits(t, identity))
	name := v.Name
	if name == "sub" {
		x = e.Do(ir.Sub, ir.Bits(t, 0), x)
		name = "add"
	}
	old := e.Named(ir.AtomicRMW, name, v.Type, e.base(v.Args[0]), e.firstLane(e.reduce(name, x, e.lanes)))
	old.Unshared = v.Unshared
	return e.Do(ir.Add, e.splat(old), e.Do(ir.Sub, e.scan(name, x), x))
}
