package gen

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cli/gen/debuginfo"
)

// goType is a type as the Go file spells it.
type goType struct {
	spelling string
	align    int
	note     string // what the spelling doesn't say, or ""
}

// declaration is a named type of the Go file: a structure, a union, or a number with any constants.
type declaration struct {
	Name, Doc  string
	Underlying string // "" for a structure or a union
	Constants  []constant
	Size       int
	Fields     []field
	Members    []field // of a union; each gets a method
}

type constant struct{ Name, Value, source string }

// field is a member of a structure, or padding if its name is "_".
type field struct {
	Name, Type, Note string
	Offset, size     int
	Embedded         bool
}

// typeSet translates types, and collects the declarations that they need.
type typeSet struct {
	prefix   string
	names    scope // of the package
	declared map[string]*declaration
	pointees []*debuginfo.Type // what the pointers inside those types point to
}

// translate returns the Go type with the same layout. hint names a structure that has no name of its own.
func (s *typeSet) translate(t *debuginfo.Type, hint string) (goType, error) {
	bits := 8 * t.Size
	isOneOf := func(sizes ...int) bool { return slices.Contains(sizes, t.Size) }
	switch {
	case t.Kind == debuginfo.Bool && t.Size == 1:
		return goType{spelling: "bool", align: 1}, nil
	case t.Kind == debuginfo.Signed && isOneOf(1, 2, 4, 8):
		return goType{spelling: fmt.Sprint("int", bits), align: t.Size}, nil
	case t.Kind == debuginfo.Unsigned && isOneOf(1, 2, 4, 8):
		return goType{spelling: fmt.Sprint("uint", bits), align: t.Size}, nil
	case t.Kind == debuginfo.Float && isOneOf(4, 8):
		return goType{spelling: fmt.Sprint("float", bits), align: t.Size}, nil
	case t.Kind == debuginfo.Complex && isOneOf(8, 16):
		return goType{spelling: fmt.Sprint("complex", bits), align: t.Size / 2}, nil
	case isHalf(t):
		return s.declare(&declaration{Name: "Half", Doc: "the bits of a 16-bit floating-point number", Underlying: "uint16"}, 2)
	case t.Kind == debuginfo.Pointer:
		s.pointees = append(s.pointees, t.Elem)
		return goType{spelling: "uint64", align: 8, note: "a device address"}, nil
	case t.Kind == debuginfo.Enum:
		return s.translateEnum(t)
	case t.Kind == debuginfo.Array || t.Kind == debuginfo.Vector:
		return s.translateArray(t, hint)
	case t.Kind == debuginfo.Struct || t.Kind == debuginfo.Union:
		return s.translateRecord(t, hint)
	}
	return goType{}, fmt.Errorf("Go has no type like %s", describe(t))
}

func isHalf(t *debuginfo.Type) bool { return t.Kind == debuginfo.Float && t.Size == 2 }

// describe names a type for an error or a comment.
func describe(t *debuginfo.Type) string {
	keyword := map[debuginfo.Kind]string{debuginfo.Struct: "struct", debuginfo.Union: "union", debuginfo.Enum: "enum"}[t.Kind]
	if t.Name == "" {
		return "an unnamed " + cmp.Or(keyword, "type")
	}
	return strings.TrimSpace(keyword + " " + t.Name)
}

func (s *typeSet) translateArray(t *debuginfo.Type, hint string) (goType, error) {
	element, err := s.translate(t.Elem, hint)
	if err != nil {
		return goType{}, err
	}
	length := t.Len
	if t.Kind == debuginfo.Vector && length == 3 {
		length = 4
		element.note = "a vector of 3; the last element is padding"
	}
	switch {
	case length == 0:
		return goType{}, fmt.Errorf("an array of %s has no length", describe(t.Elem))
	case length*t.Elem.Size != t.Size:
		return goType{}, fmt.Errorf("%d of %s take %d bytes, which an array in Go doesn't", t.Len, describe(t.Elem), t.Size)
	}
	element.spelling = fmt.Sprintf("[%d]%s", length, element.spelling)
	return element, nil
}

func (s *typeSet) translateEnum(t *debuginfo.Type) (goType, error) {
	underlying, err := s.translate(t.Elem, "")
	if err != nil || t.Name == "" || t.Elem.Kind == debuginfo.Bool {
		return underlying, err
	}
	d := &declaration{Name: exported(t.Name), Doc: describe(t), Underlying: underlying.spelling}
	for _, e := range t.Enumerators {
		// Both FAST and MODE_FAST of the enumeration Mode become ModeFast.
		name := strings.TrimPrefix(exported("X_"+e.Name), "X")
		if !strings.HasPrefix(name, d.Name) || name == d.Name {
			name = d.Name + name
		}
		d.Constants = append(d.Constants, constant{s.prefix + name, e.Value, e.Name})
	}
	return s.declare(d, underlying.align)
}

// declare adds a named type, unless it is there already, as when two sources include one header.
func (s *typeSet) declare(d *declaration, align int) (goType, error) {
	d.Name = s.prefix + d.Name
	t := goType{spelling: d.Name, align: align}
	earlier := s.declared[d.Name]
	switch {
	case reflect.DeepEqual(earlier, d):
		return t, nil
	case earlier != nil && earlier.Doc == d.Doc:
		return t, fmt.Errorf("%s has two different definitions", d.Doc)
	}
	if err := s.names.claim(d.Name, d.Doc); err != nil {
		return t, err
	}
	for _, c := range d.Constants {
		if err := s.names.claim(c.Name, "the constant "+c.source+" of "+d.Doc); err != nil {
			return t, err
		}
	}
	s.declared[d.Name] = d
	return t, nil
}

// addPointees declares the named types that the host can reach only through a pointer inside another type.
// The host may never touch them, so one that can't be translated is left out.
func (s *typeSet) addPointees() {
	seen := map[*debuginfo.Type]bool{}
	for i := 0; i < len(s.pointees); i++ {
		t := s.pointees[i]
		if seen[t] || t.Name == "" {
			continue
		}
		seen[t] = true
		trial := typeSet{s.prefix, maps.Clone(s.names), maps.Clone(s.declared), slices.Clone(s.pointees)}
		if _, err := trial.translate(t, ""); err == nil {
			*s = trial
		}
	}
}

// declarations lists the named types in the order of their names.
func (s *typeSet) declarations() []*declaration {
	return slices.SortedFunc(maps.Values(s.declared), func(a, b *declaration) int { return cmp.Compare(a.Name, b.Name) })
}
