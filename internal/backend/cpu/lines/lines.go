// Package lines finds the line of the user's source at which a kernel faulted. A running kernel keeps no record
// of where it is, so the line is worked out afterwards from a stack trace, in two steps:
//
//	address  --DWARF-->  statement of the generated C  --abi.Lines-->  faults.cl:13
//
// Both tables are in the native binary.
package lines

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// Cause is the kind of a fault, which decides which line is reported.
type Cause int

// The causes.
const (
	Other         Cause = iota // the line that was running
	BadAccess                  // the line of the memory access that the faulting instruction makes
	StackOverflow              // the line of the call that needed more stack
)

// Present reports whether a binary has line information.
func Present(binary []byte) bool {
	f, err := elffile.Open(binary)
	return err == nil && f.Section(abi.LinesSection) != nil
}

// Find returns the place of a fault as file:line, or "" if it is unknown. stack has one address in each active
// function, innermost first, relative to the binary's load address.
func Find(binary []byte, cause Cause, stack []uint64) (place string) {
	// debug/dwarf may panic on unexpected input. The fault must still be reported, without its line.
	defer func() {
		if recover() != nil {
			place = ""
		}
	}()
	t, err := open(binary)
	if err != nil {
		return ""
	}
	if cause == StackOverflow {
		// Report the call of the user's innermost function. The overflow itself may be in a helper that it called.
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

// find returns the place of the innermost statement on the stack that belongs to the user's code.
func (t *table) find(cause Cause, stack []uint64) string {
	for depth, address := range stack {
		rows := t.debug.rowsAt(address)
		for i, r := range rows {
			s, isUsers := t.statement(r)
			switch {
			case r.line == 0: // the C compiler merged code from several lines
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

// accesses returns the lines of a statement's memory accesses. If the statement uses its function's parameters,
// the accesses of the calls through which it was inlined are included.
func (t *table) accesses(s abi.Statement, calls []row) abi.Places {
	places := s.Accesses
	for ; s.UsesParams && len(calls) > 0; calls = calls[1:] {
		s, _ = t.statement(calls[0])
		places = places.Union(s.Accesses)
	}
	return places
}

// statement returns the statement that a row refers to. isUsers is false for code that is not from the user's
// source.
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
