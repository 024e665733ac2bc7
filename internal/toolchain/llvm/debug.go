package llvm

// #include "llvm.h"
import "C"

// Declaration is a source-level variable that lives in memory.
type Declaration struct {
	Name    string
	Address Value
}

// Declarations returns the variables whose debug records come just before an instruction.
func (m Module) Declarations(instruction Value) (declarations []Declaration) {
	const declare, nameOperand = 1, 1 // an LLVMDbgRecordKind, and a field of DILocalVariable
	for record := C.LLVMGetFirstDbgRecord(instruction.ref); record != nil; record = C.LLVMGetNextDbgRecord(record) {
		if C.LLVMDbgRecordGetKind(record) != declare {
			continue
		}
		address := Value{C.LLVMDbgVariableRecordGetValue(record, 0)}
		for !address.IsNil() && address.Opcode() == AddrSpaceCast {
			address = address.Operands()[0]
		}
		variable := C.LLVMMetadataAsValue(m.context, C.LLVMDbgVariableRecordGetVariable(record))
		name := C.LLVMGetOperand(variable, nameOperand)
		if address.IsNil() || name == nil {
			continue
		}
		var length C.uint
		chars := C.LLVMGetMDString(name, &length)
		declarations = append(declarations, Declaration{C.GoStringN(chars, C.int(length)), address})
	}
	return declarations
}

// KeepNames lets instructions have names. By default, clang tells the context to discard them.
func (m Module) KeepNames() { C.LLVMContextSetDiscardValueNames(m.context, 0) }

func (m Module) tagKind(key string) C.uint {
	return C.LLVMGetMDKindIDInContext(m.context, text(key), C.uint(len(key)))
}

// SetTag attaches a number to an instruction, as metadata. The optimiser keeps the tag when it moves the
// instruction, and drops it when it merges two instructions.
func (m Module) SetTag(instruction Value, key string, number uint64) {
	operand := C.LLVMValueAsMetadata(m.Int(64).Const(number).ref)
	node := C.LLVMMDNodeInContext2(m.context, &operand, 1)
	C.LLVMSetMetadata(instruction.ref, m.tagKind(key), C.LLVMMetadataAsValue(m.context, node))
}

// Tag returns what SetTag has attached.
func (m Module) Tag(instruction Value, key string) (number uint64, ok bool) {
	node := C.LLVMGetMetadata(instruction.ref, m.tagKind(key))
	if node == nil {
		return 0, false
	}
	return Value{C.LLVMGetOperand(node, 0)}.AsInt()
}
