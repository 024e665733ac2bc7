package llvm

// #include "llvm.h"
import "C"

import "unsafe"

// Type is an LLVM type. Types are interned, so they can be compared with ==.
type Type struct{ ref C.Ref }

// TypeKind is the class of a type.
type TypeKind int

// The kinds, with the C API's numbers.
const (
	VoidKind    TypeKind = 0
	HalfKind    TypeKind = 1
	FloatKind   TypeKind = 2
	DoubleKind  TypeKind = 3
	IntKind     TypeKind = 8
	StructKind  TypeKind = 10
	ArrayKind   TypeKind = 11
	PointerKind TypeKind = 12
	VectorKind  TypeKind = 13
)

// The address spaces of SPIR-V's targets.
const (
	PrivateSpace = 0
	GlobalSpace  = 1
	LocalSpace   = 3
	GenericSpace = 4
	CodeSpace    = 9
)

// refs passes a slice of handles to C.
func refs[T Type | Value](handles []T) (*C.Ref, C.uint) {
	return (*C.Ref)(unsafe.Pointer(unsafe.SliceData(handles))), C.uint(len(handles))
}

// Void returns the type of no value.
func (m Module) Void() Type { return Type{C.LLVMVoidTypeInContext(m.context)} }

// Int returns an integer type.
func (m Module) Int(bits int) Type { return Type{C.LLVMIntTypeInContext(m.context, C.uint(bits))} }

// Float returns the type float.
func (m Module) Float() Type { return Type{C.LLVMFloatTypeInContext(m.context)} }

// Pointer returns the pointer type of an address space.
func (m Module) Pointer(space int) Type {
	return Type{C.LLVMPointerTypeInContext(m.context, C.uint(space))}
}

// Struct returns a structure with natural padding.
func (m Module) Struct(members ...Type) Type {
	first, count := refs(members)
	return Type{C.LLVMStructTypeInContext(m.context, first, count, 0)}
}

// Array returns an array type.
func Array(element Type, length uint64) Type {
	return Type{C.LLVMArrayType2(element.ref, C.uint64_t(length))}
}

// Signature returns the type of a function that is not variadic.
func Signature(result Type, params ...Type) Type {
	first, count := refs(params)
	return Type{C.LLVMFunctionType(result.ref, first, count, 0)}
}

// VariadicSignature returns the type of a function whose parameters end in an ellipsis.
func VariadicSignature(result Type, params ...Type) Type {
	first, count := refs(params)
	return Type{C.LLVMFunctionType(result.ref, first, count, 1)}
}

// Size returns the bytes that a value takes in an array, or zero for an incomplete type.
func (m Module) Size(t Type) uint64 {
	if C.LLVMTypeIsSized(t.ref) == 0 {
		return 0
	}
	return uint64(C.LLVMABISizeOfType(C.LLVMGetModuleDataLayout(m.ref), t.ref))
}

// Offset returns where a structure's member starts.
func (m Module) Offset(t Type, member int) uint64 {
	return uint64(C.LLVMOffsetOfElement(C.LLVMGetModuleDataLayout(m.ref), t.ref, C.uint(member)))
}

// Alignment returns a type's natural alignment.
func (m Module) Alignment(t Type) uint64 {
	return uint64(C.LLVMABIAlignmentOfType(C.LLVMGetModuleDataLayout(m.ref), t.ref))
}

// Kind returns the class of the type.
func (t Type) Kind() TypeKind { return TypeKind(C.LLVMGetTypeKind(t.ref)) }

// Bits returns an integer type's width.
func (t Type) Bits() int { return int(C.LLVMGetIntTypeWidth(t.ref)) }

// Space returns a pointer type's address space.
func (t Type) Space() int { return int(C.LLVMGetPointerAddressSpace(t.ref)) }

// Element returns the type of an array's or a vector's elements.
func (t Type) Element() Type { return Type{C.LLVMGetElementType(t.ref)} }

// Length returns an array type's number of elements.
func (t Type) Length() uint64 { return uint64(C.LLVMGetArrayLength2(t.ref)) }

// Lanes returns a vector type's length.
func (t Type) Lanes() int { return int(C.LLVMGetVectorSize(t.ref)) }

// Result returns what a function type returns.
func (t Type) Result() Type { return Type{C.LLVMGetReturnType(t.ref)} }

// IsVariadic reports whether a function type ends in an ellipsis.
func (t Type) IsVariadic() bool { return C.LLVMIsFunctionVarArg(t.ref) != 0 }

// Params returns a function type's fixed parameters.
func (t Type) Params() []Type {
	params := make([]Type, C.LLVMCountParamTypes(t.ref))
	first, _ := refs(params)
	C.LLVMGetParamTypes(t.ref, first)
	return params
}

// Members returns the types of a structure's members.
func (t Type) Members() []Type {
	members := make([]Type, C.LLVMCountStructElementTypes(t.ref))
	first, _ := refs(members)
	C.LLVMGetStructElementTypes(t.ref, first)
	return members
}

// Const returns an integer of the type.
func (t Type) Const(value uint64) Value { return Value{C.LLVMConstInt(t.ref, C.ulonglong(value), 0)} }

// Real returns a floating-point number of the type.
func (t Type) Real(value float64) Value { return Value{C.LLVMConstReal(t.ref, C.double(value))} }

// Null returns the type's zero.
func (t Type) Null() Value { return Value{C.LLVMConstNull(t.ref)} }

// Undef returns an undefined value of the type.
func (t Type) Undef() Value { return Value{C.LLVMGetUndef(t.ref)} }
