package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Where each lane reads along a row of its own, a gather for each iteration is slow,
// and the rows may evict each other from the cache. A window takes the next few
// elements of every row at once, and transposes them into a vector for each iteration.

// windowWidth returns how many elements of each row a load's window takes.
func (e *emitter) windowWidth(v *ir.Value) uint64 {
	most := uint64(8)
	if v.Type.Size() < 4 {
		most = 16
	}
	return min(most, 4*min(e.target.Lanes, e.lanes)/v.Type.Size())
}

// apart reports whether neighbouring lanes' accesses are too far apart to be sorted by shuffles.
func (a *analysis) apart(access *ir.Value) bool {
	s := a.Shape(access.Args[0])
	least, greatest := s.Span(a.lanes)
	return s.Varying || uint64(greatest-least) > 4*a.lanes*access.Accessed().Size()
}

func (a *analysis) hasWindow(v *ir.Value) bool { return a.streams[v].Steady && a.apart(v) }

// closeWindows marks the windows of a loop as empty, before it starts.
func (e *emitter) closeWindows(l *ir.Loop) {
	for _, b := range e.plan.Within(l) {
		for _, v := range b.Values {
			if e.hasWindow(v) && e.plan.Loops[b] == l {
				e.windows[v] = e.Func.NewVariable(ir.I64)
				e.Set(e.windows[v], ir.Bits(ir.I64, e.windowWidth(v)))
			}
		}
	}
}

// throughWindow loads the next column of v's window, and first refills one that is empty.
// If some lane's row may end within the window, it gathers instead.
func (e *emitter) throughWindow(v *ir.Value, gatherOrScatter func() *ir.Value) *ir.Value {
	next, width := e.windows[v], e.windowWidth(v)
	word := v.Type | ir.Vector // narrow elements are kept in whole words
	if word.Size() < 4 {
		word = vectorI32
	}
	perWord, bytes := word.Size()/v.Type.Size(), e.Func.SizeOf(word)
	words := e.Func.NewSlot(width/perWord*bytes, 64)
	e.inArm(func() {
		e.If(e.DoImm(ir.Eq, e.Get(next), width), func() {
			e.If(e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, e.cutShort(v, width)))), func() {
				e.prefetchNextBatch(v, width*v.Type.Size())
				for i, loaded := range e.gatherRecords(v.Args[0], ir.Int(word.Size())|ir.Vector, int(width/perWord)) {
					e.Store(e.Offset(words, uint64(i)*bytes), loaded)
				}
				e.Set(next, ir.Bits(ir.I64, 0))
			})
		})
	})
	column := e.Get(next)
	element := e.either(e.DoImm(ir.Ne, column, width), func() *ir.Value {
		e.Set(next, e.DoImm(ir.Add, column, 1))
		loaded := e.Emit(ir.Load, word, e.Do(ir.PtrAdd, words, e.DoImm(ir.Mul, e.DoImm(ir.UDiv, column, perWord), bytes)))
		if perWord == 1 {
			return loaded
		}
		shift := e.Emit(ir.UConvert, ir.I32, e.DoImm(ir.Mul, e.DoImm(ir.URem, column, perWord), v.Type.Bits()))
		return e.Do(ir.LShr, loaded, e.splat(shift))
	}, func() *ir.Value {
		if perWord == 1 {
			return gatherOrScatter()
		}
		return e.convert(ir.UConvert, word, e.bits(gatherOrScatter()))
	})
	if perWord == 1 {
		return element
	}
	return e.field([]*ir.Value{element}, 0, v.Type)
}

// cutShort returns the lanes whose row may not go on for so many elements: its index
// would wrap, or the next page, which may not be there, would have to be read.
func (e *emitter) cutShort(v *ir.Value, width uint64) *ir.Value {
	inPage := e.DoImm(ir.And, e.convert(ir.UConvert, vectorI32, e.bits(e.vector(v.Args[0]))), pageSize-1)
	lanes := e.Do(ir.ULt, ir.Bits(vectorI32, pageSize-width*v.Type.Size()), inPage)
	for _, x := range e.streams[v].Extensions {
		index := e.vector(x.Args[0])
		less, greatest := ir.ULt, index.Type.Mask()
		if x.Op == ir.SConvert {
			less, greatest = ir.SLt, greatest>>1
		}
		lanes = e.Do(ir.Or, lanes, e.Do(less, ir.Bits(index.Type, greatest-(width-1)*x.Stride), index))
	}
	return lanes
}
