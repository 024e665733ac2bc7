package spirv

import (
	"math"
	"math/bits"
)

// lane is one lane of an instruction, with its operands.
type lane struct {
	w        *item
	operands []*value
	index    int
	size     uint64 // of the result
}

// These read an operand as unsigned, as signed and as a float.
func (l lane) u(i int) uint64  { return l.w.get(l.operands[i], l.index) }
func (l lane) s(i int) int64   { return l.w.signed(l.operands[i], l.index) }
func (l lane) f(i int) float64 { return l.w.float(l.operands[i], l.index) }

// float returns the bits of a result.
func (l lane) float(result float64) uint64 { return bitsOf(result, l.size) }

func (l lane) isUnordered() bool { return math.IsNaN(l.f(0)) || math.IsNaN(l.f(1)) }

func truth(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// operation returns the bits of one lane of a result. Any excess is cut off.
type operation func(lane) uint64

// zeoffload has made sure that no divisor is zero.
var operations = map[uint32]operation{
	109: func(l lane) uint64 { return uint64(l.f(0)) },         // ConvertFToU
	110: func(l lane) uint64 { return uint64(int64(l.f(0))) },  // ConvertFToS
	111: func(l lane) uint64 { return bitsOf(l.s(0), l.size) }, // ConvertSToF
	112: func(l lane) uint64 { return bitsOf(l.u(0), l.size) }, // ConvertUToF
	113: func(l lane) uint64 { return l.u(0) },                 // UConvert
	114: func(l lane) uint64 { return uint64(l.s(0)) },         // SConvert
	115: func(l lane) uint64 { return l.float(l.f(0)) },        // FConvert
	117: func(l lane) uint64 { return l.u(0) },                 // ConvertPtrToU
	120: func(l lane) uint64 { return l.u(0) },                 // ConvertUToPtr
	121: func(l lane) uint64 { return l.u(0) },                 // PtrCastToGeneric
	122: func(l lane) uint64 { return l.u(0) },                 // GenericCastToPtr

	126: func(l lane) uint64 { return -l.u(0) },                           // SNegate
	127: func(l lane) uint64 { return l.u(0) ^ 1<<(8*l.size-1) },          // FNegate
	128: func(l lane) uint64 { return l.u(0) + l.u(1) },                   // IAdd
	129: func(l lane) uint64 { return l.float(l.f(0) + l.f(1)) },          // FAdd
	130: func(l lane) uint64 { return l.u(0) - l.u(1) },                   // ISub
	131: func(l lane) uint64 { return l.float(l.f(0) - l.f(1)) },          // FSub
	132: func(l lane) uint64 { return l.u(0) * l.u(1) },                   // IMul
	133: func(l lane) uint64 { return l.float(l.f(0) * l.f(1)) },          // FMul
	134: func(l lane) uint64 { return l.u(0) / l.u(1) },                   // UDiv
	135: func(l lane) uint64 { return uint64(l.s(0) / l.s(1)) },           // SDiv
	136: func(l lane) uint64 { return l.float(l.f(0) / l.f(1)) },          // FDiv
	137: func(l lane) uint64 { return l.u(0) % l.u(1) },                   // UMod
	138: func(l lane) uint64 { return uint64(l.s(0) % l.s(1)) },           // SRem
	140: func(l lane) uint64 { return l.float(math.Mod(l.f(0), l.f(1))) }, // FRem
	142: func(l lane) uint64 { return l.float(l.f(0) * l.f(1)) },          // VectorTimesScalar

	156: func(l lane) uint64 { return truth(math.IsNaN(l.f(0))) },    // IsNan
	157: func(l lane) uint64 { return truth(math.IsInf(l.f(0), 0)) }, // IsInf
	162: func(l lane) uint64 { return truth(!l.isUnordered()) },      // Ordered
	163: func(l lane) uint64 { return truth(l.isUnordered()) },       // Unordered
	164: func(l lane) uint64 { return truth(l.u(0) == l.u(1)) },      // LogicalEqual
	165: func(l lane) uint64 { return truth(l.u(0) != l.u(1)) },      // LogicalNotEqual
	166: func(l lane) uint64 { return l.u(0) | l.u(1) },              // LogicalOr
	167: func(l lane) uint64 { return l.u(0) & l.u(1) },              // LogicalAnd
	168: func(l lane) uint64 { return l.u(0) ^ 1 },                   // LogicalNot

	170: func(l lane) uint64 { return truth(l.u(0) == l.u(1)) }, // IEqual
	171: func(l lane) uint64 { return truth(l.u(0) != l.u(1)) }, // INotEqual
	172: func(l lane) uint64 { return truth(l.u(0) > l.u(1)) },  // UGreaterThan
	173: func(l lane) uint64 { return truth(l.s(0) > l.s(1)) },  // SGreaterThan
	174: func(l lane) uint64 { return truth(l.u(0) >= l.u(1)) }, // UGreaterThanEqual
	175: func(l lane) uint64 { return truth(l.s(0) >= l.s(1)) }, // SGreaterThanEqual
	176: func(l lane) uint64 { return truth(l.u(0) < l.u(1)) },  // ULessThan
	177: func(l lane) uint64 { return truth(l.s(0) < l.s(1)) },  // SLessThan
	178: func(l lane) uint64 { return truth(l.u(0) <= l.u(1)) }, // ULessThanEqual
	179: func(l lane) uint64 { return truth(l.s(0) <= l.s(1)) }, // SLessThanEqual
	401: func(l lane) uint64 { return truth(l.u(0) == l.u(1)) }, // PtrEqual
	402: func(l lane) uint64 { return truth(l.u(0) != l.u(1)) }, // PtrNotEqual

	180: func(l lane) uint64 { return truth(l.f(0) == l.f(1)) },                     // FOrdEqual
	181: func(l lane) uint64 { return truth(l.isUnordered() || l.f(0) == l.f(1)) },  // FUnordEqual
	182: func(l lane) uint64 { return truth(!l.isUnordered() && l.f(0) != l.f(1)) }, // FOrdNotEqual
	183: func(l lane) uint64 { return truth(l.f(0) != l.f(1)) },                     // FUnordNotEqual
	184: func(l lane) uint64 { return truth(l.f(0) < l.f(1)) },                      // FOrdLessThan
	185: func(l lane) uint64 { return truth(l.isUnordered() || l.f(0) < l.f(1)) },   // FUnordLessThan
	186: func(l lane) uint64 { return truth(l.f(0) > l.f(1)) },                      // FOrdGreaterThan
	187: func(l lane) uint64 { return truth(l.isUnordered() || l.f(0) > l.f(1)) },   // FUnordGreaterThan
	188: func(l lane) uint64 { return truth(l.f(0) <= l.f(1)) },                     // FOrdLessThanEqual
	189: func(l lane) uint64 { return truth(l.isUnordered() || l.f(0) <= l.f(1)) },  // FUnordLessThanEqual
	190: func(l lane) uint64 { return truth(l.f(0) >= l.f(1)) },                     // FOrdGreaterThanEqual
	191: func(l lane) uint64 { return truth(l.isUnordered() || l.f(0) >= l.f(1)) },  // FUnordGreaterThanEqual

	194: func(l lane) uint64 { return l.u(0) >> l.u(1) },                 // ShiftRightLogical
	195: func(l lane) uint64 { return uint64(l.s(0) >> l.u(1)) },         // ShiftRightArithmetic
	196: func(l lane) uint64 { return l.u(0) << l.u(1) },                 // ShiftLeftLogical
	197: func(l lane) uint64 { return l.u(0) | l.u(1) },                  // BitwiseOr
	198: func(l lane) uint64 { return l.u(0) ^ l.u(1) },                  // BitwiseXor
	199: func(l lane) uint64 { return l.u(0) & l.u(1) },                  // BitwiseAnd
	200: func(l lane) uint64 { return ^l.u(0) },                          // Not
	205: func(l lane) uint64 { return uint64(bits.OnesCount64(l.u(0))) }, // BitCount
}

func unary(function func(float64) float64) operation {
	return func(l lane) uint64 { return l.float(function(l.f(0))) }
}

func dyadic(function func(x, y float64) float64) operation {
	return func(l lane) uint64 { return l.float(function(l.f(0), l.f(1))) }
}

// preferNumber makes fmin of math.Min, and fmax of math.Max.
func preferNumber(choose func(x, y float64) float64) operation {
	return dyadic(func(x, y float64) float64 {
		switch {
		case math.IsNaN(x):
			return y
		case math.IsNaN(y):
			return x
		}
		return choose(x, y)
	})
}

// fma must round once. For floats the product is exact as a double, and the sum is rounded to odd, which keeps a trace of what was lost.
func fma(l lane) uint64 {
	sum := math.FMA(l.f(0), l.f(1), l.f(2))
	if l.size == 8 || math.IsInf(sum, 0) {
		return l.float(sum)
	}
	product := float64(l.f(0) * l.f(1))
	part := sum - product
	lost := (product - (sum - part)) + (l.f(2) - part)
	if lost != 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return l.float(sum)
}

// highProduct returns the upper half of an unsigned product.
func highProduct(l lane) uint64 {
	high, low := bits.Mul64(l.u(0), l.u(1))
	if l.size == 8 {
		return high
	}
	return low >> (8 * l.size)
}

// signedHighProduct corrects highProduct, which takes a negative factor of n bits to be 2ⁿ larger than it is.
func signedHighProduct(l lane) uint64 {
	return highProduct(l) - truth(l.s(0) < 0)*l.u(1) - truth(l.s(1) < 0)*l.u(0)
}

// functions are those of the instruction set OpenCL.std.
var functions = map[uint32]operation{
	12: unary(math.Ceil),
	13: dyadic(math.Copysign),
	14: unary(math.Cos),
	19: unary(math.Exp),
	23: unary(math.Abs),
	25: unary(math.Floor),
	26: fma,
	27: preferNumber(math.Max),
	28: preferNumber(math.Min),
	29: dyadic(math.Mod),
	37: unary(math.Log),
	42: fma, // mad
	48: dyadic(math.Pow),
	53: unary(math.RoundToEven),
	55: unary(math.Round),
	57: unary(math.Sin),
	61: unary(math.Sqrt),
	66: unary(math.Trunc),

	141: func(l lane) uint64 { return uint64(max(l.s(0), -l.s(0))) },                        // s_abs
	151: func(l lane) uint64 { return 8*l.size - uint64(bits.Len64(l.u(0))) },               // clz
	152: func(l lane) uint64 { return min(uint64(bits.TrailingZeros64(l.u(0))), 8*l.size) }, // ctz
	156: func(l lane) uint64 { return uint64(max(l.s(0), l.s(1))) },                         // s_max
	157: func(l lane) uint64 { return max(l.u(0), l.u(1)) },                                 // u_max
	158: func(l lane) uint64 { return uint64(min(l.s(0), l.s(1))) },                         // s_min
	159: func(l lane) uint64 { return min(l.u(0), l.u(1)) },                                 // u_min
	160: signedHighProduct,                                                                  // s_mul_hi
	166: operations[205],                                                                    // popcount
	201: func(l lane) uint64 { return l.u(0) },                                              // u_abs
	203: highProduct,                                                                        // u_mul_hi
}

// arithmeticStep compiles an instruction that works on each lane by itself. It returns nil for any other.
func (m *Module) arithmeticStep(in instruction) step {
	const opExtInst = 12
	compute, ids := operations[in.op], in.operands
	if in.op == opExtInst { // zeoffload leaves no other instruction set
		compute, ids = functions[in.operands[1]], in.operands[2:]
		if compute == nil {
			refuse("it has the function %d of OpenCL.std", in.operands[1])
		}
	}
	if compute == nil {
		return nil
	}
	operands, t := m.valuesOf(ids...), in.result.typ
	return func(w *item) {
		for i := range t.lanes {
			w.set(in.result, i, compute(lane{w, operands, i, t.laneSize}))
		}
	}
}
