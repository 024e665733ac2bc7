package values

import (
	"fmt"
	"strconv"
	"strings"
)

// Array is memory read as values of one type.
type Array struct {
	Type Type
	Data []byte
	// Shape is the extents that the values had in their file, with the last varying fastest. It is nil for a plain list.
	Shape []int
}

// Len returns the number of values.
func (a Array) Len() int { return len(a.Data) / a.Type.Size }

// Bits returns the bits of number i, zero-extended.
func (a Array) Bits(i int) uint64 { return a.Type.load(a.Data[i*a.Type.Size:]).bits }

// at returns one of the numbers in value i.
func (a Array) at(i int, f *Field) number { return f.Type.load(a.Data[i*a.Type.Size+f.Offset:]) }

// set stores one of the numbers in value i.
func (a Array) set(i int, f *Field, bits uint64) { f.Type.store(a.Data[i*a.Type.Size+f.Offset:], bits) }

// locate describes the place of a number for a message, such as "index 5 [1, 2], member mass".
func (a Array) locate(i int, f *Field) string {
	text := fmt.Sprint("index ", i)
	if len(a.Shape) > 1 {
		indexes := make([]string, len(a.Shape))
		for d := len(a.Shape) - 1; d >= 0; d-- {
			indexes[d] = strconv.Itoa(i % a.Shape[d])
			i /= a.Shape[d]
		}
		text += " [" + strings.Join(indexes, ", ") + "]"
	}
	if f.Name != "" {
		text += ", member " + f.Name
	}
	return text
}

// Notation is a way to write values as text. A structure goes in braces, and a member that is an array in brackets.
type Notation struct {
	Comma  string
	Key    func(name string) string // what precedes a member's value
	Number func(text string) string
}

var (
	plain = Notation{",", func(name string) string { return name + "=" }, func(text string) string { return text }}

	// JSON has no number for NaN or an infinity, so those are strings.
	jsonNotation = Notation{",", func(name string) string { return `"` + name + `":` }, func(text string) string {
		if strings.ContainsAny(text, "NI") {
			return strconv.Quote(text)
		}
		return text
	}}
)

// Format returns value i as text.
func (n Notation) Format(a Array, i int) string {
	return string(n.append(nil, a.Type, a.Data[i*a.Type.Size:]))
}

func (n Notation) append(out []byte, t Type, data []byte) []byte {
	if t.Class != Structure {
		return append(out, n.Number(t.load(data).String())...)
	}
	out = append(out, '{')
	for i, m := range t.Members {
		if i > 0 {
			out = append(out, n.Comma...)
		}
		out = append(out, n.Key(m.Name)...)
		if m.Count == 0 {
			out = n.append(out, m.Type, data[m.Offset:])
		} else {
			out = n.appendList(out, m.Type, data[m.Offset:], m.Count)
		}
	}
	return append(out, '}')
}

func (n Notation) appendList(out []byte, t Type, data []byte, count int) []byte {
	out = append(out, '[')
	for i := range count {
		if i > 0 {
			out = append(out, n.Comma...)
		}
		out = n.append(out, t, data[i*t.Size:])
	}
	return append(out, ']')
}

// Format returns value i as text. A float gets the fewest digits that identify it.
func (a Array) Format(i int) string { return plain.Format(a, i) }

// String returns the first values, which hold up to 64 numbers, and the count of the rest.
func (a Array) String() string {
	fields, _ := a.Type.extent()
	shown := max(64/fields, 1)
	var words []string
	for i := range min(a.Len(), shown) {
		words = append(words, a.Format(i))
	}
	if a.Len() > shown {
		words = append(words, fmt.Sprintf("... (%d more)", a.Len()-shown))
	}
	return strings.Join(words, " ")
}

// MarshalJSON gives every value.
func (a Array) MarshalJSON() ([]byte, error) {
	return jsonNotation.appendList(nil, a.Type, a.Data, a.Len()), nil
}
