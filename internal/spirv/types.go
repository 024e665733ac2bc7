package spirv

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
)

// Kind is the class of a type.
type Kind uint8

// The kinds. Opaque covers whatever has no layout: pipes, queues, functions and incomplete structures.
// An Image and a Sampler take the room of a pointer, and a sampled image is a Struct of the two.
const (
	Opaque Kind = iota
	Void
	Image
	Sampler
	Bool
	Int
	Float
	Pointer
	Vector
	Array
	Struct
)

// Type is a type with its memory layout. The layout is OpenCL C's, or LLVM's for integers of other widths.
type Type struct {
	Def         *Inst
	Kind        Kind
	Size, Align uint64
	Bits        int     // of an Int or a Float
	Elem        *Type   // of a Vector or an Array
	Len         uint64  // the number of elements or fields
	Fields      []Field // of a Struct
	Scalars     uint64  // how many scalars a value holds in all
	Storage     StorageClass
	Pointee     ID // left unresolved, as it may refer back to this type; zero for an untyped pointer

	height int    // the depth of the types nested in it
	name   string // of a Struct, for display
}

// Field is a member of a structure.
type Field struct {
	Type   *Type
	Offset uint64 // in bytes
	First  uint64 // the number of scalars before it
}

// Member returns element or field i of a composite type. i must be below Len.
func (t *Type) Member(i uint64) Field {
	if t.Kind == Struct {
		return t.Fields[i]
	}
	return Field{t.Elem, i * t.Elem.Size, i * t.Elem.Scalars}
}

// Type returns the type that id names.
func (m *Module) Type(id ID) (*Type, error) { return m.resolve(id, 0) }

// Pointee returns the type that the pointer type id points to.
func (m *Module) Pointee(id ID) (*Type, error) {
	t, err := m.Type(id)
	if err != nil {
		return nil, err
	}
	if t.Kind != Pointer {
		return nil, t.Def.Errorf("used as a pointer type")
	}
	if t.Pointee == 0 {
		return nil, t.Def.Errorf("doesn't say what it points to")
	}
	return m.Type(t.Pointee)
}

// Contents returns the type that a variable holds.
func (m *Module) Contents(variable *Inst) (*Type, error) {
	if variable.Op != OpUntypedVariableKHR {
		return m.Pointee(variable.Type)
	}
	if len(variable.Args) < 2 {
		return nil, variable.Errorf("doesn't say what it holds")
	}
	return m.Type(variable.ID(1))
}

// resolve lays out a type, and caches the result or the error.
func (m *Module) resolve(id ID, depth int) (*Type, error) {
	if t := m.types[id]; t != nil {
		return t, nil
	}
	if err := m.badTypes[id]; err != nil {
		return nil, err
	}
	in := m.Def(id)
	if in == nil {
		return nil, invalidf("type %%%d is not defined", id)
	}
	if depth > maxNesting {
		return nil, in.Errorf("contains itself, or nests deeper than %d", maxNesting)
	}
	t := &Type{Def: in, Align: 1}
	var err error
	switch in.Op {
	case OpTypeVoid:
		t.Kind = Void
	case OpTypeBool:
		t.setScalar(Bool, 8)
	case OpTypeInt:
		t.setScalar(Int, int(in.Args[0]&0xffff))
	case OpTypeEvent:
		t.setScalar(Int, 64)
	case OpTypeFloat:
		if len(in.Args) == 1 { // a second operand names an encoding other than IEEE 754
			t.setScalar(Float, int(in.Args[0]&0xffff))
		}
	case OpTypePointer, OpTypeUntypedPointerKHR:
		t.setScalar(Pointer, 64)
		t.Storage = StorageClass(in.Args[0])
		t.Pointee = in.ID(1)
	case OpTypeImage:
		t.setScalar(Image, 64)
	case OpTypeSampler:
		t.setScalar(Sampler, 64)
	case OpTypeSampledImage:
		err = m.layOutSampledImage(t, depth)
	case OpTypeVector, OpTypeArray:
		err = m.layOutSequence(t, depth)
	case OpTypeStruct:
		err = m.layOutStruct(t, depth)
	}
	if err == nil && t.height > maxNesting { // its parts came from the cache, so the check on depth didn't see them
		err = in.Errorf("nests deeper than %d", maxNesting)
	}
	if err != nil {
		m.badTypes[id] = err
		return nil, err
	}
	m.types[id] = t
	return t, nil
}

func (t *Type) setScalar(kind Kind, width int) {
	bytes := uint64(width+7) / 8
	t.Kind = kind
	t.Bits = width
	t.Align = ceilPow2(bytes)
	t.Scalars = 1
	if kind == Int {
		t.Align = min(t.Align, 8)
	}
	t.Size = AlignUp(max(bytes, 1), t.Align)
}

