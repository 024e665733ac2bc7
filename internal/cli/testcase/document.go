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

// document is a TOML file in which each value keeps its place, for messages
// and for edits. A decoder would lose those, and the digits of a number too.
type document struct {
	path      string
	text      []byte // UTF-8, with plain line feeds
	bom, crlf bool   // what the file had
	newlines  []int
	root      *node
}

// node is a value. Its kind is unstable.Table or unstable.Array however that was written.
type node struct {
	kind       unstable.Kind
	key, text  string
	start, end int     // of "key = value", else of a header or an element
	items      []*node // of an array; a table's values, in order
	*table
}

type table struct {
	byKey          map[string]*node
	inline, dotted bool // how it was written, if not with a header
	last           int  // the end of its last key and value
}

const bom = "\ufeff"

func parseDocument(path string, data []byte) (*document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d := &document{path: path, bom: bytes.HasPrefix(data, []byte(bom)), crlf: bytes.Contains(text, []byte("\r\n")), root: newTable("", 0)}
	d.text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	for i, c := range d.text {
		if c == '\n' {
			d.newlines = append(d.newlines, i)
		}
	}
	if err := d.checkKeys(); err != nil {
		return nil, err
	}
	// The parser below knows the grammar, but not the rules on defining a key twice.
	var all map[string]any
	if err := toml.Unmarshal(d.text, &all); err != nil {
		line := 1
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		// Quoting the line shows up what is invisible, such as a no-break space.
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

// checkKeys bounds the decoder's search for a repeated key, which is quadratic.
// It leaves bad syntax for the decoder to describe.
func (d *document) checkKeys() error {
	const maxKeys = 10_000
	keys := 0
	var visit func(*unstable.Node) error
	visit = func(n *unstable.Node) (err error) {
		if n.Kind == unstable.Key {
			if keys++; keys > maxKeys {
				return fmt.Errorf("%s: over the limit of %d keys", d.where(&node{start: int(n.Raw.Offset)}), maxKeys)
			}
		}
		for children := n.Children(); err == nil && children.Next(); {
			err = visit(children.Node())
		}
		return err
	}
	var p unstable.Parser
	for p.Reset(d.text); p.NextExpression(); {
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
	n.items, n.byKey[child.key] = append(n.items, child), child
	return child
}

// descend follows a dotted key to the table that holds its last part.
func (n *node) descend(e *unstable.Node) (parent *node, key string, at int) {
	for parts := e.Key(); parts.Next(); {
		if key, at = string(parts.Node().Data), int(parts.Node().Raw.Offset); parts.IsLast() {
			break
		}
		if n.byKey[key] == nil {
			n.add(newTable(key, at)).dotted = true
		}
		if n = n.byKey[key]; n.kind == unstable.Array {
			n = n.items[len(n.items)-1]
		}
	}
	return n, key, at
}

// open returns the table that a header starts.
func (n *node) open(header *unstable.Node) *node {
	parent, key, at := n.descend(header)
	found, fresh := parent.byKey[key], newTable(key, at)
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

func (n *node) assign(pair *unstable.Node) {
	parent, key, at := n.descend(pair)
	v := parent.add(newValue(pair.Value(), key, at))
	v.start, v.end = int(pair.Raw.Offset), int(pair.Raw.Offset+pair.Raw.Length)
	n.last = v.end
}

func newValue(v *unstable.Node, key string, at int) *node {
	at = max(at, int(v.Raw.Offset)) // an array has no place of its own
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
