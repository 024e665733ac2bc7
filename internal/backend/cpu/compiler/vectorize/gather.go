package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// indexed is an address for each lane: base + index × scale, with a signed index.
type indexed struct {
	base, index *ir.Value
	scale       uint64
}

// gatherOrScatter does a load or a store wherever its address is in each lane.
func (e *emitter) gatherOrScatter(v *ir.Value) *ir.Value {
	return e.accessIndexed(v, e.index(v.Args[0]))
}

// accessStrided is gatherOrScatter for an address whose stride is speculative. While that holds, the indexes are constants.
func (e *emitter) accessStrided(v *ir.Value) *ir.Value {
	p := v.Args[0]
	return e.either(e.holds(p), func() *ir.Value {
		return e.accessIndexed(v, indexed{e.base(p), e.offsets(e.shape(p), vectorI32), 1})
	}, func() *ir.Value { return e.gatherOrScatter(v) })
}

// hasShortOffsets reports whether each lane's address is a small constant away from lane 0's, or usually is.
func (e *emitter) hasShortOffsets(p *ir.Value) bool {
	const maxOffset = 1 << 30
	s := e.shape(p)
	least, greatest := s.Span(e.lanes)
	return !s.Varying && max(s.Stride, greatest) < maxOffset && min(s.Stride, least) > -maxOffset
}

// hasWideIndex reports whether a gather at p takes 64-bit indexes. What it emits to find out is dead code.
func (e *emitter) hasWideIndex(p *ir.Value) (isWide bool) {
	e.inArm(func() { isWide = e.index(p).index.Type != vectorI32 })
	return isWide
}

func (e *emitter) accessIndexed(v *ir.Value, at indexed) *ir.Value {
	if v.Op == ir.Load {
		return e.gather(v.Type|ir.Vector, at)
	}
	return e.scatter(e.vector(v.Args[1]), at)
}

func (e *emitter) gather(t ir.Type, at indexed) *ir.Value {
	if t.Size() == 1 {
		return e.gatherBytes(at)
	}
	return e.With(ir.Gather, at.scale, t, at.base, e.indexFor(t, at), e.mask)
}

func (e *emitter) scatter(x *ir.Value, at indexed) *ir.Value {
	return e.With(ir.Scatter, at.scale, ir.Void, at.base, e.indexFor(x.Type, at), x, e.mask)
}

// indexFor widens an index, unless it fills one register as the data does.
func (e *emitter) indexFor(data ir.Type, at indexed) *ir.Value {
	if data.Size() == 4 {
		return at.index
	}
	return e.convert(ir.SConvert, vectorI64, at.index)
}

// gatherBytes loads the aligned word that each byte is in, which is on the byte's own page.
func (e *emitter) gatherBytes(at indexed) *ir.Value {
	address := e.Emit(ir.Bitcast, ir.I64, at.base)
	if at.scale != 1 {
		at.index = e.DoImm(ir.Mul, e.convert(ir.SConvert, vectorI64, at.index), at.scale)
	}
	t := at.index.Type
	// Both are rounded down, so their low bits may add up to one more word.
	low := e.Do(ir.Add, e.DoImm(ir.And, at.index, 3), e.Emit(ir.Splat, t, e.Emit(ir.UConvert, t.Lane(), e.DoImm(ir.And, address, 3))))
	index := e.Do(ir.Add, e.DoImm(ir.AShr, at.index, 2), e.DoImm(ir.LShr, low, 2))
	words := e.With(ir.Gather, 4, vectorI32, e.Emit(ir.Bitcast, ir.Ptr, e.DoImm(ir.And, address, ^uint64(3))), index, e.mask)
	return e.convert(ir.UConvert, ir.Vector|ir.I8, e.Do(ir.LShr, words, e.DoImm(ir.Shl, e.convert(ir.UConvert, vectorI32, low), 3)))
}

