package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// Many addresses are consecutive or equal across the lanes only for the arguments that a kernel really
// gets: x[id * increment] with an increment of one, or row[id / width] with a wide row. No analysis
// can know that. So where it is plausible, the batch tests its addresses before it gathers or scatters.

// accessNearby tests whether the running lanes' elements lie within one vector from the first lane's. A load then
// permutes that vector. A store needs them to be consecutive. It returns false if the test is not worth making.
func (e *emitter) accessNearby(v *ir.Value) (_ *ir.Value, ok bool) {
	size := v.Accessed().Size()
	stride, ok := e.guessedStride(v.Args[0])
	if !ok || uint64(stride) > size || v.Op == ir.Store && stride == 0 || e.lanes > 2*e.target.Lanes {
		return nil, false
	}
	at := e.index(v.Args[0])
	t := at.index.Type
	if at.scale > size {
		return nil, false
	}
	step := size / at.scale // what the index gains from one element to the next
	gatherOrScatter := func() *ir.Value { return e.gatherOrScatter(v) }
	if v.Op == ir.Store {
		at.index = e.Do(ir.Sub, at.index, e.With(ir.Iota, step, t)) // as it would be in lane 0
	}
	first := e.Emit(ir.Pick, t.Lane(), at.index, e.mask)
	start := e.Do(ir.PtrAdd, at.base, e.DoImm(ir.Mul, e.Emit(ir.SConvert, ir.I64, first), at.scale))
	distance := e.Do(ir.Sub, at.index, e.Emit(ir.Splat, t, first))
	usual := e.NoWrap(first, int64(step*e.lanes), true)
	stray := distance
	if v.Op == ir.Load {
		stray = e.DoImm(ir.And, distance, ^(step * (e.lanes - 1)))
		if e.spaces.of(v.Args[0]) != local {
			usual = e.Do(ir.And, usual, e.isOnOnePage(start, size*e.lanes))
		}
	}
	usual = e.Do(ir.And, usual, e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, e.DoImm(ir.Ne, stray, 0)))))
	return e.either(usual, func() *ir.Value {
		isPrefetched := stride != 0 && e.prefetchFrom(v.Args[0], start, int64(size))
		if v.Op == ir.Store {
			return e.accessAt(v, start, isPrefetched)
		}
		return e.permute(e.Emit(ir.Load, v.Type|ir.Vector, start), e.DoImm(ir.UDiv, distance, step))
	}, gatherOrScatter), true
}

// permute is a Permute for any type of element and of lane number.
func (e *emitter) permute(x, from *ir.Value) *ir.Value {
	t := max(e.bits(x).Type, vectorI32)
	moved := e.Do(ir.Permute, e.convert(ir.UConvert, t, e.bits(x)), e.convert(ir.UConvert, t, from))
	return e.Emit(ir.Bitcast, x.Type, e.convert(ir.UConvert, e.bits(x).Type, moved))
}
