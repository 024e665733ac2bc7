package testcase

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// reader takes typed values from a document. After an error it returns zero values and keeps
// the first error, so the caller checks only once, at the end. An absent (nil) node also reads as zero.
type reader struct {
	*document
	err error
}

func (r *reader) fail(n *node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %s", r.where(n), fmt.Sprintf(format, args...))
	}
}

// check records an error in a node's value, if there is one.
func (r *reader) check(n *node, err error) {
	if err != nil {
		r.fail(n, "%.40s: %v", n.key, err)
	}
}

// is reports whether a node is present and has one of the kinds. A node of another kind is an error.
func (r *reader) is(n *node, expected string, kinds ...unstable.Kind) bool {
	if n == nil {
		return false
	}
	if !slices.Contains(kinds, n.kind) {
		r.fail(n, "%.40s: expected %s, but got %s", n.key, expected, describeKind(n.kind))
		return false
	}
	return true
}

func describeKind(kind unstable.Kind) string {
	switch kind {
	case unstable.Table:
		return "a table"
	case unstable.Array:
		return "an array"
	case unstable.String:
		return "a string"
	case unstable.Bool:
		return "a boolean"
	case unstable.Float:
		return "a float"
	case unstable.Integer:
		return "an integer"
	}
	return "a date or a time"
}

// fields returns a table's values by key. A key that is not one of known is an error.
func (r *reader) fields(n *node, known ...string) map[string]*node {
	for _, item := range n.items {
		if !slices.Contains(known, item.key) {
			r.fail(item, "unknown key %.40q; expected one of %s", item.key, strings.Join(known, ", "))
		}
	}
	return n.byKey
}

func (r *reader) required(n *node, key string) *node {
	if n.byKey[key] == nil {
		r.fail(n, "%s is missing", key)
	}
	return n.byKey[key]
}

// list returns an array's elements. A single value counts as an array of one.
func list(n *node) []*node {
	switch {
	case n == nil:
		return nil
	case n.kind == unstable.Array:
		return n.items
	}
	return []*node{n}
}

func (r *reader) tables(n *node) []*node {
	return slices.DeleteFunc(slices.Clone(list(n)), func(item *node) bool { return !r.is(item, "a table", unstable.Table) })
}

func (r *reader) string(n *node) string {
	if !r.is(n, "a string", unstable.String) {
		return ""
	}
	return n.text
}

// name reads a string that must not be empty.
func (r *reader) name(n *node) string {
	if r.string(n) == "" && n != nil {
		r.fail(n, "%.40s: it is empty", n.key)
	}
	return r.string(n)
}

func (r *reader) bool(n *node) bool {
	return r.is(n, "true or false", unstable.Bool) && n.text == "true"
}

// digits returns a number's text in a form that strconv accepts.
func digits(n *node) string {
	if n.kind == unstable.Float && strings.HasSuffix(n.text, "nan") {
		return "nan"
	}
	return strings.ReplaceAll(n.text, "_", "")
}

// count reads an integer that must not be negative.
func (r *reader) count(n *node) uint64 {
	if !r.is(n, "an integer", unstable.Integer) {
		return 0
	}
	value, _ := strconv.ParseInt(digits(n), 0, 64) // the TOML decoder has checked its range
	if value < 0 {
		r.fail(n, "%s: it is negative", n.key)
	}
	return uint64(value)
}

// bound reads a tolerance.
func (r *reader) bound(n *node) float64 {
	if !r.is(n, "a number", unstable.Float, unstable.Integer) {
		return 0
	}
	value, err := strconv.ParseFloat(digits(n), 64)
	if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		r.fail(n, "%s: expected a finite number from 0", n.key)
	}
	return value
}

func (r *reader) paths(n *node) (paths []string) {
	for _, item := range list(n) {
		paths = append(paths, r.resolve(r.name(item)))
	}
	return paths
}

// resolve interprets a path relative to the document's folder. It doesn't simplify "..",
// because that folder may be a symbolic link.
func (d *document) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	dir, _ := filepath.Split(d.path)
	return dir + path
}
