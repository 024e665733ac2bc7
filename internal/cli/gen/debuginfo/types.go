package debuginfo

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// Kind is the class of a type.
type Kind int

// The kinds. Typedefs and qualifiers are looked through, and a reference counts as a pointer.
const (
	Other      Kind = iota // such as a pointer to a member, or _BitInt
	Incomplete             // void, a function, or a structure that is only declared
	Bool
	Signed
	Unsigned
	Float
	Complex
	Enum
	Pointer
	Array
	Vector
	Struct
	Union
)

// Type is a type of C, C++ or OpenCL, as clang laid it out.
type Type struct {
	Kind Kind
	// Name has its namespaces. A structure or an enumeration with no name has that of its typedef, if there is one.
	Name string
	Size int   // in bytes
	Elem *Type // what a Pointer points to, an Array or a Vector holds, or an Enum is stored as
	Len  int   // of an Array or a Vector; 0 if it is unknown

	Fields      []Field
	Virtual     bool // a Struct has virtual functions or a virtual base
	Enumerators []Enumerator
}

// Field is a member of a structure or a union, or a base class. A base class, and an anonymous structure or union, has no name.
type Field struct {
	Name     string
	Type     *Type
	Offset   int // in bytes
	BitField bool
}

// Enumerator is a constant of an enumeration.
type Enumerator struct{ Name, Value string }

var encodings = map[string]Kind{
	"DW_ATE_boolean": Bool, "DW_ATE_float": Float, "DW_ATE_complex_float": Complex,
	"DW_ATE_signed": Signed, "DW_ATE_signed_char": Signed,
	"DW_ATE_unsigned": Unsigned, "DW_ATE_unsigned_char": Unsigned, "DW_ATE_UTF": Unsigned,
}

func (r *reader) typeOf(ref string) *Type {
	if t := r.types[ref]; t != nil {
		return t
	}
	n := r.node(ref)
	tag := n.fields["tag"]
	switch tag {
	case "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type":
		return r.typeOf(n.fields["baseType"])
	case "DW_TAG_typedef", "DW_TAG_template_alias":
		t := r.typeOf(n.fields["baseType"])
		if t.Name == "" && (t.Kind == Struct || t.Kind == Union || t.Kind == Enum) {
			t.Name = r.qualifiedName(n)
		}
		return t
	case "DW_TAG_atomic_type":
		t := r.typeOf(n.fields["baseType"])
		if bits.OnesCount(uint(t.Size)) > 1 { // clang may pad it, and doesn't record that
			return &Type{Name: "_Atomic(" + t.Name + ")"}
		}
		return t
	}

	t := &Type{Name: r.qualifiedName(n), Size: n.number("size") / 8}
	r.types[ref] = t // before its parts are read, as one may point back to it
	switch {
	case n.kind == "":
		*t = Type{Kind: Incomplete, Name: "void"}
	case n.kind == "DISubroutineType":
		t.Kind = Incomplete
	case n.kind == "DIBasicType":
		if !strings.Contains(t.Name, "_BitInt") && t.Name != "__bf16" {
			t.Kind = encodings[n.fields["encoding"]]
		}
	case tag == "DW_TAG_pointer_type" || tag == "DW_TAG_reference_type" || tag == "DW_TAG_rvalue_reference_type":
		t.Kind = Pointer
		t.Size = 8
		t.Elem = r.typeOf(n.fields["baseType"])
	case tag == "DW_TAG_ptr_to_member_type":
		t.Name = "a pointer to a member"
	case tag == "DW_TAG_enumeration_type":
		r.readEnum(t, n)
	case n.hasFlag("DIFlagFwdDecl"):
		t.Kind = Incomplete
	case tag == "DW_TAG_array_type":
		r.readArray(t, n)
	case tag == "DW_TAG_union_type":
		t.Kind = Union
		r.readMembers(t, n)
	case tag == "DW_TAG_structure_type" || tag == "DW_TAG_class_type":
		t.Kind = Struct
		r.readMembers(t, n)
	}
	return t
}

func (r *reader) readEnum(t *Type, n node) {
	t.Kind = Enum
	t.Elem = r.typeOf(n.fields["baseType"])
	if t.Elem.Kind == Incomplete { // one that is only declared doesn't say
		t.Elem = &Type{Kind: Signed, Name: "int", Size: t.Size}
	}
	for _, ref := range r.list(n.fields["elements"]) {
		e := r.node(ref)
		t.Enumerators = append(t.Enumerators, Enumerator{e.text("name"), e.fields["value"]})
	}
}

// readArray makes an array of arrays of one that has several dimensions.
func (r *reader) readArray(t *Type, n node) {
	t.Kind = Array
	if n.hasFlag("DIFlagVector") {
		t.Kind = Vector
	}
	t.Elem = r.typeOf(n.fields["baseType"])
	for i, ref := range slices.Backward(r.list(n.fields["elements"])) {
		t.Len = max(r.node(ref).number("count"), 0)
		if i > 0 {
			t.Elem = &Type{Kind: Array, Size: t.Len * t.Elem.Size, Elem: t.Elem, Len: t.Len}
		}
	}
}

func (r *reader) readMembers(t *Type, n node) {
	t.Virtual = n.fields["vtableHolder"] != ""
	for _, ref := range r.list(n.fields["elements"]) {
		member := r.node(ref)
		tag := member.fields["tag"]
		if tag != "DW_TAG_member" && tag != "DW_TAG_inheritance" || member.hasFlag("DIFlagStaticMember") {
			continue
		}
		if member.hasFlag("DIFlagVirtual") {
			t.Virtual = true
		}
		t.Fields = append(t.Fields, Field{
			Name:     member.text("name"),
			Type:     r.typeOf(member.fields["baseType"]),
			Offset:   member.number("offset") / 8,
			BitField: member.hasFlag("DIFlagBitField"),
		})
	}
	slices.SortStableFunc(t.Fields, func(a, b Field) int { return cmp.Compare(a.Offset, b.Offset) })
}
