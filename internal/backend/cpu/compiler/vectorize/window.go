package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Where each lane reads along a row of its own, a gather for each iteration is slow,
// and the rows may evict each other from the cache. A window takes the next few
// elements of every row at once, and transposes them into a vector for each iteration.

const windowWidth = 8 // elements

// apart reports whether neighbouring lanes' accesses are too far apart to be sorted by shuffles.
func (a *analysis) apart(access *ir.Value) bool {
	s := a.Shape(access.Args[0])
	return s.Varying || max(s.Stride, -s.Stride) > 4*int64(access.Accessed().Size())
}

func (a *analysis) hasWindow(v *ir.Value) bool { return a.streams[v].Steady && a.apart(v) }

// closeWindows marks the windows of a loop as empty, before it starts.
func (e *emitter) closeWindows(l *ir.Loop) {
	for _, b := range e.plan.Within(l) {
		for _, v := range b.Values {
			if e.hasWindow(v) && e.plan.Loops[b] == l {
				e.windows[v] = e.Func.NewVariable(ir.I64)
				e.Set(e.windows[v], ir.Bits(ir.I64, windowWidth))
			}
		}
	}
}

// throughWindow loads the next column of v's window, and first refills one that is empty.
// If some lane's row may end within the window, it gathers instead.
func (e *emitter) throughWindow(v *ir.Value, gatherOrScatter func() *ir.Value) *ir.Value {
	t, next := v.Type|ir.Vector, e.windows[v]
	bytes := e.Func.SizeOf(t)
	rows := e.Func.NewSlot(windowWidth*bytes, 64)
	columns := e.Func.NewSlot(windowWidth*bytes, 64)
	e.inArm(func() {
		e.If(e.DoImm(ir.Eq, e.Get(next), windowWidth), func() {
			size := windowWidth * t.Size()
			e.If(e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, e.cutShort(v, size)))), func() {
				e.With(ir.Each, uint64(ir.MemCopy), ir.Void, e.affineVector(rows, int64(size)), e.vector(v.Args[0]), ir.Bits(ir.I64, size), e.mask)
				chunks := make([]*ir.Value, windowWidth)
				for i := range chunks {
					chunks[i] = e.Emit(ir.Load, t, e.Offset(rows, uint64(i)*bytes))
				}
				for i, column := range e.unzip(chunks) {
					e.Store(e.Offset(columns, uint64(i)*bytes), column)
				}
				e.Set(next, ir.Bits(ir.I64, 0))
			})
		})
	})
	column := e.Get(next)
	return e.either(e.DoImm(ir.Ne, column, windowWidth), func() *ir.Value {
		e.Set(next, e.DoImm(ir.Add, column, 1))
		return e.Emit(ir.Load, t, e.Do(ir.PtrAdd, columns, e.DoImm(ir.Mul, column, bytes)))
	}, gatherOrScatter)
}

// cutShort returns the lanes whose row may not go on for so many bytes: its index
// would wrap, or the next page, which may not be there, would have to be read.
func (e *emitter) cutShort(v *ir.Value, size uint64) *ir.Value {
	const page = 4096
	inPage := e.DoImm(ir.And, e.convert(ir.UConvert, vectorI32, e.bits(e.vector(v.Args[0]))), page-1)
	lanes := e.Do(ir.ULt, ir.Bits(vectorI32, page-size), inPage)
	for _, x := range e.streams[v].Extensions {
		index := e.vector(x.Args[0])
		less, greatest := ir.ULt, index.Type.Mask()
		if x.Op == ir.SConvert {
			less, greatest = ir.SLt, greatest>>1
		}
		lanes = e.Do(ir.Or, lanes, e.Do(less, ir.Bits(index.Type, greatest-(windowWidth-1)*x.Stride), index))
	}
	return lanes
}
