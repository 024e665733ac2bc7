package spirv

import "errors"

// Literal returns the bits of a scalar constant. That may be an
// OpSpecConstantOp on integers and Booleans whose result is defined.
func (m *Module) Literal(id ID) (value uint64, ok bool) {
	const maxSteps = 1024 // operands may be shared, or lead back to their own result
	e := evaluation{m, maxSteps}
	v, ok := e.value(id)
	return v.bits, ok
}

// evaluation evaluates a constant expression in a bounded number of steps.
type evaluation struct {
	m     *Module
	steps int
}

// scalar is the value of a constant. Its width is 1 for a Boolean, and 0 for a type that is not an integer.
type scalar struct {
	bits  uint64
	width uint32
}

func (s scalar) signed() int64 { return int64(s.bits<<(64-s.width)) >> (64 - s.width) }

func (e *evaluation) value(id ID) (v scalar, ok bool) {
	in := e.m.Def(id)
	e.steps--
	if in == nil || e.steps < 0 {
		return v, false
	}
	switch t := e.m.Def(in.Type); {
	case t != nil && t.Op == OpTypeBool:
		v.width = 1
	case t != nil && t.Op == OpTypeInt && t.Args[0] <= 64:
		v.width = t.Args[0]
	}
	switch in.Op {
	case OpConstant, OpSpecConstant:
		v.bits = in.Literal(0)
		ok = true
	case OpConstantTrue, OpSpecConstantTrue:
		v.bits = 1
		ok = true
	case OpConstantNull, OpConstantFalse, OpSpecConstantFalse:
		ok = true
	case OpSpecConstantOp:
		if v.width > 0 {
			v.bits, ok = e.operation(Op(in.Args[0]), in.Args[1:])
		}
	}
	if v.width > 0 {
		v.bits &= 1<<v.width - 1
	}
	return v, ok
}

func (e *evaluation) operation(op Op, ids []uint32) (bits uint64, ok bool) {
	var args [3]scalar
	if s := op.shape(); s == nil || len(ids) != s.required || len(ids) > len(args) {
		return 0, false
	}
	for i, id := range ids {
		args[i], ok = e.value(ID(id))
		if !ok || args[i].width == 0 {
			return 0, false
		}
	}
	if op == OpSelect {
		return args[2-args[0].bits&1].bits, true
	}
	if holds, ok := compare(op, args[0], args[1]); ok {
		if holds {
			bits = 1
		}
		return bits, true
	}
	return calculate(op, args[0], args[1])
}

// compare evaluates a comparison. ok is false if op is not one.
func compare(op Op, x, y scalar) (holds, ok bool) {
	switch op {
	case OpIEqual, OpLogicalEqual:
		return x.bits == y.bits, true
	case OpINotEqual, OpLogicalNotEqual:
		return x.bits != y.bits, true
	case OpULessThan:
		return x.bits < y.bits, true
	case OpULessThanEqual:
		return x.bits <= y.bits, true
	case OpUGreaterThan:
		return x.bits > y.bits, true
	case OpUGreaterThanEqual:
		return x.bits >= y.bits, true
	case OpSLessThan:
		return x.signed() < y.signed(), true
	case OpSLessThanEqual:
		return x.signed() <= y.signed(), true
	case OpSGreaterThan:
		return x.signed() > y.signed(), true
	case OpSGreaterThanEqual:
		return x.signed() >= y.signed(), true
	}
	return false, false
}

// calculate evaluates an arithmetic or bitwise operation. ok is false if op is unknown or its result is
// undefined. The caller must truncate the result to the width of the type.
func calculate(op Op, x, y scalar) (bits uint64, ok bool) {
	switch op {
	case OpUConvert, OpBitcast:
		return x.bits, true
	case OpSConvert:
		return uint64(x.signed()), true
	case OpSNegate:
		return -x.bits, true
	case OpNot, OpLogicalNot:
		return ^x.bits, true
	case OpIAdd:
		return x.bits + y.bits, true
	case OpISub:
		return x.bits - y.bits, true
	case OpIMul:
		return x.bits * y.bits, true
	case OpBitwiseAnd, OpLogicalAnd:
		return x.bits & y.bits, true
	case OpBitwiseOr, OpLogicalOr:
		return x.bits | y.bits, true
	case OpBitwiseXor:
		return x.bits ^ y.bits, true
	case OpShiftLeftLogical:
		return x.bits << y.bits, y.bits < uint64(x.width)
	case OpShiftRightLogical:
		return x.bits >> y.bits, y.bits < uint64(x.width)
	case OpShiftRightArithmetic:
		return uint64(x.signed() >> y.bits), y.bits < uint64(x.width)
	}
	if y.bits == 0 {
		return 0, false
	}
	switch rest := x.signed() % y.signed(); op {
	case OpUDiv:
		return x.bits / y.bits, true
	case OpUMod:
		return x.bits % y.bits, true
	case OpSDiv:
		return uint64(x.signed() / y.signed()), true
	case OpSRem:
		return uint64(rest), true
	case OpSMod: // which takes the divisor's sign
		if rest != 0 && (rest < 0) != (y.signed() < 0) {
			rest += y.signed()
		}
		return uint64(rest), true
	}
	return 0, false
}

// CountsBytes reports whether a constant is an access chain whose last index is really an offset in bytes.
//
// LLVM 23 writes an address inside a variable, such as &a[2] or an address in a vtable, as an access chain with
// the indexes 0 and the byte offset. The mistake can be recognised because the result is typed as a pointer to
// a byte, which those indexes could not produce if they counted elements.
func (m *Module) CountsBytes(in *Inst) bool {
	op := Op(in.Word(0))
	if in.Op != OpSpecConstantOp || len(in.Args) != 4 || op != OpInBoundsPtrAccessChain && op != OpPtrAccessChain {
		return false
	}
	base, offset := m.Def(in.ID(1)), m.Def(in.ID(3))
	if first, known := m.Literal(in.ID(2)); base == nil || offset == nil || !known || first != 0 {
		return false
	}
	whole, wholeErr := m.Pointee(base.Type)
	part, partErr := m.Pointee(in.Type)
	index, indexErr := m.Type(offset.Type)
	if errors.Join(wholeErr, partErr, indexErr) != nil {
		return false
	}
	pointsToByte := part.Kind == Int && part.Bits == 8
	hasLargerParts := whole.Kind == Struct || whole.Kind == Array && whole.Elem.Size > 1
	return pointsToByte && hasLargerParts && index.Bits == 64 // a real member index has 32 bits
}

// Fold constant-folds a comparison or a binary operation on two integers of the given width, which is 1 for
// Booleans. It reports false if the result is undefined.
func Fold(op Op, width int, x, y uint64) (result uint64, ok bool) {
	a, b := scalar{x, uint32(width)}, scalar{y, uint32(width)}
	if holds, ok := compare(op, a, b); ok {
		if holds {
			result = 1
		}
		return result, true
	}
	result, ok = calculate(op, a, b)
	return result & (1<<width - 1), ok
}
