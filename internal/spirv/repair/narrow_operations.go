package repair

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/multiword"
)

// This file expands each arithmetic instruction on odd integers, for NarrowIntegers.

// evaluate emits the code that computes an instruction's result, and returns the id of that result.
func (n *narrowing) evaluate(in *spirv.Inst) spirv.ID {
	if in.Result == 0 || in.Type == 0 {
		refuseOperation(in, in.Op.String())
	}
	t := n.Layout(in.Type)
	var lanes []multiword.Int
	switch in.Op {
	case spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended, spirv.OpSMulExtended:
		return n.extended(in, t)
	case spirv.OpCompositeInsert:
		return n.insertLane(in)
	case spirv.OpCompositeExtract:
		lanes = n.extractLane(in)
	case spirv.OpLoad:
		lanes = n.load(in, t)
	case spirv.OpBitcast:
		x := n.whole(in.ID(0))
		if x.Bits() != widthOf(t) {
			refuseAt(in, "casts %d bits to %d", x.Bits(), widthOf(t))
		}
		lanes = split(x, t)
	case spirv.OpCompositeConstruct:
		lanes = n.construct(in)
	case spirv.OpVectorShuffle, spirv.OpVectorExtractDynamic, spirv.OpVectorInsertDynamic:
		lanes = n.permute(in)
	case spirv.OpExtInst:
		op := openCLOperation(in)
		lanes = n.lanewise(in, in.Args[2:], t, op)
	default:
		lanes = n.lanewise(in, in.Args, t, n.coreOperation(in, t))
	}
	n.known[in.Result] = fit(in, lanes, t)
	return n.pack(n.known[in.Result], t)
}

func refuseOperation(in *spirv.Inst, name string) {
	spirv.Refuse("%s at byte %d is not supported on integers of an odd width", name, in.Offset)
}

// laneOp computes one lane of a result. The caller truncates or zero-extends it to the result's width.
type laneOp struct {
	operands int
	// alike is the number of leading operands that are resized to the width of the first.
	alike   int
	compute func(x []multiword.Int) multiword.Int
}

func unary(op func(x multiword.Int) multiword.Int) laneOp {
	return laneOp{1, 1, func(x []multiword.Int) multiword.Int { return op(x[0]) }}
}

func binary(op func(x, y multiword.Int) multiword.Int) laneOp {
	return laneOp{2, 2, func(x []multiword.Int) multiword.Int { return op(x[0], x[1]) }}
}

func ternary(op func(x, y, z multiword.Int) multiword.Int) laneOp {
	return laneOp{3, 3, func(x []multiword.Int) multiword.Int { return op(x[0], x[1], x[2]) }}
}

func withSign(op func(x, y multiword.Int, signed bool) multiword.Int, signed bool) laneOp {
	return binary(func(x, y multiword.Int) multiword.Int { return op(x, y, signed) })
}

// lanewise applies op to each lane of the operands. A scalar operand is used for every lane.
func (n *narrowing) lanewise(in *spirv.Inst, ids []uint32, t *spirv.Type, op laneOp) []multiword.Int {
	if len(ids) < op.operands {
		refuseAt(in, "has %d operands; expected %d", len(ids), op.operands)
	}
	operands := make([][]multiword.Int, op.operands)
	for i := range operands {
		operands[i] = n.lanes(spirv.ID(ids[i]))
		if count := len(operands[i]); count != 1 && count != laneCount(t) {
			refuseAt(in, "%d lanes stand where %d are expected", count, laneCount(t))
		}
	}
	result := make([]multiword.Int, laneCount(t))
	for lane := range result {
		x := make([]multiword.Int, len(operands))
		for i, lanes := range operands {
			x[i] = lanes[lane%len(lanes)]
			if i < op.alike {
				x[i] = x[i].Field(0, x[0].Bits())
			}
		}
		result[lane] = op.compute(x)
	}
	return result
}

