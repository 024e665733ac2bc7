package llvm

// #include "llvm.h"
import "C"

// More opcodes on integers, with the C API's numbers.
const (
	UDiv          Opcode = 14
	SDiv          Opcode = 15
	URem          Opcode = 17
	SRem          Opcode = 18
	UIToFP        Opcode = 35
	SIToFP        Opcode = 36
	ICmp          Opcode = 42
	Select        Opcode = 46
	ShuffleVector Opcode = 52
	Freeze        Opcode = 68
)

// The integer comparisons that are true for equal operands.
const (
	UGreaterOrEqual Predicate = 35
	ULessOrEqual    Predicate = 37
	SGreaterOrEqual Predicate = 39
	SLessOrEqual    Predicate = 41
)

// Predicate returns the predicate of an icmp.
func (v Value) Predicate() Predicate { return Predicate(C.LLVMGetICmpPredicate(v.ref)) }

// Mask returns the lanes that a shufflevector takes, with -1 for an undefined one.
func (v Value) Mask() []int {
	mask := make([]int, v.Type().Lanes())
	for i := range mask {
		mask[i] = int(C.LLVMGetMaskValue(v.ref, C.uint(i)))
	}
	return mask
}

// IsUndefined reports whether v is undef or poison.
func (v Value) IsUndefined() bool { return C.LLVMIsUndef(v.ref) != 0 }

// IsPoison reports whether v is poison.
func (v Value) IsPoison() bool { return C.LLVMIsPoison(v.ref) != 0 }

// IsConstantInt reports whether v is a constant integer, of any width.
func (v Value) IsConstantInt() bool {
	return C.LLVMIsAConstantInt(v.ref) != nil && v.Type().Kind() == IntKind
}

// Digits splits a constant integer of over 64 bits into 64-bit digits, least significant first.
func (m Module) Digits(constant Value) (digits []uint64) {
	b := Builder{m, C.LLVMCreateBuilderInContext(m.context)} // it only folds constants, so it needs no insertion point
	defer C.LLVMDisposeBuilder(b.builder)
	t := constant.Type()
	for shift := 0; shift < t.Bits(); shift += 64 {
		digit, _ := b.Cast(Trunc, b.Binary(LShr, constant, t.Const(uint64(shift))), m.Int(64)).AsInt()
		digits = append(digits, digit)
	}
	return digits
}

// MapMembers returns a copy of a constant array, structure or vector, with change applied to each member. It
// returns any other value unchanged. That includes the aggregates that LLVM stores as plain data: all zeros, or
// numbers of 8, 16, 32 or 64 bits.
func (v Value) MapMembers(change func(Value) Value) Value {
	if C.LLVMIsAConstantArray(v.ref) == nil && C.LLVMIsAConstantStruct(v.ref) == nil && C.LLVMIsAConstantVector(v.ref) == nil {
		return v
	}
	members := v.Operands()
	for i, member := range members {
		members[i] = change(member)
	}
	first, count := refs(members)
	switch t := v.Type(); t.Kind() {
	case ArrayKind:
		return Value{C.LLVMConstArray2(t.Element().ref, first, C.uint64_t(count))}
	case StructKind:
		return Value{C.LLVMConstNamedStruct(t.ref, first, count)}
	}
	return Value{C.LLVMConstVector(first, count)}
}
