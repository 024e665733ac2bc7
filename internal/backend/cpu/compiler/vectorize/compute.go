package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

const (
	vectorI32 = ir.Vector | ir.I32
	vectorI64 = ir.Vector | ir.I64
	vectorF32 = ir.Vector | ir.F32
	vectorF64 = ir.Vector | ir.F64
)

// vectorMaths are the functions that package cgen has for whole vectors.
var vectorMaths = []string{"fma", "zx_mad", "sqrt", "zx_rsqrt", "zx_scale", "rint", "floor", "ceil", "trunc"}

// compute emits a pure instruction for every lane, in operations that
// processors have for vectors. The rest are done a lane at a time.
func (e *emitter) compute(v *ir.Value) *ir.Value {
	if lanes := e.compareByCounting(v); lanes != nil {
		return lanes
	}
	t := v.Type | ir.Vector
	x := make([]*ir.Value, len(v.Args))
	for i, arg := range v.Args {
		x[i] = e.vector(arg)
	}
	from := x[0].Type
	switch op := v.Op; {
	case e.needsWords(v):
		return e.inWords(v, x)
	case op == ir.Select:
		return e.choose(x[0], x[1], x[2])
	case op == ir.UToF, op == ir.SToF:
		return e.toFloat(v, x[0])
	case op.IsConversion():
		if from == vectorF64 && t.Lane() == ir.F16 { // by way of a float, it would be rounded twice
			return e.each(v, e.mask)
		}
		return e.convert(op, t, x[0])
	case op == ir.Math:
		return e.maths(v, x)
	case op == ir.FNeg && t.Lane() != ir.F16: // the C compiler can fold it into a multiply-add
		return e.Do(op, x[0])
	case op == ir.FNeg:
		return e.Emit(ir.Bitcast, t, e.DoImm(ir.Xor, e.bits(x[0]), signBit(t)))
	case from == ir.LaneMask && op == ir.Eq:
		return e.Not(e.Do(ir.Xor, x...))
	case from == ir.LaneMask && op == ir.Ne:
		return e.Do(ir.Xor, x...)
	case from == ir.LaneMask && op != ir.And && op != ir.Or && op != ir.Xor:
		return e.convert(ir.UConvert, t, e.Do(op, e.convert(ir.UConvert, vectorI32, x[0]), e.convert(ir.UConvert, vectorI32, x[len(x)-1])))
	case from.Lane() == ir.F16 && op != ir.Bitcast:
		result := e.Do(op, e.convert(ir.FConvert, vectorF32, x[0]), e.convert(ir.FConvert, vectorF32, x[1]))
		return e.Emit(ir.FConvert, t, result)
	case op.IsDivision() && t == vectorI64:
		return e.divideWide(v, x[0], x[1])
	case op.IsDivision():
		return e.divide(v, x[0], x[1])
	case op == ir.UMulHi && t == vectorI32:
		return e.Do(op, x...)
	case op == ir.UMulHi && t == vectorI64:
		return e.multiplyHigh(x[0], x[1])
	case (op == ir.UMulHi || op == ir.SMulHi) && t != vectorI64:
		extend := extension(op == ir.SMulHi)
		product := e.Do(ir.Mul, e.convert(extend, vectorI64, x[0]), e.convert(extend, vectorI64, x[1]))
		return e.convert(ir.UConvert, t, e.DoImm(ir.LShr, product, t.Bits()))
	case lacksVectorInstruction(op), op == ir.SpaceOf:
		return e.each(v, e.mask)
	}
	return e.Emit(v.Op, t, x...)
}

// multiplyHigh emits the upper halves of the unsigned products of 64-bit lanes, by long multiplication in digits of 32 bits.
func (e *emitter) multiplyHigh(x, y *ir.Value) *ir.Value {
	low := func(v *ir.Value) *ir.Value { return e.DoImm(ir.And, v, 1<<32-1) }
	high := func(v *ir.Value) *ir.Value { return e.DoImm(ir.LShr, v, 32) }
	first := e.Do(ir.Add, e.Do(ir.Mul, high(x), low(y)), high(e.Do(ir.Mul, low(x), low(y))))
	second := e.Do(ir.Add, e.Do(ir.Mul, low(x), high(y)), low(first))
	return e.Do(ir.Add, e.Do(ir.Mul, high(x), high(y)), e.Do(ir.Add, high(first), high(second)))
}

// needsWords reports whether v works on bytes or halves in a way that takes AVX-512. Narrower processors have
// few shifts and products for those, and their masks are vectors of words.
func (e *emitter) needsWords(v *ir.Value) bool {
	t := v.Args[len(v.Args)-1].Type
	return e.target.Lanes < avx512Lanes && t.IsInt() && t.Size() < 4 && (v.Op.IsShift() || v.Op.IsIntComparison() || v.Op == ir.Select || v.Op == ir.Mul && t == ir.I8)
}

// inWords does such an instruction in 32 bits. In a chain of them, the conversions between two mostly cancel.
func (e *emitter) inWords(v *ir.Value, x []*ir.Value) *ir.Value {
	words := make([]*ir.Value, len(x))
	for i, narrow := range x {
		words[i] = narrow
		if narrow.Type != ir.LaneMask {
			words[i] = e.convert(extension(v.Op.IsSigned()), vectorI32, narrow)
		}
	}
	if v.Op.IsShift() {
		words[1] = e.DoImm(ir.And, words[1], v.Type.Bits()-1)
	}
	return e.convert(ir.UConvert, v.Type|ir.Vector, e.Do(v.Op, words...))
}

