package llvm

// #include "llvm.h"
import "C"

import (
	"path/filepath"
	"unsafe"
)

// Value is a function, a variable, a constant, a parameter or an instruction.
type Value struct{ ref C.Ref }

// IsNil reports whether there is no value.
func (v Value) IsNil() bool { return v.ref == nil }

// Type returns the value's type, which for a global is a pointer.
func (v Value) Type() Type { return Type{C.LLVMTypeOf(v.ref)} }

// Name returns the value's name.
func (v Value) Name() string {
	var length C.size_t
	name := C.LLVMGetValueName2(v.ref, &length)
	return C.GoStringN(name, C.int(length))
}

// SetName renames the value. If the name is taken, it gets a suffix.
func (v Value) SetName(name string) { C.LLVMSetValueName2(v.ref, text(name), C.size_t(len(name))) }

// ReplaceUses makes every use of v a use of another value of its type.
func (v Value) ReplaceUses(with Value) { C.LLVMReplaceAllUsesWith(v.ref, with.ref) }

// Users lists the instructions and constants that have v as an operand, once for each use.
func (v Value) Users() (users []Value) {
	for use := C.LLVMGetFirstUse(v.ref); use != nil; use = C.LLVMGetNextUse(use) {
		users = append(users, Value{C.LLVMGetUser(use)})
	}
	return users
}

// Operands lists the operands of an instruction or a constant.
func (v Value) Operands() []Value {
	operands := make([]Value, C.LLVMGetNumOperands(v.ref))
	for i := range operands {
		operands[i].ref = C.LLVMGetOperand(v.ref, C.uint(i))
	}
	return operands
}

// SetOperand changes an instruction's operand.
func (v Value) SetOperand(i int, operand Value) { C.LLVMSetOperand(v.ref, C.uint(i), operand.ref) }

// AsFunction returns the function that v is or is a constant cast of, or nil.
func (v Value) AsFunction() Value {
	for C.LLVMIsAConstantExpr(v.ref) != nil {
		v = v.Operands()[0]
	}
	return Value{C.LLVMIsAFunction(v.ref)}
}

// IsConstantExpression reports whether v is a cast of a constant, or arithmetic on one.
func (v Value) IsConstantExpression() bool { return C.LLVMIsAConstantExpr(v.ref) != nil }

// AsPointer casts a constant integer to the pointer type t.
func (v Value) AsPointer(t Type) Value { return Value{C.LLVMConstIntToPtr(v.ref, t.ref)} }

// AsInt returns the value of a constant integer of up to 64 bits.
func (v Value) AsInt() (value uint64, ok bool) {
	if C.LLVMIsAConstantInt(v.ref) == nil || v.Type().Bits() > 64 {
		return 0, false
	}
	return uint64(C.LLVMConstIntGetZExtValue(v.ref)), true
}

// Opcode is the kind of an instruction.
type Opcode int

// The opcodes, with the C API's numbers.
const (
	NotAnInstruction Opcode = 0
	Ret              Opcode = 1
	Add              Opcode = 8
	FAdd             Opcode = 9
	Sub              Opcode = 10
	FSub             Opcode = 11
	Mul              Opcode = 12
	FMul             Opcode = 13
	Shl              Opcode = 20
	LShr             Opcode = 21
	AShr             Opcode = 22
	And              Opcode = 23
	Or               Opcode = 24
	Xor              Opcode = 25
	Alloca           Opcode = 26
	Load             Opcode = 27
	Store            Opcode = 28
	Trunc            Opcode = 30
	ZExt             Opcode = 31
	SExt             Opcode = 32
	FPToUI           Opcode = 33
	FPToSI           Opcode = 34
	FPTrunc          Opcode = 37
	FPExt            Opcode = 38
	PtrToInt         Opcode = 39
	IntToPtr         Opcode = 40
	BitCast          Opcode = 41
	Phi              Opcode = 44
	Call             Opcode = 45
	VAArg            Opcode = 49

	ExtractValue  Opcode = 53
	AddrSpaceCast Opcode = 60
	GetElementPtr Opcode = 29
)

// Opcode returns an instruction's opcode, or zero if v is not an instruction.
func (v Value) Opcode() Opcode { return Opcode(C.LLVMGetInstructionOpcode(v.ref)) }

// IndexedType returns the source element type of a getelementptr.
func (v Value) IndexedType() Type { return Type{C.LLVMGetGEPSourceElementType(v.ref)} }

// AllocatedType returns the type that an alloca allocates.
func (v Value) AllocatedType() Type { return Type{C.LLVMGetAllocatedType(v.ref)} }

// Parent returns an instruction's function.
func (v Value) Parent() Value {
	return Value{C.LLVMGetBasicBlockParent(C.LLVMGetInstructionParent(v.ref))}
}

// Erase deletes an instruction, a function or a variable that nothing uses.
func (v Value) Erase() {
	switch {
	case C.LLVMIsAInstruction(v.ref) != nil:
		C.LLVMInstructionEraseFromParent(v.ref)
	case C.LLVMIsAFunction(v.ref) != nil:
		C.LLVMDeleteFunction(v.ref)
	default:
		C.LLVMDeleteGlobal(v.ref)
	}
}

// Callee returns what a call calls: a function, or any pointer.
func (v Value) Callee() Value { return Value{C.LLVMGetCalledValue(v.ref)} }

// CalleeType returns the function type that a call assumes.
func (v Value) CalleeType() Type { return Type{C.LLVMGetCalledFunctionType(v.ref)} }

// Args returns a call's arguments.
func (v Value) Args() []Value { return v.Operands()[:C.LLVMGetNumArgOperands(v.ref)] }

// Indexes returns the indexes of an extractvalue or an insertvalue.
func (v Value) Indexes() (indexes []int) {
	for _, index := range unsafe.Slice(C.LLVMGetIndices(v.ref), C.LLVMGetNumIndices(v.ref)) {
		indexes = append(indexes, int(index))
	}
	return indexes
}

// SetVolatile makes a load or a store volatile.
func (v Value) SetVolatile() { C.LLVMSetVolatile(v.ref, 1) }

// SetAlignment sets the alignment of a variable, a load or a store.
func (v Value) SetAlignment(bytes uint64) { C.LLVMSetAlignment(v.ref, C.uint(bytes)) }

// Position is a place in the source.
type Position struct {
	File         string
	Line, Column int
}

// Positions returns an instruction's position in the source, followed by the position of each call through
// which it was inlined.
func (v Value) Positions() (positions []Position) {
	for at := C.LLVMInstructionGetDebugLoc(v.ref); at != nil; at = C.LLVMDILocationGetInlinedAt(at) {
		file := C.LLVMDIScopeGetFile(C.LLVMDILocationGetScope(at))
		if file == nil {
			continue
		}
		var length C.uint
		chars := C.LLVMDIFileGetFilename(file, &length)
		path := C.GoStringN(chars, C.int(length))
		if !filepath.IsAbs(path) {
			chars = C.LLVMDIFileGetDirectory(file, &length)
			path = filepath.Join(C.GoStringN(chars, C.int(length)), path)
		}
		positions = append(positions, Position{path, int(C.LLVMDILocationGetLine(at)), int(C.LLVMDILocationGetColumn(at))})
	}
	return positions
}
