package llvm

// #include "llvm.h"
import "C"

import (
	"slices"
	"strings"
)

// Declaration is a source-level variable that lives in memory.
type Declaration struct {
	Name    string
	Address Value

	variable C.Ref // its DILocalVariable, as a value
}

// TypeName spells the variable's type as in C. It returns "" if that is not a named type or a pointer to one.
func (d Declaration) TypeName() string {
	const typeOperand = 3
	if d.variable == nil {
		return ""
	}
	return typeName(C.LLVMGetOperand(d.variable, typeOperand))
}

func typeName(t C.Ref) string {
	const pointer, reference, constant, volatile, restrict = 0x0f, 0x10, 0x26, 0x35, 0x37 // DWARF's tags
	if t == nil {
		return "void"
	}
	node := C.LLVMValueAsMetadata(t)
	var length C.size_t
	chars := C.LLVMDITypeGetName(node, &length)
	tag := C.LLVMGetDINodeTag(node)
	if length > 0 || !slices.Contains([]C.uint16_t{pointer, reference, constant, volatile, restrict}, tag) {
		return C.GoStringN(chars, C.int(length))
	}
	const baseOperand = 5 // of a DIDerivedType, after its file, scope, name, size and offset
	switch base := typeName(C.LLVMGetOperand(t, baseOperand)); {
	case base == "":
		return ""
	case tag == pointer:
		return base + "*"
	case tag == reference:
		return base + "&"
	case tag == constant && !strings.HasSuffix(base, "*"):
		return "const " + base
	default:
		return base
	}
}

// MetadataStrings returns the list of strings that is attached to a function under a key, or nil.
func (m Module) MetadataStrings(function Value, key string) (list []string) {
	var count C.size_t
	entries := C.LLVMGlobalCopyAllMetadata(function.ref, &count)
	defer C.LLVMDisposeValueMetadataEntries(entries)
	for i := range C.uint(count) {
		if C.LLVMValueMetadataEntriesGetKind(entries, i) != m.tagKind(key) {
			continue
		}
		node := C.LLVMMetadataAsValue(m.context, C.LLVMValueMetadataEntriesGetMetadata(entries, i))
		for k := range C.LLVMGetNumOperands(node) {
			var length C.uint
			chars := C.LLVMGetMDString(C.LLVMGetOperand(node, C.uint(k)), &length)
			list = append(list, C.GoStringN(chars, C.int(length)))
		}
	}
	return list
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
		declarations = append(declarations, Declaration{C.GoStringN(chars, C.int(length)), address, variable})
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
