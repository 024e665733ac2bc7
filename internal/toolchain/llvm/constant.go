package llvm

// #include "llvm.h"
import "C"

// Members lists the elements of a constant structure or array. Any other constant has none.
func (v Value) Members() (members []Value) {
	if kind := v.Type().Kind(); kind != StructKind && kind != ArrayKind {
		return nil
	}
	for {
		member := C.LLVMGetAggregateElement(v.ref, C.uint(len(members)))
		if member == nil {
			return members
		}
		members = append(members, Value{member})
	}
}

// IsNull reports whether a value is a constant zero or null pointer, or a constant cast of one.
func (v Value) IsNull() bool {
	for C.LLVMIsAConstantExpr(v.ref) != nil && len(v.Operands()) == 1 {
		v = v.Operands()[0]
	}
	return C.LLVMIsNull(v.ref) != 0
}

// AsVariable returns the global variable that v is or points into, looking through constant casts and offsets.
// It returns a nil Value if there is none.
func (v Value) AsVariable() Value {
	for C.LLVMIsAConstantExpr(v.ref) != nil {
		v = v.Operands()[0]
	}
	return Value{C.LLVMIsAGlobalVariable(v.ref)}
}

// IsReadOnly reports whether a variable is a constant.
func (v Value) IsReadOnly() bool { return C.LLVMIsGlobalConstant(v.ref) != 0 }

// As casts a constant pointer to the pointer type t, which may be in another address space.
func (v Value) As(t Type) Value { return Value{C.LLVMConstPointerCast(v.ref, t.ref)} }

// Aggregate returns a constant of a structure or array type.
func (t Type) Aggregate(members ...Value) Value {
	first, count := refs(members)
	if t.Kind() == ArrayKind {
		return Value{C.LLVMConstArray2(t.Element().ref, first, C.uint64_t(count))}
	}
	return Value{C.LLVMConstNamedStruct(t.ref, first, count)}
}

// Record returns a constant structure with the given members.
func (m Module) Record(members ...Value) Value {
	types := make([]Type, len(members))
	for i, member := range members {
		types[i] = member.Type()
	}
	return m.Struct(types...).Aggregate(members...)
}

// PackedRecord is a Record with no padding.
func (m Module) PackedRecord(members ...Value) Value {
	first, count := refs(members)
	return Value{C.LLVMConstStructInContext(m.context, first, count, 1)}
}

// ReplaceVariable replaces old by v, which takes over its name, linkage, alignment and uses. It erases old.
func (m Module) ReplaceVariable(old, v Value) {
	name := old.Name()
	old.SetName("")
	v.SetName(name)
	v.SetLinkage(old.Linkage())
	C.LLVMSetVisibility(v.ref, C.LLVMGetVisibility(old.ref))
	C.LLVMSetGlobalConstant(v.ref, C.LLVMIsGlobalConstant(old.ref))
	v.SetAlignment(max(old.Alignment(), m.Alignment(old.ValueType())))
	old.ReplaceUses(v)
	old.Erase()
}

// Text returns a constant array of a string's bytes and a final zero.
func (m Module) Text(s string) Value {
	return Value{C.LLVMConstStringInContext2(m.context, text(s), C.size_t(len(s)), 0)}
}

// AddConstant defines a constant variable in global memory.
func (m Module) AddConstant(name string, value Value, linkage Linkage) Value {
	v := m.AddVariable(name, value.Type(), GlobalSpace)
	v.SetInitializer(value)
	v.SetLinkage(linkage)
	C.LLVMSetGlobalConstant(v.ref, 1)
	v.SetAlignment(m.Alignment(value.Type()))
	return v
}

// Alignment returns a variable's explicit alignment, or zero if it has none.
func (v Value) Alignment() uint64 { return uint64(C.LLVMGetAlignment(v.ref)) }
