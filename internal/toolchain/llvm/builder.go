package llvm

// #include "llvm.h"
import "C"

// Builder emits instructions at one place.
type Builder struct {
	Module
	builder C.Ref
}

// Before calls emit with a builder that inserts before an instruction, with that instruction's debug location.
func (m Module) Before(instruction Value, emit func(Builder)) {
	b := Builder{m, C.LLVMCreateBuilderInContext(m.context)}
	defer C.LLVMDisposeBuilder(b.builder)
	C.LLVMPositionBuilderBefore(b.builder, instruction.ref)
	C.LLVMSetCurrentDebugLocation2(b.builder, C.LLVMInstructionGetDebugLoc(instruction.ref))
	emit(b)
}

// Replace replaces an instruction by the value that emit returns. If the instruction has no result, emit
// returns a nil Value.
func (m Module) Replace(instruction Value, emit func(Builder) Value) {
	m.Before(instruction, func(b Builder) {
		if value := emit(b); !value.IsNil() {
			instruction.ReplaceUses(value)
		}
	})
	instruction.Erase()
}

// Define gives a declared function a body of one block. emit writes the block, and returns the function's
// result.
func (m Module) Define(function Value, emit func(Builder) Value) {
	b := Builder{m, C.LLVMCreateBuilderInContext(m.context)}
	defer C.LLVMDisposeBuilder(b.builder)
	C.LLVMPositionBuilderAtEnd(b.builder, C.LLVMAppendBasicBlockInContext(m.context, function.ref, noName))
	result := emit(b)
	if function.ValueType().Result().Kind() == VoidKind {
		C.LLVMBuildRetVoid(b.builder)
	} else {
		C.LLVMBuildRet(b.builder, result.ref)
	}
}

// Local adds an alloca of type t to a function's entry block.
func (m Module) Local(function Value, t Type) (address Value) {
	m.Before(function.FirstInstruction(), func(b Builder) { address.ref = C.LLVMBuildAlloca(b.builder, t.ref, noName) })
	return address
}

// CurrentFunction returns the function that the builder is in.
func (b Builder) CurrentFunction() Value {
	return Value{C.LLVMGetBasicBlockParent(C.LLVMGetInsertBlock(b.builder))}
}

// Call calls a function.
func (b Builder) Call(function Value, args ...Value) Value {
	return b.CallAs(function.ValueType(), function, args...)
}

// CallAs calls any pointer as a function of type t.
func (b Builder) CallAs(t Type, callee Value, args ...Value) Value {
	first, count := refs(args)
	call := Value{C.LLVMBuildCall2(b.builder, t.ref, callee.ref, first, count, noName)}
	if f := callee.AsFunction(); f.IsNil() || !f.IsIntrinsic() {
		call.SetConvention(SPIRFunction)
	}
	return call
}

// Load emits a load of type t.
func (b Builder) Load(t Type, address Value) Value {
	return Value{C.LLVMBuildLoad2(b.builder, t.ref, address.ref, noName)}
}

// Store emits a store.
func (b Builder) Store(value, address Value) Value {
	return Value{C.LLVMBuildStore(b.builder, value.ref, address.ref)}
}

// Element emits a getelementptr with the source element type t.
func (b Builder) Element(t Type, address Value, indexes ...Value) Value {
	first, count := refs(indexes)
	return Value{C.LLVMBuildGEP2(b.builder, t.ref, address.ref, first, count, noName)}
}

// Cast converts a value.
func (b Builder) Cast(op Opcode, value Value, t Type) Value {
	return Value{C.LLVMBuildCast(b.builder, C.int(op), value.ref, t.ref, noName)}
}

// Index widens a signed integer to 64 bits.
func (b Builder) Index(value Value) Value {
	return Value{C.LLVMBuildIntCast2(b.builder, value.ref, b.Int(64).ref, 1, noName)}
}

// InSpace casts a pointer to another address space.
func (b Builder) InSpace(pointer Value, space int) Value {
	return Value{C.LLVMBuildPointerCast(b.builder, pointer.ref, b.Pointer(space).ref, noName)}
}

// Binary emits an arithmetic or bitwise operation.
func (b Builder) Binary(op Opcode, left, right Value) Value {
	return Value{C.LLVMBuildBinOp(b.builder, C.int(op), left.ref, right.ref, noName)}
}

// Predicate is a comparison.
type Predicate int

// The predicates, numbered as in the C API. The floating-point ones are false if an operand is a NaN, except
// for Unordered.
const (
	FloatEqual   Predicate = 1
	FloatGreater Predicate = 2
	FloatLess    Predicate = 4
	Unordered    Predicate = 8
	Equal        Predicate = 32
	NotEqual     Predicate = 33
	UGreater     Predicate = 34
	ULess        Predicate = 36
	SGreater     Predicate = 38
	SLess        Predicate = 40
)

// Compare emits an icmp or an fcmp.
func (b Builder) Compare(p Predicate, left, right Value) Value {
	if p < Equal {
		return Value{C.LLVMBuildFCmp(b.builder, C.int(p), left.ref, right.ref, noName)}
	}
	return Value{C.LLVMBuildICmp(b.builder, C.int(p), left.ref, right.ref, noName)}
}

// Select chooses one of two values.
func (b Builder) Select(condition, then, otherwise Value) Value {
	return Value{C.LLVMBuildSelect(b.builder, condition.ref, then.ref, otherwise.ref, noName)}
}

// Lane returns one element of a vector.
func (b Builder) Lane(vector Value, i int) Value {
	return Value{C.LLVMBuildExtractElement(b.builder, vector.ref, b.Int(32).Const(uint64(i)).ref, noName)}
}

// WithLane returns a vector with one element changed.
func (b Builder) WithLane(vector Value, i int, element Value) Value {
	return Value{C.LLVMBuildInsertElement(b.builder, vector.ref, element.ref, b.Int(32).Const(uint64(i)).ref, noName)}
}

// WithMember returns a structure with one member changed.
func (b Builder) WithMember(aggregate Value, i int, member Value) Value {
	return Value{C.LLVMBuildInsertValue(b.builder, aggregate.ref, member.ref, C.uint(i), noName)}
}
