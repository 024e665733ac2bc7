// Package lines finds the place of a fault in the user's source, from the addresses on the
// stack, the DWARF of the native binary and its abi.Lines.
package lines

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// Cause is the kind of a fault, which decides what is to blame.
type Cause int

// The causes.
const (
	Other         Cause = iota // the line that was running
	BadAccess                  // the access that the first instruction makes
	StackOverflow              // the call that needed more stack
)

// Present reports whether a binary has lines.
func Present(binary []byte) bool {
	f, err := elffile.Open(binary)
	return err == nil && f.Section(abi.LinesSection) != nil
}

// Find returns the place of a fault, as file:line, or "" if it is not known. The stack has an
// address in each running function, innermost first, less the address at which the binary is loaded.
func Find(binary []byte, cause Cause, stack []uint64) (place string) {
	defer func() { // debug/dwarf may panic on what it doesn't expect, and the fault must still be told
		if recover() != nil {
			place = ""
		}
	}()
	t, err := open(binary)
	if err != nil {
		return ""
	}
	if cause == StackOverflow { // the call of the user's innermost function, which may itself be in a helper
		innermost := slices.IndexFunc(stack, func(address uint64) bool { return t.find(Other, []uint64{address}) != "" })
		place = t.find(Other, stack[innermost+1:])
	}
	if place == "" {
		place = t.find(cause, stack)
	}
	return place
}

type table struct {
	abi.Lines
	debug debugInfo
}

func open(binary []byte) (*table, error) {
	f, err := elffile.Open(binary)
	if err != nil {
		return nil, err
	}
	text, err := f.Contents(f.Section(abi.LinesSection))
	if err != nil {
		return nil, err
	}
	t := &table{}
	t.debug.Data, err = f.DWARF()
	if err != nil {
		return nil, err
	}
	return t, json.Unmarshal(text, &t.Lines)
}

// find blames the innermost statement of the user's code.
func (t *table) find(cause Cause, stack []uint64) string {
	for depth, address := range stack {
		rows := t.debug.rowsAt(address)
		for i, r := range rows {
			s, isUsers := t.statement(r)
			switch {
			case r.line == 0: // the C compiler has merged several
				return ""
			case !isUsers:
			case cause != BadAccess || depth > 0 || i > 0 && s.Calls:
				return s.Line.String()
			default:
				return t.accesses(s, rows[i+1:]).String()
			}
		}
	}
	return ""
}

// accesses returns those of a statement, and of the calls through which it was inlined.
func (t *table) accesses(s abi.Statement, calls []row) abi.Places {
	places := s.Accesses
	for ; s.UsesParams && len(calls) > 0; calls = calls[1:] {
		s, _ = t.statement(calls[0])
		places = places.Union(s.Accesses)
	}
	return places
}

func (t *table) statement(r row) (s abi.Statement, isUsers bool) {
	i := slices.IndexFunc(t.Files, func(file []byte) bool { return r.isIn(string(file)) })
	switch {
	case i >= 0:
		line := abi.Places{abi.Place(string(t.Files[i]), uint32(r.line))}
		return abi.Statement{Line: line, Accesses: line}, true
	case path.Base(r.file) == abi.StatementFile && r.line > 0 && r.line <= len(t.Statements):
		return t.Statements[r.line-1], true
	}
	return s, false
}
