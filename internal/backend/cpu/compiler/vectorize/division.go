package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// divideWide divides 64-bit integers. They are mostly indexes, which fit in 31 bits. A batch
// tests for that, and then divides them as narrow ones. Otherwise it goes lane by lane.
func (e *emitter) divideWide(v, x, y *ir.Value) *ir.Value {
	isWide := e.DoImm(ir.Ne, e.DoImm(ir.LShr, e.Do(ir.Or, x, y), 31), 0)
	allFit := e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, isWide)))
	return e.either(allFit, func() *ir.Value {
		narrow := e.divide(v, e.convert(ir.UConvert, vectorI32, x), e.convert(ir.UConvert, vectorI32, y))
		return e.convert(ir.UConvert, vectorI64, narrow)
	}, func() *ir.Value { return e.each(v, e.mask) })
}
