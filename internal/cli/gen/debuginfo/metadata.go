package debuginfo

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
)

// metadata is the numbered nodes of a module. A C++ file has many thousands, so each is parsed only when it is needed.
type metadata struct {
	source     map[string]string // the text after "!12 = ", by the reference "!12"
	paramNames map[paramKey]string
}

// paramKey is a parameter of a function. They count from 1.
type paramKey struct {
	function string
	number   int
}

func parseMetadata(ir string) *metadata {
	m := &metadata{source: map[string]string{}, paramNames: map[paramKey]string{}}
	for line := range strings.Lines(ir) {
		ref, text, found := strings.Cut(strings.TrimSpace(line), " = ")
		if !found || !strings.HasPrefix(line, "!") {
			continue
		}
		m.source[ref] = strings.TrimPrefix(text, "distinct ")
		if strings.HasPrefix(m.source[ref], "!DILocalVariable(") && strings.Contains(text, "arg: ") {
			n := m.node(ref)
			m.paramNames[paramKey{n.fields["scope"], n.number("arg")}] = n.text("name")
		}
	}
	return m
}

// node is a record such as !DIBasicType(name: "int", size: 32). The zero node stands for null.
type node struct {
	ref    string
	kind   string
	fields map[string]string // as they are written
}

// field matches "name: value". LLVM writes a quotation mark inside a string as \22.
var field = regexp.MustCompile(`(\w+): ("[^"]*"|[^,()]*)`)

func (m *metadata) node(ref string) node {
	kind, body, _ := strings.Cut(strings.TrimPrefix(m.source[ref], "!"), "(")
	n := node{ref, kind, map[string]string{}}
	for _, match := range field.FindAllStringSubmatch(body, -1) {
		n.fields[match[1]] = match[2]
	}
	return n
}

// list returns the references in a node such as !{!1, null, !2}.
func (m *metadata) list(ref string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(m.source[ref], "!"), func(r rune) bool { return strings.ContainsRune("{}, ", r) })
}

func (n node) text(name string) string { return unquote(n.fields[name]) }

// number returns 0 for a field that is absent, as LLVM leaves out those that are 0.
func (n node) number(name string) int {
	value, _ := strconv.Atoi(strings.TrimPrefix(n.fields[name], "i64 "))
	return value
}

func (n node) hasFlag(flag string) bool {
	return strings.Contains(" "+n.fields["flags"]+" ", " "+flag+" ")
}

var escape = regexp.MustCompile(`\\(\\|[[:xdigit:]]{2})`)

// unquote decodes a string or a name, in which LLVM writes unusual bytes as \XX.
func unquote(text string) string {
	return escape.ReplaceAllStringFunc(strings.Trim(text, `"`), func(sequence string) string {
		decoded, err := hex.DecodeString(sequence[1:])
		if err != nil {
			return `\`
		}
		return string(decoded)
	})
}
