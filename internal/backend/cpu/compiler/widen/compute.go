package widen

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

const (
	wideI32 = ir.Wide | ir.I32
	wideI64 = ir.Wide | ir.I64
	wideF32 = ir.Wide | ir.F32
	wideF64 = ir.Wide | ir.F64
)

// vectorMaths are the functions that package cgen has for whole vectors.
var vectorMaths = []string{"fma", "zx_mad", "sqrt", "zx_rsqrt", "zx_scale", "rint", "floor", "ceil", "trunc"}

// compute emits a pure instruction for every lane, in operations that
// processors have for vectors. The rest are done a lane at a time.
func (e *emitter) compute(v *ir.Value) *ir.Value {
	if lanes := e.compareByCounting(v); lanes != nil {
		return lanes
	}
	t, x := v.Type|ir.Wide, make([]*ir.Value, len(v.Args))
	for i, arg := range v.Args {
		x[i] = e.vector(arg)
	}
	from := x[0].Type
	switch op := v.Op; {
	case op == ir.Select:
		return e.choose(x[0], x[1], x[2])
	case op >= ir.UConvert && op <= ir.FToS:
		if from == wideF64 && t.Lane() == ir.F16 { // by way of a float, it would be rounded twice
			return e.each(v, e.mask)
		}
		return e.convert(op, t, x[0])
	case op == ir.Math:
		return e.maths(v, x)
	case op == ir.FNeg:
		return e.Emit(ir.Bitcast, t, e.DoImm(ir.Xor, e.bits(x[0]), signBit(t)))
	case from == ir.Lanes && (op == ir.Eq || op == ir.Ne):
		return e.DoImm(ir.Xor, e.Do(ir.Xor, x...), uint64(ir.Ne-op))
	case from == ir.Lanes && (op < ir.And || op > ir.Xor):
		return e.convert(ir.UConvert, t, e.Do(op, e.convert(ir.UConvert, wideI32, x[0]), e.convert(ir.UConvert, wideI32, x[len(x)-1])))
	case from.Lane() == ir.F16 && op != ir.Bitcast:
		result := e.Do(op, e.convert(ir.FConvert, wideF32, x[0]), e.convert(ir.FConvert, wideF32, x[1]))
		return e.Emit(ir.FConvert, t, result)
	case op.IsDivision() && t != wideI64:
		return e.divide(v, x[0], x[1])
	case (op == ir.UMulHi || op == ir.SMulHi) && t != wideI64:
		extend := extension(op == ir.SMulHi)
		product := e.Do(ir.Mul, e.convert(extend, wideI64, x[0]), e.convert(extend, wideI64, x[1]))
		return e.convert(ir.UConvert, t, e.DoImm(ir.LShr, product, t.Bits()))
	case op.IsDivision(), op >= ir.UMulHi && op <= ir.Popcount, op == ir.SpaceOf:
		return e.each(v, e.mask)
	}
	return e.Emit(v.Op, t, x...)
}

func signBit(t ir.Type) uint64 { return 1 << (t.Bits() - 1) }

func extension(signed bool) ir.Op {
	if signed {
		return ir.SConvert
	}
	return ir.UConvert
}

func (e *emitter) bits(x *ir.Value) *ir.Value {
	return e.Emit(ir.Bitcast, ir.Int(x.Type.Size())|ir.Wide, x)
}

func (e *emitter) choose(lanes, yes, no *ir.Value) *ir.Value {
	if yes.Type == ir.Lanes {
		return e.Do(ir.Or, e.Do(ir.And, lanes, yes), e.Do(ir.And, e.Not(lanes), no))
	}
	return e.Do(ir.Select, lanes, yes, no)
}

// each does an instruction for each of the lanes in turn.
func (e *emitter) each(v, lanes *ir.Value) *ir.Value {
	twin := *v
	twin.Op, twin.Imm, twin.Args = ir.Each, uint64(v.Op), nil
	if v.Type != ir.Void {
		twin.Type |= ir.Wide
	}
	for _, arg := range v.Args {
		if e.shape(arg) == uniform {
			twin.Args = append(twin.Args, e.base(arg))
		} else {
			twin.Args = append(twin.Args, e.vector(arg))
		}
	}
	twin.Args = append(twin.Args, lanes)
	return e.Append(&twin)
}

// convert takes narrow types by way of 32 bits.
func (e *emitter) convert(op ir.Op, to ir.Type, x *ir.Value) *ir.Value {
	from := x.Type
	hub := func(t ir.Type) ir.Type {
		if t.IsFloat() {
			return wideF32
		}
		return wideI32
	}
	switch {
	case from == to:
		return x
	case from == ir.Lanes && to.IsInt():
		return e.Do(ir.Select, x, ir.Bits(to, 1), ir.Bits(to, 0))
	case to == ir.Lanes && from.IsInt():
		return e.DoImm(ir.Ne, e.DoImm(ir.And, x, 1), 0)
	case from.Size() < 4 && to != hub(from) || from == ir.Lanes:
		step := extension(op == ir.SConvert || op == ir.SToF)
		if from.IsFloat() {
			step = ir.FConvert
		}
		return e.convert(op, to, e.convert(step, hub(from), x))
	case to.IsFloat() && to.Size() < 4 && from != wideF32:
		return e.Emit(ir.FConvert, to, e.Emit(op, wideF32, x))
	case !to.IsFloat() && to.Size() < 4 && from != wideI32:
		if from.IsFloat() {
			op = ir.FToS
		}
		return e.convert(ir.UConvert, to, e.Emit(op, wideI32, x))
	}
	return e.Emit(op, to, x)
}