// OddWidth reports whether t is an integer, or a vector of integers, whose width
// only an extension allows. LLVM's i1 counts as a Boolean instead.
func (t *Type) OddWidth() bool {
	if t.Kind == Vector {
		t = t.Elem
	}
	return t.Kind == Int && t.Bits > 1 && t.Bits != 8 && t.Bits != 16 && t.Bits != 32 && t.Bits != 64
}

func (m *Module) layOutSequence(t *Type, depth int) (err error) {
	in := t.Def
	t.Elem, err = m.resolve(in.ID(0), depth+1)
	if err != nil {
		return err
	}
	t.height = t.Elem.height + 1
	if in.Op == OpTypeVector {
		t.Kind = Vector
		t.Len = uint64(in.Args[1])
		if t.Elem.Kind < Bool || t.Elem.Kind > Pointer || t.Len == 0 || t.Len > 1<<16 {
			return in.Errorf("can't hold %d of %v", t.Len, t.Elem.Def.Op)
		}
		t.Size = ceilPow2(t.Len) * t.Elem.Size
		if t.OddWidth() { // its lanes are packed with no padding bits
			t.Size = ceilPow2((t.Len*uint64(t.Elem.Bits) + 7) / 8)
		}
		t.Align = t.Size
		t.Scalars = t.Len
		return nil
	}
	var known bool
	t.Len, known = m.Literal(in.ID(1))
	if !known {
		return in.Errorf("its length %%%d is not an integer constant that can be worked out", in.ID(1))
	}
	if t.Len > maxTypeSize/max(t.Elem.Size, 1) {
		return in.Errorf("%d elements of %d bytes are too many", t.Len, t.Elem.Size)
	}
	t.Kind = Array
	t.Size = t.Len * t.Elem.Size
	t.Align = t.Elem.Align
	t.Scalars = t.Len * t.Elem.Scalars
	return nil
}

func (m *Module) layOutStruct(t *Type, depth int) error {
	packed := m.Decoration(t.Def.Result, DecorationCPacked) != nil
	t.Kind = Struct
	t.Len = uint64(len(t.Def.Args))
	t.name = cmp.Or(m.Name(t.Def.Result), "struct")
	if len(t.name) > maxTypeName {
		t.name = strings.ToValidUTF8(t.name[:maxTypeName], "") + "…"
	}
	for _, id := range t.Def.Args {
		field, err := m.resolve(ID(id), depth+1)
		if err != nil {
			return err
		}
		if !packed {
			t.Size = AlignUp(t.Size, field.Align)
			t.Align = max(t.Align, field.Align)
		}
		t.Fields = append(t.Fields, Field{field, t.Size, t.Scalars})
		t.Size += field.Size
		t.Scalars += field.Scalars
		t.height = max(t.height, field.height+1)
	}
	t.Size = AlignUp(t.Size, t.Align)
	if t.Size > maxTypeSize {
		return t.Def.Errorf("%d bytes are too many", t.Size)
	}
	return nil
}

// AlignUp rounds n up to a multiple of align, a power of two.
func AlignUp(n, align uint64) uint64 { return (n + align - 1) &^ (align - 1) }

func ceilPow2(n uint64) uint64 { return 1 << bits.Len64(max(n, 1)-1) }

var addressSpaces = map[StorageClass]string{
	StorageClassCrossWorkgroup:   "global ",
	StorageClassUniformConstant:  "constant ",
	StorageClassWorkgroup:        "local ",
	StorageClassCodeSectionINTEL: "code ",
}

// spell formats a type for display. SPIR-V's integers have no sign, so they are all shown as i8…i64.
func (m *Module) spell(t *Type, depth int) string {
	const maxDepth = 8
	switch {
	case depth > maxDepth:
		return "…"
	case t.Kind == Void:
		return "void"
	case t.Kind == Bool:
		return "bool"
	case t.Kind == Image:
		return t.Image().String()
	case t.Kind == Sampler:
		return "sampler_t"
	case t.Kind == Int:
		return fmt.Sprintf("i%d", t.Bits)
	case t.Kind == Float:
		return fmt.Sprintf("f%d", t.Bits)
	case t.Kind == Vector:
		return fmt.Sprintf("%sx%d", m.spell(t.Elem, depth+1), t.Len)
	case t.Kind == Array:
		return fmt.Sprintf("[%d]%s", t.Len, m.spell(t.Elem, depth+1))
	case t.Kind == Struct:
		return t.name
	case t.Kind == Pointer:
		pointee := "void"
		if p, err := m.Type(t.Pointee); err == nil {
			pointee = m.spell(p, depth+1)
		}
		return addressSpaces[t.Storage] + pointee + "*"
	case t.Def.Op == OpTypeFunction:
		return "function"
	}
	return t.Def.Op.String()
}
