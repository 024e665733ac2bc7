package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// lowerArithmetic replaces the instructions that give two results. OpenCL C has no such built-ins, so
// runtimes lack them, but LLVM makes them of a check for overflow, as in new[]:
//
//	{low, high} = OpUMulExtended a b    becomes    low = a * b; high = mul_hi(a, b)
//	{sum, carry} = OpIAddCarry a b      becomes    sum = a + b; carry = sum < a
func (p *program) lowerArithmetic() {
	hasTwoResults := func(in *spirv.Inst) bool { return in.Op >= spirv.OpIAddCarry && in.Op <= spirv.OpSMulExtended }
	p.replaceEach(hasTwoResults, func(b *spirv.Builder, _ *spirv.Function, in spirv.Inst) {
		const signedMulHi, unsignedMulHi = 160, 203 // in OpenCL.std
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

// isBelow returns 1 in each lane where x < y, and 0 in the others.
func isBelow(b *spirv.Builder, x, y spirv.ID) spirv.ID {
	t := b.Layout(b.TypeOf(x))
	condition := b.Bool()
	var one spirv.ID
	if t.Kind == spirv.Vector {
		condition = b.Declare(spirv.OpTypeVector, 0, condition, spirv.ID(t.Len))
		lanes := slices.Repeat([]spirv.ID{b.Constant(t.Elem.Bits, 1)}, int(t.Len))
		one = b.Declare(spirv.OpConstantComposite, t.Def.Result, lanes...)
	} else {
		one = b.Constant(t.Bits, 1)
	}
	return b.Emit(spirv.OpSelect, t.Def.Result, b.Emit(spirv.OpULessThan, condition, x, y), one, b.Null(t.Def.Result))
}