// coreOperation returns the laneOp of a core instruction whose result has type t.
func (n *narrowing) coreOperation(in *spirv.Inst, t *spirv.Type) laneOp {
	if op, ok := integerOperations[in.Op]; ok {
		return op
	}
	bits := laneBits(t)
	saturate := n.Decoration(in.Result, spirv.DecorationSaturatedConversion) != nil
	rounding := func(usual multiword.Rounding) multiword.Rounding {
		if mode := n.Decoration(in.Result, spirv.DecorationFPRoundingMode); mode != nil {
			return multiword.Rounding(mode.Word(2))
		}
		return usual
	}
	return unary(func(x multiword.Int) multiword.Int {
		switch in.Op {
		case spirv.OpUConvert, spirv.OpSConvert:
			signed := in.Op == spirv.OpSConvert
			if saturate {
				return x.Saturate(signed, bits, signed)
			}
			return x.Resize(bits, signed)
		case spirv.OpSatConvertSToU, spirv.OpSatConvertUToS:
			return x.Saturate(in.Op == spirv.OpSatConvertSToU, bits, in.Op == spirv.OpSatConvertUToS)
		case spirv.OpConvertUToF, spirv.OpConvertSToF:
			return x.ToFloat(in.Op == spirv.OpConvertSToF, bits, rounding(multiword.ToNearest))
		case spirv.OpConvertFToU, spirv.OpConvertFToS:
			return x.FromFloat(in.Op == spirv.OpConvertFToS, bits, rounding(multiword.ToZero), saturate)
		}
		refuseOperation(in, in.Op.String())
		return x
	})
}

func identity(x multiword.Int) multiword.Int { return x }

func greater(x, y multiword.Int, signed bool) multiword.Int { return y.Less(x, signed) }
func atMost(x, y multiword.Int, signed bool) multiword.Int  { return y.Less(x, signed).Not() }
func atLeast(x, y multiword.Int, signed bool) multiword.Int { return x.Less(y, signed).Not() }

// shift adapts a binary operation so that its second operand, a shift count, keeps its own width.
func shift(op laneOp) laneOp { return laneOp{2, 1, op.compute} }

var integerOperations = map[spirv.Op]laneOp{
	spirv.OpCopyObject: unary(identity), spirv.OpExpectKHR: unary(identity),
	spirv.OpConvertPtrToU: unary(identity), spirv.OpConvertUToPtr: unary(identity),

	spirv.OpIAdd: binary(multiword.Int.Add), spirv.OpISub: binary(multiword.Int.Sub), spirv.OpIMul: binary(multiword.Int.Mul),
	spirv.OpUDiv: withSign(multiword.Int.Div, false), spirv.OpSDiv: withSign(multiword.Int.Div, true),
	spirv.OpUMod: withSign(multiword.Int.Rem, false), spirv.OpSRem: withSign(multiword.Int.Rem, true),
	spirv.OpSMod:    binary(signedModulo),
	spirv.OpSNegate: unary(multiword.Int.Negate),

	spirv.OpBitwiseAnd: binary(multiword.Int.And), spirv.OpBitwiseOr: binary(multiword.Int.Or), spirv.OpBitwiseXor: binary(multiword.Int.Xor),
	spirv.OpNot: unary(multiword.Int.Not), spirv.OpBitReverse: unary(multiword.Int.Reverse), spirv.OpBitCount: unary(multiword.Int.OnesCount),
	spirv.OpShiftLeftLogical:     shift(binary(multiword.Int.ShiftLeft)),
	spirv.OpShiftRightLogical:    shift(withSign(multiword.Int.ShiftRight, false)),
	spirv.OpShiftRightArithmetic: shift(withSign(multiword.Int.ShiftRight, true)),
	spirv.OpBitFieldInsert:       {4, 2, insertField},
	spirv.OpBitFieldUExtract:     extractField(false),
	spirv.OpBitFieldSExtract:     extractField(true),

	spirv.OpIEqual:    binary(multiword.Int.Equal),
	spirv.OpINotEqual: binary(func(x, y multiword.Int) multiword.Int { return x.Equal(y).Not() }),
	spirv.OpULessThan: withSign(multiword.Int.Less, false), spirv.OpSLessThan: withSign(multiword.Int.Less, true),
	spirv.OpUGreaterThan: withSign(greater, false), spirv.OpSGreaterThan: withSign(greater, true),
	spirv.OpULessThanEqual: withSign(atMost, false), spirv.OpSLessThanEqual: withSign(atMost, true),
	spirv.OpUGreaterThanEqual: withSign(atLeast, false), spirv.OpSGreaterThanEqual: withSign(atLeast, true),
	spirv.OpSelect: {3, 1, func(x []multiword.Int) multiword.Int {
		return x[0].Field(0, 1).Select(x[1], x[2].Field(0, x[1].Bits()))
	}},
}

