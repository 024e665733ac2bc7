package llvm

// #include "llvm.h"
import "C"

// AddressOf returns the function or the variable that a constant points into, and the offset in bytes. For any
// other constant, global is nil.
func (m Module) AddressOf(constant Value) (global Value, offset int64) {
	for constant.IsConstantExpression() {
		operands := constant.Operands()
		switch op := Opcode(C.LLVMGetConstOpcode(constant.ref)); {
		case op == GetElementPtr:
			offset += m.elementOffset(constant.IndexedType(), operands[1:])
		case op == Add && C.LLVMIsAConstantInt(operands[1].ref) != nil:
			offset += int64(C.LLVMConstIntGetSExtValue(operands[1].ref))
		case len(operands) != 1 || op == Trunc:
			return Value{}, 0
		}
		constant = operands[0]
	}
	return Value{C.LLVMIsAGlobalObject(constant.ref)}, offset
}

// IsConstantElement reports whether v is a constant getelementptr.
func (v Value) IsConstantElement() bool {
	return v.IsConstantExpression() && Opcode(C.LLVMGetConstOpcode(v.ref)) == GetElementPtr
}

// InBytes rewrites a constant getelementptr as an equivalent one on i8, with a byte offset.
func (m Module) InBytes(element Value) Value {
	operands := element.Operands()
	offset := m.Int(64).Const(uint64(m.elementOffset(element.IndexedType(), operands[1:])))
	return Value{C.LLVMConstGEP2(m.Int(8).ref, operands[0].ref, &offset.ref, 1)}
}

func (m Module) elementOffset(t Type, indexes []Value) (offset int64) {
	for i, operand := range indexes {
		index := int64(C.LLVMConstIntGetSExtValue(operand.ref))
		if i > 0 && t.Kind() == StructKind {
			offset += int64(m.Offset(t, int(index)))
			t = t.Members()[index]
			continue
		}
		if i > 0 {
			t = t.Element()
		}
		offset += index * int64(m.Size(t))
	}
	return offset
}
