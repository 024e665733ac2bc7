package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// convert emits a conversion of a vector. Narrow types go by way of 32 bits, as processors convert only those.
func (e *emitter) convert(op ir.Op, to ir.Type, x *ir.Value) *ir.Value {
	from := x.Type
	hub := func(t ir.Type) ir.Type {
		if t.IsFloat() {
			return vectorF32
		}
		return vectorI32
	}
	switch {
	case from == to:
		return x
	case from == ir.LaneMask && to.IsInt():
		return e.Do(ir.Select, x, ir.Bits(to, 1), ir.Bits(to, 0))
	case to == ir.LaneMask && from.IsInt():
		return e.DoImm(ir.Ne, e.DoImm(ir.And, x, 1), 0)
	case from.Size() < 4 && to != hub(from) || from == ir.LaneMask:
		step := extension(op == ir.SConvert || op == ir.SToF)
		if from.IsFloat() {
			step = ir.FConvert
		}
		return e.convert(op, to, e.convert(step, hub(from), x))
	case to.IsFloat() && to.Size() < 4 && from != vectorF32:
		return e.Emit(ir.FConvert, to, e.Emit(op, vectorF32, x))
	case !to.IsFloat() && to.Size() < 4 && from != vectorI32:
		if from.IsFloat() {
			op = ir.FToS
		}
		return e.convert(ir.UConvert, to, e.Emit(op, vectorI32, x))
	}
	return e.Emit(op, to, x)
}

// toFloat converts v's integers, whose vector is x. Without AVX-512, x86 can do that only for signed ones of 32 bits.
func (e *emitter) toFloat(v, x *ir.Value) *ir.Value {
	t := v.Type | ir.Vector
	isPositive := v.Op == ir.UToF || v.Args[0].PossibleOnes() < signBit(x.Type)
	switch {
	case isPositive && v.Args[0].PossibleOnes() < signBit(vectorI32):
		return e.convert(ir.SToF, t, e.convert(ir.UConvert, vectorI32, x))
	case x.Type != vectorI64 || e.target.Lanes != avx2Lanes || t.Lane() == ir.F16:
		return e.convert(v.Op, t, x)
	case v.Op == ir.UToF:
		return e.wideToFloat(t, x)
	}
	isNegative := e.DoImm(ir.SLt, x, 0)
	magnitude := e.wideToFloat(t, e.choose(isNegative, e.Do(ir.Sub, ir.Bits(vectorI64, 0), x), x))
	return e.choose(isNegative, e.Do(ir.FNeg, magnitude), magnitude)
}

// wideToFloat converts unsigned integers of 64 bits. Each half is put in the fraction of a double, and their sum is rounded once.
func (e *emitter) wideToFloat(t ir.Type, x *ir.Value) *ir.Value {
	const twoTo52, twoTo84, dropped = 0x433 << 52, 0x453 << 52, 1<<11 - 1
	if t == vectorF32 { // the double has to be exact, so the bits that it has no room for become one sticky bit
		sticky := e.DoImm(ir.And, e.Do(ir.Or, x, e.DoImm(ir.Add, e.DoImm(ir.And, x, dropped), dropped)), ^uint64(dropped))
		x = e.choose(e.DoImm(ir.Eq, e.DoImm(ir.LShr, x, 53), 0), x, sticky)
	}
	low := e.Emit(ir.Bitcast, vectorF64, e.DoImm(ir.Or, e.DoImm(ir.And, x, 1<<32-1), twoTo52))
	high := e.Emit(ir.Bitcast, vectorF64, e.DoImm(ir.Or, e.DoImm(ir.LShr, x, 32), twoTo84))
	return e.convert(ir.FConvert, t, e.Do(ir.FAdd, e.Do(ir.FSub, high, e.splat(e.Float(ir.F64, 0x1p84+0x1p52))), low))
}