// signedModulo gives the remainder the divisor's sign.
func signedModulo(x, y multiword.Int) multiword.Int {
	rest := x.Rem(y, true)
	wrongSign := rest.Xor(y).Negative().And(rest.IsZero().Not())
	return wrongSign.Select(rest.Add(y), rest)
}

func insertField(x []multiword.Int) multiword.Int {
	base, field, offset, count := x[0], x[1], x[2], x[3]
	mask := base.Like(0).Not().ShiftLeft(count).Not().ShiftLeft(offset)
	return blend(base, field.ShiftLeft(offset), mask)
}

// blend takes the bits of y where mask has ones, and the others from x.
func blend(x, y, mask multiword.Int) multiword.Int { return x.Xor(y).And(mask).Xor(x) }

func extractField(signed bool) laneOp {
	return laneOp{3, 1, func(x []multiword.Int) multiword.Int {
		base, offset, count := x[0], x[1], x[2].Field(0, 32)
		spare := count.Like(uint64(base.Bits())).Sub(count)
		return base.ShiftRight(offset, false).ShiftLeft(spare).ShiftRight(spare, signed)
	}}
}

// extended computes an instruction such as OpIAddCarry, whose result is a structure of a low and a high half.
func (n *narrowing) extended(in *spirv.Inst, result *spirv.Type) spirv.ID {
	if result.Kind != spirv.Struct || result.Len != 2 {
		refuseAt(in, "its result is not a pair")
	}
	t := n.Layout(n.TypeOf(in.ID(0)))
	bits := laneBits(t)
	exact := n.lanewise(in, in.Args, t, binary(func(x, y multiword.Int) multiword.Int {
		switch in.Op {
		case spirv.OpIAddCarry:
			return x.Field(0, bits+1).Add(y.Field(0, bits+1))
		case spirv.OpISubBorrow:
			return x.Field(0, bits+1).Sub(y.Field(0, bits+1))
		}
		return fullProduct(x, y, in.Op == spirv.OpSMulExtended)
	}))
	var halves [2][]multiword.Int
	for _, x := range exact {
		halves[0] = append(halves[0], x)
		halves[1] = append(halves[1], x.Field(bits, bits))
	}
	pair := n.Null(in.Type)
	for i, lanes := range halves {
		member := result.Fields[i].Type
		pair = n.emitter.Emit(spirv.OpCompositeInsert, in.Type, n.pack(fit(in, lanes, member), member), pair, spirv.ID(i))
	}
	return pair
}

func fullProduct(x, y multiword.Int, signed bool) multiword.Int {
	return x.Resize(2*x.Bits(), signed).Mul(y.Resize(2*x.Bits(), signed))
}

// openCLOperation returns the integer function of OpenCL.std that an instruction calls.
func openCLOperation(in *spirv.Inst) laneOp {
	name := spirv.OpenCLStd(in.Args[1]).String()
	base, signed := strings.CutPrefix(name, "s_")
	// exact computes with enough bits for any sum of two operands, and for a sign.
	exact := func(op func(x, y multiword.Int) multiword.Int, x, y multiword.Int) multiword.Int {
		return op(x.Resize(x.Bits()+2, signed), y.Resize(x.Bits()+2, signed))
	}
	mulHigh := func(x, y multiword.Int) multiword.Int { return fullProduct(x, y, signed).Field(x.Bits(), x.Bits()) }
	switch strings.TrimPrefix(base, "u_") {
	case "clz":
		return unary(multiword.Int.LeadingZeros)
	case "ctz":
		return unary(multiword.Int.TrailingZeros)
	case "popcount":
		return unary(multiword.Int.OnesCount)
	case "min":
		return withSign(multiword.Int.Min, signed)
	case "max":
		return withSign(multiword.Int.Max, signed)
	case "clamp":
		return ternary(func(x, low, high multiword.Int) multiword.Int { return x.Max(low, signed).Min(high, signed) })
	case "abs":
		if signed {
			return unary(multiword.Int.Abs)
		}
		return unary(identity)
	case "abs_diff":
		return binary(func(x, y multiword.Int) multiword.Int { return exact(multiword.Int.Sub, x, y).Abs() })
	case "add_sat":
		return binary(func(x, y multiword.Int) multiword.Int {
			return exact(multiword.Int.Add, x, y).Saturate(true, x.Bits(), signed)
		})
	case "sub_sat":
		return binary(func(x, y multiword.Int) multiword.Int {
			return exact(multiword.Int.Sub, x, y).Saturate(true, x.Bits(), signed)
		})
	case "hadd":
		return binary(func(x, y multiword.Int) multiword.Int { return exact(multiword.Int.Add, x, y).Field(1, x.Bits()) })
	case "rhadd":
		return binary(func(x, y multiword.Int) multiword.Int {
			sum := exact(multiword.Int.Add, x, y)
			return sum.Add(sum.Like(1)).Field(1, x.Bits())
		})
	case "mul_hi":
		return binary(mulHigh)
	case "mad_hi":
		return ternary(func(x, y, z multiword.Int) multiword.Int { return mulHigh(x, y).Add(z) })
	case "mad_sat":
		return ternary(func(x, y, z multiword.Int) multiword.Int {
			return fullProduct(x, y, signed).Add(z.Resize(2*x.Bits(), signed)).Saturate(signed, x.Bits(), signed)
		})
	case "rotate":
		return binary(func(x, count multiword.Int) multiword.Int {
			width := x.Like(uint64(x.Bits()))
			count = count.Rem(width, false)
			return x.ShiftLeft(count).Or(x.ShiftRight(width.Sub(count), false))
		})
	case "bitselect":
		return ternary(blend)
	}
	refuseOperation(in, "OpenCL.std's "+name)
	return laneOp{}
}

