package testcase

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// document is a parsed TOML file in which each value keeps its position, for error messages
// and for edits. An ordinary decoder would lose the positions, and the exact digits of numbers.
type document struct {
	path      string
	text      []byte // converted to UTF-8 and plain line feeds
	bom, crlf bool   // whether the file had a UTF-8 byte-order mark, and CRLF line ends
	newlines  []int  // the offset of each line feed in text
	root      *node
}

// node is a TOML value. Every table has the kind unstable.Table, and every array
// unstable.Array, whichever of TOML's notations it was written in.
type node struct {
	kind       unstable.Kind
	key, text  string
	start, end int     // the offsets of "key = value"; for a header or an element, only start is set
	items      []*node // an array's elements, or a table's values in order
	*table             // nil unless it is a table
}

type table struct {
	byKey          map[string]*node
	inline, dotted bool // it was written as { ... }, or with dotted keys; otherwise it has a header
	last           int  // the offset of the end of its last "key = value"
}

const bom = "\ufeff"

func parseDocument(path string, data []byte) (*document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d := &document{
		path: path,
		text: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")),
		bom:  bytes.HasPrefix(data, []byte(bom)),
		crlf: bytes.Contains(text, []byte("\r\n")),
		root: newTable("", 0),
	}
	for i, c := range d.text {
		if c == '\n' {
			d.newlines = append(d.newlines, i)
		}
	}
	if err := d.checkKeys(); err != nil {
		return nil, err
	}
	// Decode the text once just to validate it. The parser below checks the grammar, but not for keys that are defined twice.
	var all map[string]any
	if err := toml.Unmarshal(d.text, &all); err != nil {
		line := 1
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		// Quoting the line reveals invisible characters, such as a no-break space.
		lines := bytes.SplitN(d.text, []byte("\n"), line+1)
		return nil, fmt.Errorf("%s:%d: %.200s, in %.80q", path, line, err.Error(), lines[min(line, len(lines))-1])
	}
	var p unstable.Parser
	p.Reset(d.text)
	for current := d.root; p.NextExpression(); {
		if e := p.Expression(); e.Kind == unstable.KeyValue {
			current.assign(e)
		} else {
			current = d.root.open(e)
		}
	}
	return d, p.Error()
}

// checkKeys limits the number of keys, because the decoder's search for a repeated key
// takes quadratic time. It leaves syntax errors for the decoder to report.
func (d *document) checkKeys() error {
	const maxKeys = 10_000
	keys := 0
	var visit func(*unstable.Node) error
	visit = func(n *unstable.Node) (err error) {
		if n.Kind == unstable.Key {
			keys++
			if keys > maxKeys {
				return fmt.Errorf("%s: over the limit of %d keys", d.where(&node{start: int(n.Raw.Offset)}), maxKeys)
			}
		}
		for children := n.Children(); err == nil && children.Next(); {
			err = visit(children.Node())
		}
		return err
	}
	var p unstable.Parser
	p.Reset(d.text)
	for p.NextExpression() {
		if err := visit(p.Expression()); err != nil {
			return err
		}
	}
	return nil
}

func newTable(key string, at int) *node {
	return &node{kind: unstable.Table, key: key, start: at, table: &table{byKey: map[string]*node{}, last: at}}
}

func (n *node) add(child *node) *node {
	n.items = append(n.items, child)
	n.byKey[child.key] = child
	return child
}

// descend follows a dotted key such as a.b.c, and creates any tables that are missing.
// It returns the table a.b, and the last part with its offset.
func (n *node) descend(e *unstable.Node) (parent *node, key string, at int) {
	for parts := e.Key(); parts.Next(); {
		key = string(parts.Node().Data)
		at = int(parts.Node().Raw.Offset)
		if parts.IsLast() {
			break
		}
		if n.byKey[key] == nil {
			child := n.add(newTable(key, at))
			child.dotted = true
		}
		n = n.byKey[key]
		if n.kind == unstable.Array { // a key that goes through an array of tables means its last element
			n = n.items[len(n.items)-1]
		}
	}
	return n, key, at
}

// open returns the table that a header starts.
func (n *node) open(header *unstable.Node) *node {
	parent, key, at := n.descend(header)
	found := parent.byKey[key]
	fresh := newTable(key, at)
	switch {
	case header.Kind == unstable.ArrayTable && found == nil:
		parent.add(&node{kind: unstable.Array, key: key, start: at, items: []*node{fresh}})
	case header.Kind == unstable.ArrayTable:
		found.items = append(found.items, fresh)
	case found == nil:
		parent.add(fresh)
	default:
		return found
	}
	return fresh
}

// assign adds a "key = value" to a table.
func (n *node) assign(pair *unstable.Node) {
	parent, key, at := n.descend(pair)
	v := parent.add(newValue(pair.Value(), key, at))
	v.start, v.end = int(pair.Raw.Offset), int(pair.Raw.Offset+pair.Raw.Length)
	n.last = v.end
}

func newValue(v *unstable.Node, key string, at int) *node {
	at = max(at, int(v.Raw.Offset)) // the parser gives no offset for an array, which keeps its key's
	n := &node{kind: v.Kind, key: key, start: at, text: string(v.Data)}
	if v.Kind == unstable.InlineTable {
		n = newTable(key, at)
		n.inline = true
	}
	for children := v.Children(); children.Next(); {
		if n.table != nil {
			n.assign(children.Node())
		} else {
			n.items = append(n.items, newValue(children.Node(), key, at))
		}
	}
	return n
}

// where returns "file:line".
func (d *document) where(n *node) string {
	before, _ := slices.BinarySearch(d.newlines, n.start)
	return fmt.Sprintf("%s:%d", d.path, before+1)
}
