package values

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Member is a member of a structure.
type Member struct {
	Name   string
	Type   Type
	Offset int // in bytes
	Count  int // the length of an array or a vector, or 0 for a single value
}

// Field is one of the numbers in a value, at any depth.
type Field struct {
	Name   string // such as "mass", "pos[2]" or "box.min"; it is "" for a value that is just a number
	Type   Type
	Offset int
}

// Limits on a structure, so that a short text can't describe a vast one.
const (
	maxFields = 1 << 16
	maxDepth  = 16
)

// Fields lists the numbers in a value of type t, in order.
func (t Type) Fields() []Field { return t.appendFields(nil, "", 0) }

func (t Type) appendFields(fields []Field, name string, offset int) []Field {
	if t.Class != Structure {
		return append(fields, Field{name, t, offset})
	}
	if name != "" {
		name += "."
	}
	for _, m := range t.Members {
		if m.Count == 0 {
			fields = m.Type.appendFields(fields, name+m.Name, offset+m.Offset)
		}
		for i := range m.Count {
			fields = m.Type.appendFields(fields, fmt.Sprintf("%s%s[%d]", name, m.Name, i), offset+m.Offset+i*m.Type.Size)
		}
	}
	return fields
}

// HasFloat reports whether t is a float, or a structure with one.
func (t Type) HasFloat() bool {
	return t.Float() || slices.ContainsFunc(t.Members, func(m Member) bool { return m.Type.HasFloat() })
}

// extent returns how many numbers a value holds, and how deeply its structures are nested.
func (t Type) extent() (fields, depth int) {
	if t.Class != Structure {
		return 1, 0
	}
	for _, m := range t.Members {
		innerFields, innerDepth := m.Type.extent()
		fields += innerFields * max(m.Count, 1)
		depth = max(depth, innerDepth)
	}
	return fields, depth + 1
}

// layout builds a structure, member by member.
type layout struct {
	Type
	fields int
	names  map[string]bool
}

func newLayout() *layout {
	return &layout{Type: Type{Class: Structure, Align: 1}, names: map[string]bool{}}
}

// add places a member that takes size bytes at the next multiple of align.
func (l *layout) add(m Member, size, align int) error {
	fields, depth := m.Type.extent()
	l.fields += fields * max(m.Count, 1)
	switch {
	case l.names[m.Name]:
		return fmt.Errorf("two members are named %.40q", m.Name)
	case l.fields > maxFields || depth >= maxDepth:
		return errTooLarge
	}
	l.names[m.Name] = true
	m.Offset = alignUp(l.Size, align)
	l.Members = append(l.Members, m)
	l.Size = m.Offset + size
	l.Align = max(l.Align, align)
	return nil
}

var errTooLarge = fmt.Errorf("a structure may hold up to %d numbers, nested %d deep", maxFields, maxDepth)

func alignUp(n, align int) int { return (n + align - 1) / align * align }

// Types are the structures that a test case has named.
type Types map[string]Type

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	typeToken  = regexp.MustCompile(`[\pL\pN_]+|\S`)
	vectorName = regexp.MustCompile(`^(b?[iuf]\d+)x(\d+)$`)
)

// Define names a structure.
func (named Types) Define(name, text string) error {
	_, taken := numberType(name)
	switch {
	case !identifier.MatchString(name):
		return errors.New("a type's name has only letters, digits and _")
	case taken || vectorName.MatchString(name) || slices.Contains([]string{"local", "bytes", "null", "packed"}, name):
		return errors.New("this name has a meaning already")
	}
	t, err := ParseType(text, named)
	if err != nil {
		return err
	}
	if t.Class != Structure {
		return errors.New(`expected a structure, such as "{x: f32, id: i32}"`)
	}
	t.Name = name
	named[name] = t
	return nil
}

