package ir

import "math/bits"

// Fold returns a constant or an operand that equals v, or nil. It covers
// integers and addresses, which is what a global's initial value may be
// computed from; floats are left to the C compiler. It may swap v's operands, to
// put a constant second.
func Fold(v *Value) *Value {
	if !v.Op.IsPure() || len(v.Args) == 0 {
		return nil
	}
	if v.Op.IsCommutative() && v.Args[0].Op == Const {
		v.Args = []*Value{v.Args[1], v.Args[0]}
	}
	x := v.Args[0]
	switch v.Op {
	case UConvert, SConvert, FConvert, Bitcast:
		return foldConversion(v, x)
	case Select:
		if x.Op == Const {
			return v.Args[2-x.Imm]
		}
		return nil
	case Ctz:
		if x.Op == Const && x.Imm != 0 {
			return Bits(v.Type, uint64(bits.TrailingZeros64(x.Imm)))
		}
	case Splat, Any:
		if x.Op == Const {
			return Bits(v.Type, x.Imm)
		}
	}
	if len(v.Args) != 2 || v.Args[1].Op != Const {
		return nil
	}
	n := v.Args[1].Imm
	switch {
	case x.Op == Const:
		if result, ok := evaluate(v.Op, x.Type, x.Imm, n); ok {
			return Bits(v.Type, result)
		}
	case x.Op.IsConstant() && (v.Op == PtrAdd || v.Op == Add):
		moved := *x
		moved.Imm += n
		return &moved
	case n == 0 && (v.Op == PtrAdd || v.Op == Add || v.Op == Sub || v.Op == Or || v.Op == Xor || v.Op.IsShift()),
		n == 1 && (v.Op == Mul || v.Op == UDiv || v.Op == SDiv), n == v.Type.Mask() && v.Op == And:
		return x
	case n == 0 && (v.Op == Mul || v.Op == And), n == v.Type.Mask() && v.Op == Or:
		return v.Args[1]
	}
	return nil
}

func foldConversion(v, x *Value) *Value {
	switch {
	case x.Type == v.Type:
		return x
	case v.Op == FConvert:
		return nil
	case v.Op == SConvert && x.Op == Const:
		return Signed(v.Type, x.Int())
	case x.Op == Const:
		return Bits(v.Type, x.Imm)
	case v.Op == Bitcast && x.Op.IsConstant() && !v.Type.IsFloat():
		retyped := *x // an address stays an address as an I64
		retyped.Type = v.Type
		return &retyped
	case v.Op == Bitcast && x.Op == Bitcast && x.Args[0].Type == v.Type:
		return x.Args[0]
	}
	return nil
}

// Int returns an integer constant, sign-extended.
func (v *Value) Int() int64 { return v.Type.Signed(v.Imm) }

// Extends reports whether v makes an integer wider.
func (v *Value) Extends() bool {
	return (v.Op == UConvert || v.Op == SConvert) && v.Type > v.Args[0].Type
}

// Is reports whether v is the constant n.
func (v *Value) Is(n uint64) bool { return v.Op == Const && v.Imm == n&v.Type.Mask() }

// evaluate applies an integer operation to constants of type t. It leaves a division by zero to fail at run time.
func evaluate(op Op, t Type, x, y uint64) (uint64, bool) {
	sx, sy := t.Signed(x), t.Signed(y)
	if op.IsDivision() && y == 0 {
		return 0, false
	}
	switch op {
	case Add, PtrAdd:
		return x + y, true
	case Sub:
		return x - y, true
	case Mul:
		return x * y, true
	case UDiv:
		return x / y, true
	case SDiv:
		return uint64(sx / sy), true
	case URem:
		return x % y, true
	case SRem:
		return uint64(sx % sy), true
	case And:
		return x & y, true
	case Or:
		return x | y, true
	case Xor:
		return x ^ y, true
	case Shl:
		return x << (y % t.Bits()), true
	case LShr:
		return x >> (y % t.Bits()), true
	case AShr:
		return uint64(sx >> (y % t.Bits())), true
	}
	return compare(op, t, x, y)
}

func compare(op Op, t Type, x, y uint64) (bit uint64, ok bool) {
	var holds bool
	switch op {
	case Eq:
		holds = x == y
	case Ne:
		holds = x != y
	case ULt:
		holds = x < y
	case ULe:
		holds = x <= y
	case SLt:
		holds = t.Signed(x) < t.Signed(y)
	case SLe:
		holds = t.Signed(x) <= t.Signed(y)
	default:
		return 0, false
	}
	if holds {
		return 1, true
	}
	return 0, true
}