// lacksVectorInstruction reports whether op is an integer operation that C has only for scalars.
func lacksVectorInstruction(op ir.Op) bool {
	return op == ir.UMulHi || op == ir.SMulHi || op == ir.Clz || op == ir.Ctz || op == ir.Popcount
}

func signBit(t ir.Type) uint64 { return 1 << (t.Bits() - 1) }

func extension(signed bool) ir.Op {
	if signed {
		return ir.SConvert
	}
	return ir.UConvert
}

func (e *emitter) bits(x *ir.Value) *ir.Value {
	return e.Emit(ir.Bitcast, ir.Int(x.Type.Size())|ir.Vector, x)
}

func (e *emitter) choose(lanes, yes, no *ir.Value) *ir.Value {
	if yes.Type == ir.LaneMask {
		return e.Do(ir.Or, e.Do(ir.And, lanes, yes), e.Do(ir.And, e.Not(lanes), no))
	}
	return e.Do(ir.Select, lanes, yes, no)
}

// each scalarizes an instruction: it runs once for each of the lanes.
func (e *emitter) each(v, lanes *ir.Value) *ir.Value {
	clone := *v
	clone.Op = ir.Each
	clone.Imm = uint64(v.Op)
	clone.Args = nil
	if v.Type != ir.Void {
		clone.Type |= ir.Vector
	}
	for _, arg := range v.Args {
		if e.shape(arg) == affine.Uniform {
			clone.Args = append(clone.Args, e.base(arg))
		} else {
			clone.Args = append(clone.Args, e.vector(arg))
		}
	}
	clone.Args = append(clone.Args, lanes)
	return e.Append(&clone)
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
	q := e.convert(toFloat, vectorF64, x)
	if e.shape(v.Args[1]) == affine.Uniform {
		// A little over the reciprocal keeps a whole quotient from falling short.
		divisor := e.base(v.Args[1])
		e.Emit(ir.Divisible, ir.Void, e.DoImm(ir.Ne, divisor, 0))
		q = e.Do(ir.FMul, q, e.splat(e.Do(ir.FDiv, e.Float(ir.F64, 1+0x1p-48), e.Emit(toFloat, ir.F64, divisor))))
	} else {
		zero := e.DoImm(ir.Eq, y, 0)
		e.refuseDivisors(zero)
		q = e.Do(ir.FDiv, q, e.convert(toFloat, vectorF64, e.Do(ir.Select, zero, ir.Bits(y.Type, 1), y)))
	}
	q = e.convert(back, x.Type, q)
	if v.Op == ir.URem || v.Op == ir.SRem {
		return e.Do(ir.Sub, x, e.Do(ir.Mul, q, y))
	}
	return q
}

// refuseDivisors fails the launch if any of the lanes whose divisor is zero is running.
func (e *emitter) refuseDivisors(zero *ir.Value) {
	e.Emit(ir.Divisible, ir.Void, e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, zero))))
}

func (e *emitter) maths(v *ir.Value, x []*ir.Value) *ir.Value {
	switch t := v.Type | ir.Vector; {
	case e.outlined[calledBy(v)] != nil:
		return e.callMaths(e.outlined[calledBy(v)], x)
	case v.Name == "fabs":
		return e.Emit(ir.Bitcast, t, e.DoImm(ir.And, e.bits(x[0]), ^signBit(t)))
	case v.Name == "copysign":
		return e.Emit(ir.Bitcast, t, e.Do(ir.Or, e.DoImm(ir.And, e.bits(x[0]), ^signBit(t)), e.DoImm(ir.And, e.bits(x[1]), signBit(t))))
	case slices.Contains(vectorMaths, v.Name), slices.Contains(e.target.Maths, v.Name):
		return e.Named(ir.Math, v.Name, t, x...)
	case t == vectorF32 && slices.Contains(e.target.RoughMaths, v.Name):
		return e.Emit(ir.FConvert, t, e.Named(ir.Math, v.Name, vectorF64, e.Emit(ir.FConvert, vectorF64, x[0])))
	}
	return e.each(v, e.mask)
}

// compareByCounting compares an id with a bound that is the same for all lanes.
// The lanes below the bound are the first few, which takes no vector to tell.
func (e *emitter) compareByCounting(v *ir.Value) *ir.Value {
	if !v.Op.IsIntComparison() || !v.Args[0].Type.IsInt() {
		return nil
	}
	id := v.Args[0]
	bound := v.Args[1]
	swapped := e.shape(v.Args[0]) == affine.Uniform
	if swapped {
		id, bound = bound, id
	}
	signed := v.Op.IsSigned()
	if e.shape(id) != (affine.Shape{Stride: 1}) || e.shape(bound) != affine.Uniform || !e.NeverWraps(id, 1, signed) {
		return nil
	}
	// Count from lane 0's own comparison, which is exact for a lone lane with any id.
	first, limit := e.base(id), e.base(bound)
	less := ir.ULt
	if signed {
		less = ir.SLt
	}
	beyond := e.Do(less, limit, first)
	gap := e.Emit(ir.UConvert, ir.I64, e.Do(ir.Sub, limit, first))
	firstLanes := func(extra uint64) *ir.Value {
		most := ir.Bits(ir.I64, e.lanes-extra)
		count := e.DoImm(ir.Add, e.Do(ir.Select, e.Do(ir.ULt, gap, most), gap, most), extra)
		return e.Emit(ir.FirstLanes, ir.LaneMask, e.Do(ir.Select, beyond, ir.Bits(ir.I64, 0), count))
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
