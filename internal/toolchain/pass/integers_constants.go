package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// LLVM 22's back end keeps only the low 64 bits of a constant, and fails on a constant of over 128 bits. So
// constants of over 64 bits are hidden from it, and rebuilt in the SPIR-V. As an instruction's operand, such a
// constant becomes a call of a marker. Inside another constant a call is not allowed, so it becomes a token: a
// 64-bit number that encodes its index in the list of hidden constants.

// firstToken keeps the tokens distinct from any constant that the back end creates itself.
const firstToken = 0x5ac3_96e1 << 32

func isWideConstant(v llvm.Value) bool { return v.IsConstantInt() && v.Type().Bits() > 64 }

// replaceConstants applies change to each initial value, and to each operand of an instruction.
func (u *unit) replaceConstants(change func(llvm.Value) llvm.Value) {
	for _, v := range u.Variables() {
		if !v.IsDeclaration() {
			v.SetInitializer(change(v.Initializer()))
		}
	}
	for _, in := range u.Instructions() {
		replaceOperands(in, change)
	}
}

func replaceOperands(in llvm.Value, change func(llvm.Value) llvm.Value) {
	for i, operand := range in.Operands() {
		if changed := change(operand); changed != operand {
			in.SetOperand(i, changed)
		}
	}
}

// zeroIfUndefined replaces undef and poison values of odd widths by zero, as both back ends fail on them.
func zeroIfUndefined(v llvm.Value) llvm.Value {
	if v.IsUndefined() && isOdd(v) {
		return v.Type().Null()
	}
	return v.MapMembers(zeroIfUndefined)
}

func (u *unit) hideWideConstants() {
	for _, f := range u.Functions() {
		calls := map[llvm.Value]llvm.Value{}
		for _, in := range f.Instructions() {
			replaceOperands(in, func(operand llvm.Value) llvm.Value {
				if !isWideConstant(operand) {
					return operand
				}
				if calls[operand].IsNil() {
					calls[operand] = u.constantCall(f, operand)
				}
				return calls[operand]
			})
		}
	}
	u.replaceConstants(u.withTokens)
}

// constantCall adds, at the start of a function, a call of a marker that stands for the constant.
func (u *unit) constantCall(f, constant llvm.Value) (call llvm.Value) {
	op := operation{op: spirv.OpConstant, constant: u.numberOf(constant)}
	u.Before(f.FirstInstruction(), func(b llvm.Builder) { call = u.callMarker(b, op, constant.Type()) })
	return call
}

func (u *unit) numberOf(constant llvm.Value) int {
	if _, listed := u.hidden.numbers[constant]; !listed {
		u.hidden.numbers[constant] = len(u.hidden.constants)
		u.hidden.constants = append(u.hidden.constants, u.Digits(constant))
	}
	return u.hidden.numbers[constant]
}

func (u *unit) withTokens(constant llvm.Value) llvm.Value {
	if isWideConstant(constant) {
		return constant.Type().Const(firstToken + uint64(u.numberOf(constant)))
	}
	return constant.MapMembers(u.withTokens)
}

func (u *unit) restoreWideConstants(e *spirv.Editor) {
	with := map[spirv.ID]spirv.ID{}
	for _, in := range e.Globals {
		if in.Op != spirv.OpConstant || e.Layout(in.Type).Bits <= 64 {
			continue
		}
		if number := in.Literal(0) - firstToken; number < uint64(len(u.hidden.constants)) {
			with[in.Result] = wideConstant(e, in.Type, u.hidden.constants[number])
		}
	}
	if len(with) > 0 {
		e.Replace(with)
		e.Compact()
	}
}

// wideConstant adds a constant expression that builds a wide integer from its digits. A plain OpConstant won't
// do: in a module from LLVM 22, repair.NarrowIntegers would refuse it as possibly truncated.
func wideConstant(e *spirv.Editor, t spirv.ID, digits []uint64) spirv.ID {
	compute := func(op spirv.Op, operands ...spirv.ID) spirv.ID {
		return e.Declare(spirv.OpSpecConstantOp, t, append([]spirv.ID{spirv.ID(op)}, operands...)...)
	}
	value := e.Null(t)
	for _, digit := range slices.Backward(digits) {
		shifted := compute(spirv.OpShiftLeftLogical, value, e.Constant(32, 64))
		value = compute(spirv.OpBitwiseOr, shifted, compute(spirv.OpUConvert, e.Constant(64, digit)))
	}
	return value
}