// permute computes the instructions that choose among the lanes of vectors.
func (n *narrowing) permute(in *spirv.Inst) (result []multiword.Int) {
	lanes := n.lanes(in.ID(0))
	bits := lanes[0].Bits()
	if in.Op == spirv.OpVectorShuffle {
		lanes = slices.Concat(lanes, n.lanes(in.ID(1)))
		for _, index := range in.Args[2:] {
			result = append(result, lanes[int(index)%len(lanes)]) // an undefined index may select any lane
		}
		return result
	}
	index := n.whole(in.ID(len(in.Args)-1)).Field(0, 32)
	if in.Op == spirv.OpVectorExtractDynamic {
		chosen := lanes[0]
		for i, lane := range lanes {
			chosen = index.Equal(index.Like(uint64(i))).Select(lane, chosen)
		}
		return []multiword.Int{chosen}
	}
	value := n.whole(in.ID(1)).Field(0, bits)
	for i, lane := range lanes {
		result = append(result, index.Equal(index.Like(uint64(i))).Select(value, lane))
	}
	return result
}

// findLane follows a path of indexes that ends at a lane of an odd vector. It returns the vector's type and
// lanes, the path to the vector, and the lane's index.
func (n *narrowing) findLane(in *spirv.Inst, composite spirv.ID, path []uint32) (t *spirv.Type, lanes []multiword.Int, outer []spirv.ID, lane int) {
	t = n.oddVectorAt(n.TypeOf(composite), path)
	if t == nil || uint64(path[len(path)-1]) >= t.Len {
		refuseAt(in, "its indexes lead to no lane")
	}
	for _, index := range path[:len(path)-1] {
		outer = append(outer, spirv.ID(index))
	}
	if len(outer) > 0 {
		composite = n.emitter.Emit(spirv.OpCompositeExtract, t.Def.Result, append([]spirv.ID{composite}, outer...)...)
	}
	return t, n.lanes(composite), outer, int(path[len(path)-1])
}

func (n *narrowing) extractLane(in *spirv.Inst) []multiword.Int {
	_, lanes, _, lane := n.findLane(in, in.ID(0), in.Args[1:])
	return lanes[lane : lane+1]
}

func (n *narrowing) insertLane(in *spirv.Inst) spirv.ID {
	t, lanes, outer, lane := n.findLane(in, in.ID(1), in.Args[2:])
	lanes = slices.Clone(lanes)
	lanes[lane] = n.whole(in.ID(0)).Field(0, laneBits(t))
	vector := n.pack(lanes, t)
	if len(outer) == 0 {
		n.known[in.Result] = lanes
		return vector
	}
	return n.emitter.Emit(spirv.OpCompositeInsert, in.Type, append([]spirv.ID{vector, in.ID(1)}, outer...)...)
}
