package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// maxScalars bounds a value held outside memory. Compilers copy anything near
// this size with OpCopyMemorySized, which has no limit.
const maxScalars = 4096

// scalar is one leaf of a type.
type scalar struct {
	t      ir.Type
	offset uint64
}

func must(v *spirv.Type, err error) *spirv.Type {
	if err != nil {
		refuse("%v", err)
	}
	return v
}

func (m *module) typeNamed(id spirv.ID) *spirv.Type { return must(m.src.Type(id)) }

func (m *module) def(id spirv.ID) *spirv.Inst {
	in := m.src.Def(id)
	if in == nil {
		refuse("%%%d is not defined", id)
	}
	return in
}

// typeOf returns the type of the value id.
func (m *module) typeOf(id spirv.ID) *spirv.Type { return m.typeNamed(m.def(id).Type) }

// pointeeOf returns the type that the value id points to.
func (m *module) pointeeOf(id spirv.ID) *spirv.Type { return must(m.src.Pointee(m.def(id).Type)) }

func scalarType(t *spirv.Type) ir.Type {
	switch {
	case t.Kind == spirv.Bool, t.Kind == spirv.Int && t.Bits == 1:
		return ir.Bool
	case t.Kind == spirv.Image && t.Image().Multisampled:
		refuse("multisampled images are not supported by {device}")
	case t.Kind == spirv.Pointer, t.Kind == spirv.Image:
		return ir.Ptr
	case t.Kind == spirv.Sampler:
		return ir.I64
	case t.Kind == spirv.Int && uint64(t.Bits) == 8*t.Size && t.Size <= 8:
		return ir.Int(t.Size)
	case t.Kind == spirv.Float && (t.Bits == 16 || t.Bits == 32 || t.Bits == 64):
		return ir.Int(t.Size) - ir.I16 + ir.F16
	case t.Kind == spirv.Int || t.Kind == spirv.Float:
		refuse("%v of %d bits is not supported by {device}", t.Def.Op, t.Bits)
	}
	refuse("a value of %v is not supported by {device}", t.Def.Op)
	return ir.Void
}

// laneType returns the type of a scalar, or of a vector's elements.
func laneType(t *spirv.Type) ir.Type {
	if t.Kind == spirv.Vector {
		t = t.Elem
	}
	return scalarType(t)
}

// scalarsOf takes a type apart, in memory order.
func scalarsOf(t *spirv.Type) []scalar {
	if t.Scalars > maxScalars {
		refuse("a value of %d scalars is over {device}'s limit of %d", t.Scalars, maxScalars)
	}
	return appendScalars(make([]scalar, 0, t.Scalars), t, 0)
}

func appendScalars(list []scalar, t *spirv.Type, offset uint64) []scalar {
	switch {
	case t.Kind == spirv.Void, isComposite(t) && t.Scalars == 0:
		return list
	case isComposite(t):
		for i := range t.Len {
			member := t.Member(i)
			list = appendScalars(list, member.Type, offset+member.Offset)
		}
		return list
	}
	return append(list, scalar{scalarType(t), offset})
}

func isComposite(t *spirv.Type) bool { return t.Kind >= spirv.Vector }

func typesOf(t *spirv.Type) []ir.Type {
	scalars := scalarsOf(t)
	types := make([]ir.Type, len(scalars))
	for i, s := range scalars {
		types[i] = s.t
	}
	return types
}

func typesOfValues(values []*ir.Value) []ir.Type {
	types := make([]ir.Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}

// as gives v the type t. Compilers mix up pointers, integers and widths where
// the meaning is plain all the same.
func (f *function) as(t ir.Type, v *ir.Value) *ir.Value {
	switch from := v.Type; {
	case from == t:
		return v
	case t == ir.Bool && !from.IsFloat():
		return f.DoImm(ir.Ne, v, 0)
	case from != ir.Bool && t != ir.Bool && from.Size() == t.Size():
		return f.Emit(ir.Bitcast, t, v)
	case from.IsFloat() || t.IsFloat():
		refuse("a value of type %v stands where %v is expected", from, t)
	case from == ir.Ptr:
		return f.as(t, f.as(ir.I64, v))
	case t == ir.Ptr:
		return f.as(t, f.as(ir.I64, v))
	}
	return f.Emit(ir.UConvert, t, v)
}

// asAll gives each value its type.
func (f *function) asAll(types []ir.Type, values []*ir.Value) []*ir.Value {
	if len(types) != len(values) {
		refuse("%d scalars stand where %d are expected", len(values), len(types))
	}
	out := make([]*ir.Value, len(values))
	for i, v := range values {
		out[i] = f.as(types[i], v)
	}
	return out
}

func (f *function) asInt(v *ir.Value) *ir.Value {
	if v.Type == ir.Bool {
		return v
	}
	return f.as(ir.Int(v.Type.Size()), v)
}

func needFloat(t ir.Type) ir.Type {
	if !t.IsFloat() {
		refuse("a value of type %v stands where a float is expected", t)
	}
	return t
}

func needInt(t ir.Type) ir.Type {
	if !t.IsInt() {
		refuse("a value of type %v stands where an integer is expected", t)
	}
	return t
}
