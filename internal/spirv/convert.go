package spirv

// Convert gives a value another type, where two declarations of one thing disagree. Pointers are cast, an
// integer is zero-extended or truncated, and a composite is reinterpreted.
func (b *Builder) Convert(value, t ID) ID {
	if b.TypeOf(value) == t || b.Function(value) != nil { // LLVM may use a function as its own address
		return value
	}
	from, to := b.Layout(b.TypeOf(value)), b.Layout(t)
	switch {
	case from.Kind == Pointer && to.Kind == Pointer:
		return b.convertPointer(value, from, to)
	case from.Kind == Pointer && to.Kind == Int:
		return b.Emit(OpConvertPtrToU, t, value)
	case from.Kind == Int && to.Kind == Pointer:
		return b.Emit(OpConvertUToPtr, t, value)
	case from.Kind == Int && to.Kind == Int && from.Bits != to.Bits:
		return b.Emit(OpUConvert, t, value)
	case from.Kind < Vector || to.Kind < Vector:
		return value // the same type, declared twice
	}
	// Two files may declare the same structure differently, so reinterpret the value through memory.
	variable := b.Variable(from.Def.Result)
	b.Emit(OpStore, 0, variable, value)
	reinterpreted := b.Emit(OpBitcast, b.Pointer(StorageClassFunction, t), variable)
	return b.Emit(OpLoad, t, reinterpreted)
}

// convertPointer casts a pointer to another pointee and storage class. Where SPIR-V has no cast between the two
// classes, it goes through an integer.
func (b *Builder) convertPointer(value ID, from, to *Type) ID {
	isWithinGeneric := func(class StorageClass) bool {
		return class == StorageClassFunction || class == StorageClassCrossWorkgroup || class == StorageClassWorkgroup
	}
	switch {
	case from.Storage == to.Storage:
	case to.Storage == StorageClassGeneric && isWithinGeneric(from.Storage):
		value = b.Emit(OpPtrCastToGeneric, b.Pointer(to.Storage, from.Pointee), value)
	case from.Storage == StorageClassGeneric && isWithinGeneric(to.Storage):
		value = b.Emit(OpGenericCastToPtr, b.Pointer(to.Storage, from.Pointee), value)
	default:
		return b.Emit(OpConvertUToPtr, to.Def.Result, b.Emit(OpConvertPtrToU, b.Int(64), value))
	}
	if b.TypeOf(value) == to.Def.Result {
		return value
	}
	return b.Emit(OpBitcast, to.Def.Result, value)
}
