package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// These are instructions of OpenCL.std.
const (
	unsignedMadSat = 154
	signedMadSat   = 155
	signedMulHi    = 160
	unsignedMulHi  = 203
)

// lowerArithmetic replaces the integer instructions that a runtime lacks or gets wrong.
func (p *program) lowerArithmetic() {
	p.guardDivisions()
	p.lowerPairs()
	p.lowerMadSat()
}

// guardDivisions keeps a division from trapping. OpenCL gives a division by zero an unspecified value, and
// LLVM's back end may move a division above the test of its divisor. PoCL lets the processor
// trap, and relies on a handler of SIGFPE for the whole process, which the back end takes out.
//
//	x / y    becomes    x / (y == 0 || x == INT_MIN && y == -1 ? 1 : y)
func (p *program) guardDivisions() {
	mayTrap := func(in *spirv.Inst) bool {
		switch in.Op {
		case spirv.OpUDiv, spirv.OpSDiv, spirv.OpUMod, spirv.OpSRem, spirv.OpSMod:
			divisor, known := p.Literal(in.ID(1))
			return !known || divisor == 0 || divisor == 1<<p.Layout(in.Type).Bits-1
		}
		return false
	}
	p.replaceEach(mayTrap, func(b *spirv.Builder, _ *spirv.Function, in spirv.Inst) {
		t, x, y := in.Type, in.ID(0), in.ID(1)
		condition := conditionFor(b, t)
		equals := func(v spirv.ID, value uint64) spirv.ID {
			return b.Emit(spirv.OpIEqual, condition, v, splat(b, t, value))
		}
		traps := equals(y, 0)
		if in.Op != spirv.OpUDiv && in.Op != spirv.OpUMod {
			overflows := b.Emit(spirv.OpLogicalAnd, condition, equals(x, 1<<(laneOf(b, t).Bits-1)), equals(y, ^uint64(0)))
			traps = b.Emit(spirv.OpLogicalOr, condition, traps, overflows)
		}
		in.Args[1] = uint32(b.Emit(spirv.OpSelect, t, traps, splat(b, t, 1), y))
		b.Add(in)
	})
}

// lowerPairs replaces the instructions that give two results. OpenCL C has no such built-ins, so
// runtimes lack them, but LLVM makes them of a check for overflow, as in new[]:
//
//	{low, high} = OpUMulExtended a b    becomes    low = a * b; high = mul_hi(a, b)
//	{sum, carry} = OpIAddCarry a b      becomes    sum = a + b; carry = sum < a
func (p *program) lowerPairs() {
	hasTwoResults := func(in *spirv.Inst) bool { return in.Op >= spirv.OpIAddCarry && in.Op <= spirv.OpSMulExtended }
	p.replaceEach(hasTwoResults, func(b *spirv.Builder, _ *spirv.Function, in spirv.Inst) {
		x, y := in.ID(0), in.ID(1)
		t := b.TypeOf(x)
		var first, second spirv.ID
		switch in.Op {
		case spirv.OpIAddCarry:
			first = b.Emit(spirv.OpIAdd, t, x, y)
			second = isBelow(b, first, x)
		case spirv.OpISubBorrow:
			first = b.Emit(spirv.OpISub, t, x, y)
			second = isBelow(b, x, y)
		case spirv.OpUMulExtended:
			first = b.Emit(spirv.OpIMul, t, x, y)
			second = b.Emit(spirv.OpExtInst, t, b.Set(openCLSet), unsignedMulHi, x, y)
		default:
			first = b.Emit(spirv.OpIMul, t, x, y)
			second = b.Emit(spirv.OpExtInst, t, b.Set(openCLSet), signedMulHi, x, y)
		}
		in.Op = spirv.OpCompositeConstruct
		in.Args = []uint32{uint32(first), uint32(second)}
		b.Add(in)
	})
}

// lowerMadSat works out x * y + z at twice the width, and then clamps it. Intel's
// CPU runtime gives other results than the specification for 32 and 64 bits.
func (p *program) lowerMadSat() {
	isMadSat := func(in *spirv.Inst) bool {
		return in.Op == spirv.OpExtInst && (in.Args[1] == signedMadSat || in.Args[1] == unsignedMadSat)
	}
	p.replaceEach(isMadSat, func(b *spirv.Builder, _ *spirv.Function, in spirv.Inst) {
		t, x, y, z := in.Type, in.ID(2), in.ID(3), in.ID(4)
		do := func(op spirv.Op, left, right spirv.ID) spirv.ID { return b.Emit(op, t, left, right) }
		bits := uint64(laneOf(b, t).Bits)
		signOf := func(v spirv.ID) spirv.ID { return do(spirv.OpShiftRightArithmetic, v, splat(b, t, bits-1)) }
		low := do(spirv.OpIAdd, do(spirv.OpIMul, x, y), z)
		carry := isBelow(b, low, z)
		var fits, limit spirv.ID
		if in.Args[1] == signedMadSat {
			high := b.Emit(spirv.OpExtInst, t, in.ID(0), signedMulHi, x, y)
			high = do(spirv.OpIAdd, do(spirv.OpIAdd, high, signOf(z)), carry)
			fits = b.Emit(spirv.OpIEqual, conditionFor(b, t), high, signOf(low))
			limit = do(spirv.OpBitwiseXor, signOf(high), splat(b, t, 1<<(bits-1)-1))
		} else {
			high := b.Emit(spirv.OpExtInst, t, in.ID(0), unsignedMulHi, x, y)
			fits = b.Emit(spirv.OpIEqual, conditionFor(b, t), do(spirv.OpBitwiseOr, high, carry), b.Null(t))
			limit = splat(b, t, ^uint64(0))
		}
		in.Op = spirv.OpSelect
		in.Args = []uint32{uint32(fits), uint32(low), uint32(limit)}
		b.Add(in)
	})
}

// isBelow returns 1 in each lane where x < y, and 0 in the others.
func isBelow(b *spirv.Builder, x, y spirv.ID) spirv.ID {
	t := b.TypeOf(x)
	return b.Emit(spirv.OpSelect, t, b.Emit(spirv.OpULessThan, conditionFor(b, t), x, y), splat(b, t, 1), b.Null(t))
}

// laneOf returns the type of a vector's lanes, or a scalar's own.
func laneOf(b *spirv.Builder, t spirv.ID) *spirv.Type {
	if vector := b.Layout(t); vector.Kind == spirv.Vector {
		return vector.Elem
	}
	return b.Layout(t)
}

// withLanesOf returns the scalar type lane, or a vector of it if t is a vector.
func withLanesOf(b *spirv.Builder, t, lane spirv.ID) spirv.ID {
	if vector := b.Layout(t); vector.Kind == spirv.Vector {
		return b.Declare(spirv.OpTypeVector, 0, lane, spirv.ID(vector.Len))
	}
	return lane
}

// conditionFor returns the type of a comparison of two values of type t.
func conditionFor(b *spirv.Builder, t spirv.ID) spirv.ID { return withLanesOf(b, t, b.Bool()) }

// splat returns the integer constant of type t that has a value in each lane.
func splat(b *spirv.Builder, t spirv.ID, value uint64) spirv.ID {
	lane := b.Constant(laneOf(b, t).Bits, value)
	if vector := b.Layout(t); vector.Kind == spirv.Vector {
		return b.Declare(spirv.OpConstantComposite, t, slices.Repeat([]spirv.ID{lane}, int(vector.Len))...)
	}
	return lane
}
