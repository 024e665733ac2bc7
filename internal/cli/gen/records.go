package gen

// A structure becomes a Go structure with explicit padding. Go has no unions, so a union becomes opaque storage,
// with a method for each member that points into it:
//
//	union number { int i; float f; };
//	    =>
//	type Number struct{ storage [1]uint32 }
//	func (u *Number) I() *int32
//	func (u *Number) F() *float32

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cli/gen/debuginfo"
)

// translateRecord translates a structure or a union.
func (s *typeSet) translateRecord(t *debuginfo.Type, hint string) (goType, error) {
	d := &declaration{Name: hint, Doc: describe(t), Size: t.Size}
	if t.Name != "" {
		d.Name = exported(t.Name)
	}
	members, align, err := s.translateMembers(t, d.Name)
	if err != nil {
		return goType{}, fmt.Errorf("%s: %w", describe(t), err)
	}
	if t.Kind == debuginfo.Union {
		d.Members = members
		d.Fields = []field{{Name: "storage", Type: fmt.Sprintf("[%d]uint%d", t.Size/align, 8*align)}}
	} else {
		d.Fields = padded(members, t.Size)
	}
	return s.declare(d, align)
}

// translateMembers also returns the alignment that Go gives the whole. owner is the name of the whole in Go.
func (s *typeSet) translateMembers(t *debuginfo.Type, owner string) (fields []field, align int, err error) {
	isUnion := t.Kind == debuginfo.Union
	members, err := flatten(t, 0, isUnion)
	if err != nil {
		return nil, 0, err
	}
	names := scope{}
	align = 1
	end := 0
	for _, m := range members {
		f, memberAlign, err := s.translateMember(m, owner, names, isUnion)
		switch {
		case err != nil && m.Name == "":
			return nil, 0, err
		case err != nil:
			return nil, 0, fmt.Errorf("member %s: %w", m.Name, err)
		case m.Offset < end && !isUnion:
			return nil, 0, fmt.Errorf("%s overlaps the one before it", describeMember(m))
		case m.Offset%memberAlign != 0:
			return nil, 0, fmt.Errorf("%s is at byte %d, and Go can't pack it there", describeMember(m), m.Offset)
		}
		fields = append(fields, f)
		end = m.Offset + m.Type.Size
		align = max(align, memberAlign)
	}
	if t.Size == 0 || t.Size%align != 0 {
		return nil, 0, fmt.Errorf("it has %d bytes, and Go can't pack it into that size", t.Size)
	}
	return fields, align, nil
}

func (s *typeSet) translateMember(m debuginfo.Field, owner string, names scope, inUnion bool) (f field, align int, err error) {
	// An anonymous union is embedded, so that its members are reached as they are in C.
	f = field{Offset: m.Offset, size: m.Type.Size, Embedded: m.Name == ""}
	if f.Embedded {
		member, err := s.translate(m.Type, names.numbered(owner+"Union"))
		f.Name = member.spelling
		return f, member.align, err
	}
	name := exported(m.Name)
	if inUnion {
		name = methodName(m.Name, "Member")
	}
	f.Name = names.numbered(name)
	member, err := s.translate(m.Type, owner+f.Name)
	f.Type = member.spelling
	f.Note = member.note
	if f.Name != exported(m.Name) {
		f.Note = strings.TrimSuffix("the member "+m.Name+"; "+f.Note, "; ")
	}
	return f, member.align, err
}

func describeMember(m debuginfo.Field) string {
	if m.Name == "" {
		return "an anonymous union"
	}
	return "member " + m.Name
}

// padded adds the padding between the members of a structure, and after them.
func padded(members []field, size int) []field {
	var fields []field
	end := 0
	padTo := func(offset int) {
		if offset > end {
			fields = append(fields, field{Name: "_", Type: fmt.Sprintf("[%d]byte", offset-end)})
		}
	}
	for _, m := range members {
		padTo(m.Offset)
		fields = append(fields, m)
		end = m.Offset + m.size
	}
	padTo(size)
	return fields
}

// flatten lists the members of a record at an offset, with those of its bases and anonymous structures in their
// place. A base can't be a field of its own, as C++ may put other members in its padding. Members may overlap
// in a union, so there anonymous unions are flattened too.
func flatten(t *debuginfo.Type, offset int, inUnion bool) ([]debuginfo.Field, error) {
	if t.Virtual {
		return nil, errors.New("it has virtual functions or bases, so it can't be copied as bytes")
	}
	var members []debuginfo.Field
	for _, f := range t.Fields {
		f.Offset += offset
		isEmpty := f.Type.Kind == debuginfo.Struct && len(f.Type.Fields) == 0 && !f.Type.Virtual
		switch {
		case f.BitField:
			return nil, fmt.Errorf("member %s: Go has no bit fields", f.Name)
		case isEmpty: // it may share its address with another member
		case f.Name != "" || f.Type.Kind == debuginfo.Union && !inUnion:
			members = append(members, f)
		case f.Type.Kind == debuginfo.Incomplete:
			return nil, fmt.Errorf("clang doesn't describe its base %s", f.Type.Name)
		default:
			inner, err := flatten(f.Type, f.Offset, inUnion)
			if err != nil {
				return nil, err
			}
			members = append(members, inner...)
		}
	}
	return members, nil
}