// index takes an address apart as far as a gather instruction can put it together again.
// In work-group and private memory, 32 bits hold any offset, and those take half the work of 64.
func (e *emitter) index(p *ir.Value) indexed {
	at := e.exactIndex(p)
	if root := p.Root(); at.index.Type != vectorI32 && e.spaces.of(p)&global == 0 && (root.Op.IsConstant() || e.isArgument(root)) {
		return indexed{e.base(root), e.lowHalf(p, root, 8), 1}
	}
	return at
}

func (e *emitter) isArgument(v *ir.Value) bool { return slices.Contains(e.plan.Blocks[0].Params, v) }

// lowHalf emits the low 32 bits of an offset, or of the distance of an address from its root. It looks into sums and products to some depth.
func (e *emitter) lowHalf(v, root *ir.Value, depth int) *ir.Value {
	of := func(i int) *ir.Value { return e.lowHalf(v.Args[i], root, depth-1) }
	switch s := e.shape(v); {
	case v == root:
		return ir.Bits(vectorI32, 0)
	case depth == 0 || e.plan.TemporallyDivergent(v, e.in):
	case v.Op == ir.PtrAdd:
		return e.Do(ir.Add, of(0), of(1))
	case !s.Varying && !s.Speculative:
		return e.fromBase(e.Emit(ir.UConvert, ir.I32, e.base(v)), s)
	case v.Op == ir.Add, v.Op == ir.Sub, v.Op == ir.Mul:
		return e.Do(v.Op, of(0), of(1))
	case v.Extends() && v.Args[0].Type != ir.Bool:
		return e.convert(v.Op, vectorI32, e.vector(v.Args[0]))
	}
	whole := e.bits(e.vector(v))
	if v.Type == ir.Ptr {
		whole = e.Do(ir.Sub, whole, e.bits(e.vector(root)))
	}
	return e.convert(ir.UConvert, vectorI32, whole)
}

// exactIndex is index for an address anywhere.
func (e *emitter) exactIndex(p *ir.Value) indexed {
	switch s := e.shape(p); {
	case !s.Speculative && e.hasShortOffsets(p):
		return indexed{e.base(p), e.offsets(s, vectorI32), 1}
	case p.Op != ir.PtrAdd || e.plan.TemporallyDivergent(p, e.in):
	case e.shape(p.Args[1]) == affine.Uniform:
		at := e.exactIndex(p.Args[0])
		at.base = e.Do(ir.PtrAdd, at.base, e.base(p.Args[1]))
		return at
	case e.shape(p.Args[0]) == affine.Uniform:
		return e.indexFrom(e.base(p.Args[0]), p.Args[1])
	}
	return indexed{ir.Bits(ir.Ptr, 0), e.bits(e.vector(p)), 1}
}

// indexFrom finds the scale in an offset, and a 32-bit index if there is one.
func (e *emitter) indexFrom(base, offset *ir.Value) indexed {
	is := func(v *ir.Value, op ir.Op) bool { return v.Op == op && !e.plan.TemporallyDivergent(v, e.in) }
	scale := uint64(1)
	if is(offset, ir.Mul) && (offset.Args[1].Is(2) || offset.Args[1].Is(4) || offset.Args[1].Is(8)) {
		offset, scale = offset.Args[0], offset.Args[1].Imm
	}
	switch {
	case is(offset, ir.SConvert) && offset.Args[0].Type != ir.Bool:
		return indexed{base, e.convert(ir.SConvert, vectorI32, e.vector(offset.Args[0])), scale}
	case is(offset, ir.UConvert) && offset.Args[0].Type == ir.I32: // counted from the middle of its range
		return indexed{e.Offset(base, scale<<31), e.DoImm(ir.Xor, e.vector(offset.Args[0]), 1<<31), scale}
	case is(offset, ir.UConvert):
		return indexed{base, e.convert(ir.UConvert, vectorI32, e.vector(offset.Args[0])), scale}
	}
	return indexed{base, e.vector(offset), scale}
}