// ParseType reads one of TypeNames, the name of a structure, or a structure such as
// "{id: i32, pos: f32x3, weights: f16[9]}". That is laid out as in OpenCL C, or with no padding if "packed" precedes it.
func ParseType(text string, named Types) (Type, error) {
	p := &typeParser{tokens: typeToken.FindAllString(text, -1), named: named}
	t, err := p.parseType(0)
	if err == nil && len(p.tokens) > 0 {
		err = fmt.Errorf("unknown type %.40q; expected %s", text, TypeNames)
	}
	if t.Class == Structure {
		t.Name = strings.Join(strings.Fields(text), " ")
	}
	return t, err
}

type typeParser struct {
	tokens []string
	named  Types
}

// peek returns the next token, or "" at the end.
func (p *typeParser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *typeParser) take() string {
	token := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *typeParser) expect(want string) error {
	if got := p.take(); got != want {
		return fmt.Errorf("expected %q but got %.40q, in a structure such as {id: i32, pos: f32[3]}", want, got)
	}
	return nil
}

func (p *typeParser) parseType(depth int) (Type, error) {
	if p.peek() == "{" || p.peek() == "packed" {
		return p.parseStructure(depth)
	}
	name := p.take()
	if t, ok := numberType(name); ok {
		return t, nil
	}
	if t, ok := p.named[name]; ok {
		return t, nil
	}
	return Type{}, fmt.Errorf("unknown type %.40q; expected %s, or a structure", name, TypeNames)
}

func (p *typeParser) parseStructure(depth int) (Type, error) {
	if depth >= maxDepth {
		return Type{}, errTooLarge
	}
	packed := p.peek() == "packed"
	if packed {
		p.take()
	}
	if err := p.expect("{"); err != nil {
		return Type{}, err
	}
	l := newLayout()
	for len(l.Members) == 0 || p.peek() != "}" {
		m, size, align, err := p.parseMember(depth)
		if err != nil {
			return Type{}, err
		}
		if packed {
			align = 1
		}
		if err := l.add(m, size, align); err != nil {
			return Type{}, err
		}
		if p.peek() != "," {
			break
		}
		p.take()
	}
	l.Size = alignUp(l.Size, l.Align)
	return l.Type, p.expect("}")
}

// parseMember reads "name: TYPE", "name: TYPE[COUNT]" or a vector such as "name: f32x4".
func (p *typeParser) parseMember(depth int) (m Member, size, align int, err error) {
	m.Name = p.take()
	if !identifier.MatchString(m.Name) {
		return m, 0, 0, fmt.Errorf("expected a member's name but got %.40q, in a structure such as {id: i32, pos: f32[3]}", m.Name)
	}
	if err := p.expect(":"); err != nil {
		return m, 0, 0, err
	}
	if vectorName.MatchString(p.peek()) {
		m.Type, m.Count, size, err = parseVectorType(p.take())
		return m, size, size, err
	}
	m.Type, err = p.parseType(depth + 1)
	if err != nil {
		return m, 0, 0, err
	}
	if p.peek() == "[" {
		p.take()
		m.Count, err = parseCount(p.take(), maxFields)
		if err == nil {
			err = p.expect("]")
		}
	}
	align = m.Type.Size
	if m.Type.Class == Structure {
		align = m.Type.Align
	}
	return m, m.Type.Size * max(m.Count, 1), align, err
}

// parseVectorType reads a name that matches vectorName.
func parseVectorType(name string) (element Type, lanes, size int, err error) {
	parts := vectorName.FindStringSubmatch(name)
	element, err = ParseType(parts[1], nil)
	if !slices.Contains([]string{"2", "3", "4", "8", "16"}, parts[2]) {
		return element, 0, 0, errors.New("a vector has 2, 3, 4, 8 or 16 values")
	}
	lanes, _ = strconv.Atoi(parts[2])
	if lanes == 3 { // a vector of three has the size of one of four
		return element, lanes, 4 * element.Size, err
	}
	return element, lanes, lanes * element.Size, err
}
