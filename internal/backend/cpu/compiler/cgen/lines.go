package cgen

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/attribution"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Each instruction is a line of C, and #line directives put its origin in the C compiler's DWARF.
// For a debugger, they name the user's file and line. Otherwise they give a number in a table of
// statements, which the C compiler never sees.

// lineTable collects the abi.Lines of all of a module's files.
type lineTable struct {
	abi.Lines
	analysis *attribution.Analysis
	numbers  map[string]int
}

// newLineTable returns nil for a module without lines.
func newLineTable(m *ir.Module) *lineTable {
	analysis := attribution.New(m)
	if analysis == nil {
		return nil
	}
	return &lineTable{analysis: analysis, numbers: map[string]int{}}
}

func (t *lineTable) result() *abi.Lines {
	if t == nil {
		return nil
	}
	return &t.Lines
}

func (t *lineTable) number(s abi.Statement) int {
	key := fmt.Sprintf("%q %q %t %t", []string(s.Line), []string(s.Accesses), s.UsesParams, s.Calls)
	if t.numbers[key] == 0 {
		t.Statements = append(t.Statements, s)
		t.numbers[key] = len(t.Statements)
	}
	return t.numbers[key]
}

func (t *lineTable) addFile(name string) {
	if !slices.ContainsFunc(t.Files, func(file []byte) bool { return string(file) == name }) {
		t.Files = append(t.Files, []byte(name))
	}
}

// origin is what is known of the function being printed.
type origin struct {
	isUsers  bool    // it is not library code
	last     *ir.Pos // the place last given to a debugger
	directed bool    // a directive is in force
}

// startAt starts a function, or a kernel's entry point, at f's first line.
func (p *printer) startAt(f *ir.Func) {
	if p.lines == nil {
		return
	}
	pos := f.UserPos()
	p.origin.isUsers = pos != nil
	for v := range f.Values {
		if pos != nil {
			break
		}
		pos = v.Pos
	}
	p.newLine(pos, false, func() abi.Statement { return abi.Statement{Line: attribution.Places(pos)} })
}

// startEntry has a kernel's entry point start at the kernel's first line. The entry's
// frame holds the kernel's private memory, so it is where the stack overflows.
func (p *printer) startEntry(k *ir.Kernel) {
	if p.options.Path == "" { // a debugger would stop there too
		p.startAt(k.Func)
	}
}

func (p *printer) startValue(v *ir.Value) {
	p.newLine(v.Pos, attribution.MayFault(v), func() abi.Statement { return p.lines.analysis.Value(v) })
}

func (p *printer) startExit(e *ir.Exit) {
	p.newLine(e.Pos, e.Kind == ir.Trap, func() abi.Statement { return p.lines.analysis.Exit(e) })
}

// newLine starts a line of C. A debugger is told that a statement without a position
// belongs to the previous line, unless that could give a fault the wrong line.
func (p *printer) newLine(pos *ir.Pos, mayFail bool, describe func() abi.Statement) {
	p.printf("\n")
	if pos == nil && (!mayFail || !p.origin.isUsers) {
		pos = p.origin.last
	}
	switch {
	case p.lines == nil:
	case p.options.Path != "" && pos != nil && (pos.Or == nil || !mayFail):
		if !pos.System {
			p.lines.addFile(pos.File)
		}
		p.origin.last = pos
		p.direct(int(pos.Line), pos.File)
	case p.origin.isUsers:
		p.direct(p.lines.number(describe()), abi.StatementFile)
	}
}

func (p *printer) direct(line int, file string) {
	p.printf("#line %d %s\n", line, quote([]byte(file)))
	p.origin.directed = true
}

// ownLine stands for the directive that returns to the C file's own lines.
const ownLine = "#line\n"

// endOfSource keeps what follows from being taken for the user's next lines.
func (p *printer) endOfSource() {
	p.printf("\n")
	if p.origin.directed {
		p.printf(ownLine)
	}
	p.origin = origin{}
}

// locate fills in the ownLine directives. For a debugger, they name the file where it is kept.
func (p *printer) locate(text []byte) (out []byte) {
	path := p.options.Path
	if path == "" && p.lines == nil {
		return text
	}
	if path == "" {
		path = "zeoffload-module.c"
	}
	number := 1
	for line := range bytes.Lines(append([]byte(ownLine), text...)) {
		number++
		if string(line) == ownLine {
			line = fmt.Appendf(nil, "#line %d %s\n", number, quote([]byte(path)))
		}
		out = append(out, line...)
	}
	return out
}