// divide uses doubles, which hold the quotient of 32-bit integers closely
// enough to round it down. The C compiler does better for a constant.
func (e *emitter) divide(v, x, y *ir.Value) *ir.Value {
	if y.Op == ir.Const && y.Int() > 0 {
		return e.Do(v.Op, x, y)
	}
	toFloat, back := ir.UToF, ir.FToU
	if v.Op == ir.SDiv || v.Op == ir.SRem {
		toFloat, back = ir.SToF, ir.FToS
	}
	q := e.convert(toFloat, wideF64, x)
	if e.shape(v.Args[1]) == uniform {
		// A little over the reciprocal keeps a whole quotient from falling short.
		divisor := e.base(v.Args[1])
		e.Emit(ir.Divisible, ir.Void, e.DoImm(ir.Ne, divisor, 0))
		q = e.Do(ir.FMul, q, e.spread(e.Do(ir.FDiv, e.Float(ir.F64, 1+0x1p-48), e.Emit(toFloat, ir.F64, divisor)), 0))
	} else {
		zero := e.DoImm(ir.Eq, y, 0)
		e.refuseDivisors(zero)
		q = e.Do(ir.FDiv, q, e.convert(toFloat, wideF64, e.Do(ir.Select, zero, ir.Bits(y.Type, 1), y)))
	}
	if q = e.convert(back, x.Type, q); v.Op == ir.URem || v.Op == ir.SRem {
		return e.Do(ir.Sub, x, e.Do(ir.Mul, q, y))
	}
	return q
}

// refuseDivisors fails the launch if any of the lanes is running.
func (e *emitter) refuseDivisors(zero *ir.Value) {
	e.Emit(ir.Divisible, ir.Void, e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, zero))))
}

func (e *emitter) maths(v *ir.Value, x []*ir.Value) *ir.Value {
	switch t := v.Type | ir.Wide; {
	case v.Name == "fabs":
		return e.Emit(ir.Bitcast, t, e.DoImm(ir.And, e.bits(x[0]), ^signBit(t)))
	case v.Name == "copysign":
		return e.Emit(ir.Bitcast, t, e.Do(ir.Or, e.DoImm(ir.And, e.bits(x[0]), ^signBit(t)), e.DoImm(ir.And, e.bits(x[1]), signBit(t))))
	case slices.Contains(vectorMaths, v.Name), slices.Contains(e.target.Maths, v.Name):
		return e.Named(ir.Math, v.Name, t, x...)
	case t == wideF32 && slices.Contains(e.target.RoughMaths, v.Name):
		return e.Emit(ir.FConvert, t, e.Named(ir.Math, v.Name, wideF64, e.Emit(ir.FConvert, wideF64, x[0])))
	}
	return e.each(v, e.mask)
}

// compareByCounting compares an id with a bound that is the same for all lanes.
// The lanes below the bound are the first few, which takes no vector to tell.
func (e *emitter) compareByCounting(v *ir.Value) *ir.Value {
	if v.Op < ir.Eq || v.Op > ir.SLe || !v.Args[0].Type.IsInt() {
		return nil
	}
	id, bound, swapped := v.Args[0], v.Args[1], e.shape(v.Args[0]) == uniform
	if swapped {
		id, bound = bound, id
	}
	r, signed := e.rangeOf(id), v.Op >= ir.SLt
	if e.shape(id) != (shape{stride: 1}) || e.shape(bound) != uniform || !r.narrow(id.Type, 1) || !signed && r.low < 0 {
		return nil
	}
	// Count from lane 0's own comparison, which is exact for a lone lane with any id.
	first, limit := e.base(id), e.base(bound)
	less := ir.ULt
	if signed {
		less = ir.SLt
	}
	beyond, gap := e.Do(less, limit, first), e.Emit(ir.UConvert, ir.I64, e.Do(ir.Sub, limit, first))
	firstLanes := func(extra uint64) *ir.Value {
		most := ir.Bits(ir.I64, e.lanes-extra)
		count := e.DoImm(ir.Add, e.Do(ir.Select, e.Do(ir.ULt, gap, most), gap, most), extra)
		return e.Emit(ir.FirstLanes, ir.Lanes, e.Do(ir.Select, beyond, ir.Bits(ir.I64, 0), count))
	}
	below, upTo := firstLanes(0), firstLanes(1)
	strict := v.Op == ir.ULt || v.Op == ir.SLt
	switch {
	case v.Op == ir.Eq:
		return e.Do(ir.Xor, below, upTo)
	case v.Op == ir.Ne:
		return e.Not(e.Do(ir.Xor, below, upTo))
	case swapped && strict:
		return e.Not(upTo)
	case swapped:
		return e.Not(below)
	case strict:
		return below
	}
	return upTo
}
