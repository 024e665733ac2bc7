package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// oldestMinor is the version of the API, 1.4, whose header everything must build with.
const oldestMinor = 4

// origin says which headers declare a type, a constant or a call.
type origin int

const (
	everyHeader origin = iota
	newerHeaders
	noHeader
)

// api is all that the table declares, in its order.
type api struct {
	types  []*namedType
	byName map[string]*namedType
	calls  []*call
	tables []*dispatchTable
}

// call is a row of calls.txt that has parameters.
type call struct {
	name     string
	params   []field
	origin   origin
	server   string // "core", "capi", or "client" if the driver doesn't serve it
	required bool   // package device can't do without it
	returns  *typ   // nil for a ze_result_t
}

// field is a parameter of a call, or a member of a structure.
type field struct {
	name     string
	typ      *typ
	optional bool
}

// dispatchTable is what one getter fills.
type dispatchTable struct {
	getter string
	slots  []slot
}

// slot is one function pointer of a dispatch table.
type slot struct {
	name  string // empty if it is skipped
	minor int    // of the version that added it
}

func readAPI(dir string) (*api, error) {
	a := &api{byName: map[string]*namedType{}}
	if err := readLines(filepath.Join(dir, "types.txt"), a.readTypeLine); err != nil {
		return nil, err
	}
	r := callReader{api: a}
	if err := readLines(filepath.Join(dir, "calls.txt"), r.readLine); err != nil {
		return nil, err
	}
	return a, a.checkTypeNames()
}

// readLines passes on each line that is not blank or a comment. A line that ends with a comma goes on in the next.
func readLines(path string, read func(line string) error) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	pending := ""
	for i, line := range strings.Split(string(text), "\n") {
		line = pending + strings.TrimRight(line, " \r")
		pending = ""
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case strings.HasSuffix(line, ","):
			pending = line
		default:
			if err := read(line); err != nil {
				return fmt.Errorf("%s:%d: %w", path, i+1, err)
			}
		}
	}
	return nil
}

func cutOrigin(line string) (string, origin) {
	if rest, found := strings.CutSuffix(line, " newer"); found {
		return rest, newerHeaders
	}
	if rest, found := strings.CutSuffix(line, " own"); found {
		return rest, noHeader
	}
	return line, everyHeader
}

func (a *api) readTypeLine(line string) error {
	line, from := cutOrigin(line)
	words := strings.Fields(line)
	if len(words) < 2 {
		return errors.New("expected two words or more")
	}
	if strings.HasPrefix(line, " ") {
		return a.readMember(words, from)
	}
	t := &namedType{name: words[1], origin: from}
	switch words[0] {
	case "handle":
		t.kind = handleKind
	case "enum":
		t.kind = enumKind
	case "struct":
		t.kind = structKind
	default:
		return fmt.Errorf("expected handle, enum or struct, not %q", words[0])
	}
	if words[len(words)-1] == "extensible" {
		t.fields = []field{a.readField("stype structure_type"), a.readField("pNext @const void")}
	}
	a.types = append(a.types, t)
	a.byName[t.name] = t
	return nil
}

func (a *api) readMember(words []string, from origin) error {
	if len(a.types) == 0 {
		return errors.New("a member comes before any type")
	}
	t := a.types[len(a.types)-1]
	switch {
	case t.kind == enumKind:
		t.constants = append(t.constants, constant{words[0], words[1], max(from, t.origin)})
	case words[0] == "takes":
		t.takes = append(t.takes, words[1])
	default:
		t.fields = append(t.fields, a.readField(strings.Join(words, " ")))
	}
	return nil
}

// readField reads a name and a type, as in "signal event_handle?".
func (a *api) readField(text string) field {
	name, spelling, _ := strings.Cut(strings.TrimSpace(text), " ")
	spelling, optional := strings.CutSuffix(spelling, "?")
	return field{name, a.readType(spelling), optional}
}

// checkTypeNames runs when all is read, as a type may be used before it is declared.
func (a *api) checkTypeNames() error {
	var errs []error
	check := func(owner string, fields []field) {
		for _, f := range fields {
			if base := f.typ.base(); !base.isKnown() {
				errs = append(errs, fmt.Errorf("%s: %s has the type %q, which types.txt doesn't declare", owner, f.name, base.name))
			}
		}
	}
	for _, t := range a.types {
		check(t.name, t.fields)
	}
	for _, c := range a.calls {
		check(c.name, c.params)
		if c.returns != nil {
			check(c.name, []field{{name: "its result", typ: c.returns}})
		}
	}
	return errors.Join(errs...)
}

// callReader reads calls.txt.
type callReader struct {
	*api
	table *dispatchTable // nil among the unlisted calls
	minor int            // of the last "since"
}

var callRow = regexp.MustCompile(`^(ze\w+)(?:(\(.*\))(?: returns (\w+))?(?: (capi|client))?( required)?)?$`)

func (r *callReader) readLine(line string) (err error) {
	keyword, rest, _ := strings.Cut(line, " ")
	switch keyword {
	case "table":
		r.table = &dispatchTable{getter: rest + "ProcAddrTable"}
		r.tables = append(r.tables, r.table)
		r.minor = 0
	case "unlisted":
		r.table = nil
	case "since":
		r.minor, err = strconv.Atoi(strings.TrimPrefix(rest, "1."))
	case "skip":
		var count int
		count, err = strconv.Atoi(rest)
		for range count {
			r.addSlot("")
		}
	default:
		err = r.readCall(line)
	}
	return err
}

func (r *callReader) addSlot(name string) {
	if r.table != nil {
		r.table.slots = append(r.table.slots, slot{name, r.minor})
	}
}

func (r *callReader) readCall(line string) error {
	row := callRow.FindStringSubmatch(line)
	if row == nil {
		return fmt.Errorf("expected a call such as zeName(parameter type), not %q", line)
	}
	name, params, returns, server := row[1], row[2], row[3], row[4]
	r.addSlot(name)
	if params == "" {
		return nil
	}
	c := &call{name: name, server: server, required: row[5] != ""}
	if returns != "" {
		c.returns = r.readType(returns)
	}
	if server == "" {
		c.server = "core"
	}
	switch {
	case r.table == nil:
		c.origin = noHeader
	case r.minor > oldestMinor:
		c.origin = newerHeaders
	}
	for param := range strings.FieldsFuncSeq(params, func(r rune) bool { return strings.ContainsRune("(,)", r) }) {
		c.params = append(c.params, r.readField(param))
	}
	r.calls = append(r.calls, c)
	return nil
}

// shortName is the call's name in Go: "zeMemFree" is MemFree, and "zeoffloadCommandListAbort" is CommandListAbort.
// Sysman and the runtime API repeat the core's names, so "zesInit" is SysmanInit, and a "zer" call starts with Runtime.
func (c *call) shortName() string {
	name := strings.TrimLeft(c.name, "abcdefghijklmnopqrstuvwxyz")
	return map[string]string{"zes": "Sysman", "zer": "Runtime"}[strings.TrimSuffix(c.name, name)] + name
}

// failure spells what a call that returns a handle or a number gives in its place, in C and in Go.
func (c *call) failure() string {
	if c.returns.is(handleKind) {
		return "0"
	}
	return "0xffffffff"
}

// returnsInC spells the call's return type, for a header that has the types of origins up to known.
func (c *call) returnsInC(known origin) string {
	if c.returns == nil {
		return "ze_result_t"
	}
	return c.returns.inC(known)
}
