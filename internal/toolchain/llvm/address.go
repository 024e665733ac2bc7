package llvm

// #include "llvm.h"
import "C"

// AddressOf returns the function or the variable that a constant points into, and how many bytes in. The global is nil for any other constant.
func (m Module) AddressOf(constant Value) (global Value, offset int64) {
	const getElementPtr = 29
	for constant.IsConstantExpression() {
		operands := constant.Operands()
		switch op := Opcode(C.LLVMGetConstOpcode(constant.ref)); {
		case op == getElementPtr:
			offset += m.elementOffset(Type{C.LLVMGetGEPSourceElementType(constant.ref)}, operands[1:])
		case op == Add && C.LLVMIsAConstantInt(operands[1].ref) != nil:
			offset += int64(C.LLVMConstIntGetSExtValue(operands[1].ref))
		case len(operands) != 1 || op == Trunc:
			return Value{}, 0
		}
		constant = operands[0]
	}
	return Value{C.LLVMIsAGlobalObject(constant.ref)}, offset
}

func (m Module) elementOffset(t Type, indexes []Value) (offset int64) {
	for i, operand := range indexes {
		index := int64(C.LLVMConstIntGetSExtValue(operand.ref))
		if i > 0 && t.Kind() == StructKind {
			offset += int64(C.LLVMOffsetOfElement(C.LLVMGetModuleDataLayout(m.ref), t.ref, C.uint(index)))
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
