package testcase

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// This file reads and writes the values that an [[expect]] lists:
//
//	values = [1, 2, 3]
//	values = [{ id = 1, pos = [0.5, 2] }, { id = 2, pos = [1, 3] }]

// listed returns the bytes of the values in a list. Padding is zero.
func (r *reader) listed(n *node, t values.Type) (data []byte) {
	for _, item := range list(n) {
		value := r.value(item, t)
		if r.err != nil {
			return nil
		}
		data = append(data, value...)
	}
	return data
}

func (r *reader) value(n *node, t values.Type) []byte {
	if t.Class == values.Structure {
		return r.structure(n, t)
	}
	// TOML's integers end at 2⁶³-1, so a larger one is written as a string.
	if !r.is(n, "a number", unstable.Integer, unstable.Float, unstable.String) {
		return nil
	}
	data, err := t.Append(nil, digits(n))
	r.check(n, err)
	return data
}

func (r *reader) structure(n *node, t values.Type) []byte {
	if !r.is(n, fmt.Sprintf("a table such as { %s = ... }", t.Members[0].Name), unstable.Table) {
		return nil
	}
	var names []string
	for _, m := range t.Members {
		names = append(names, m.Name)
	}
	r.fields(n, names...)
	data := make([]byte, t.Size)
	for _, m := range t.Members {
		given := r.required(n, m.Name)
		switch {
		case given == nil:
		case m.Count == 0:
			copy(data[m.Offset:], r.value(given, m.Type))
		case len(list(given)) != m.Count:
			r.fail(given, "%s: expected %d values, but got %d", m.Name, m.Count, len(list(given)))
		default:
			copy(data[m.Offset:], r.listed(given, m.Type))
		}
	}
	return data
}

var bareKey = regexp.MustCompile(`^\w+$`)

var tomlNotation = values.Notation{
	Comma: ", ",
	Key: func(name string) string {
		if !bareKey.MatchString(name) {
			name = strconv.Quote(name)
		}
		return name + " = "
	},
	Number: func(text string) string {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil && n > math.MaxInt64 { // too large for a TOML integer
			return strconv.Quote(text)
		}
		return strings.ToLower(text)
	},
}

// inline returns "values = [...]", on several lines if it is long.
func inline(a values.Array) string {
	words := make([]string, a.Len())
	for i := range words {
		words[i] = tomlNotation.Format(a, i)
	}
	if line := strings.Join(words, ", "); len(line) <= 100 {
		return "values = [" + line + "]"
	}
	perLine := 8
	if a.Type.Class == values.Structure {
		perLine = 1
	}
	var out strings.Builder
	for row := range slices.Chunk(words, perLine) {
		out.WriteString("  " + strings.Join(row, ", ") + ",\n")
	}
	return "values = [\n" + out.String() + "]"
}
