package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// dropEmptyArrays removes every use of a type that contains a zero-length array, which SPIR-V kernels can't
// have. Flexible array members and `extern int a[]` have such types. Variables become bytes or packed
// structures, and indexing is done in bytes:
//
//	getelementptr {i32, [0 x i32]}, ptr %p, 0, 1, %i   =>   getelementptr i8, ptr %p, 4 + 4*%i
//
// Sizes, alignments and offsets come from the original types, so every address and every byte stays the same.
func (u *unit) dropEmptyArrays() {
	for _, v := range u.Variables() {
		u.useByteOffsets(v)
		if hasEmptyArray(v.ValueType()) {
			u.repack(v)
		}
	}
	for _, in := range u.Instructions() {
		switch {
		case in.Opcode() == llvm.GetElementPtr && hasEmptyArray(in.IndexedType()):
			u.Replace(in, func(b llvm.Builder) llvm.Value {
				return b.Element(u.Int(8), in.Operands()[0], byteOffset(b, in))
			})
		case in.Opcode() == llvm.Alloca && hasEmptyArray(in.AllocatedType()):
			local := u.Local(in.Parent(), u.bytesFor(in.AllocatedType()))
			local.SetAlignment(in.Alignment())
			in.ReplaceUses(local)
			in.Erase()
		}
	}
}

func hasEmptyArray(t llvm.Type) bool {
	switch t.Kind() {
	case llvm.ArrayKind:
		return t.Length() == 0 || hasEmptyArray(t.Element())
	case llvm.StructKind:
		return slices.ContainsFunc(t.Members(), hasEmptyArray)
	}
	return false
}

func (u *unit) bytesFor(t llvm.Type) llvm.Type { return llvm.Array(u.Int(8), max(u.Size(t), 1)) }

// repack replaces a variable by one with the same bytes, whose type has no empty array.
func (u *unit) repack(v llvm.Value) {
	if v.IsDeclaration() {
		u.ReplaceVariable(v, u.AddVariable("", u.bytesFor(v.ValueType()), v.Type().Space()))
		return
	}
	value := u.withoutEmptyArrays(v.Initializer())
	packed := u.AddVariable("", value.Type(), v.Type().Space())
	packed.SetInitializer(value)
	u.ReplaceVariable(v, packed)
}

// withoutEmptyArrays returns a constant with the same bytes, whose type has no empty array.
func (u *unit) withoutEmptyArrays(constant llvm.Value) llvm.Value {
	t := constant.Type()
	if !hasEmptyArray(t) {
		return constant
	}
	if constant.IsNull() || u.Size(t) == 0 {
		return u.bytesFor(t).Null()
	}
	var members []llvm.Value
	var end uint64
	padTo := func(offset uint64) {
		if offset > end {
			members = append(members, llvm.Array(u.Int(8), offset-end).Null())
		}
		end = offset
	}
	for i, member := range constant.Members() {
		if t.Kind() == llvm.StructKind {
			padTo(u.Offset(t, i))
		}
		if size := u.Size(member.Type()); size > 0 {
			members = append(members, u.withoutEmptyArrays(member))
			end += size
		}
	}
	padTo(u.Size(t))
	return u.PackedRecord(members...)
}

// useByteOffsets rewrites, with byte offsets, the constant addresses that are derived from address. It does the
// outermost expressions first, because replacing a constant recreates the constants that use it.
func (u *unit) useByteOffsets(address llvm.Value) {
	for _, derived := range address.Users() {
		if !derived.IsConstantExpression() || derived.Type().Kind() != llvm.PointerKind {
			continue
		}
		u.useByteOffsets(derived)
		if derived.IsConstantElement() && hasEmptyArray(derived.IndexedType()) {
			derived.ReplaceUses(u.InBytes(derived))
		}
	}
}

// byteOffset emits the number of bytes that a getelementptr adds to its pointer.
func byteOffset(b llvm.Builder, in llvm.Value) llvm.Value {
	long := b.Int(64)
	offset, t := long.Const(0), in.IndexedType()
	for i, index := range in.Operands()[1:] {
		if i > 0 && t.Kind() == llvm.StructKind {
			member, _ := index.AsInt()
			offset = b.Binary(llvm.Add, offset, long.Const(b.Offset(t, int(member))))
			t = t.Members()[member]
			continue
		}
		if i > 0 {
			t = t.Element()
		}
		offset = b.Binary(llvm.Add, offset, b.Binary(llvm.Mul, b.Index(index), long.Const(b.Size(t))))
	}
	return offset
}
