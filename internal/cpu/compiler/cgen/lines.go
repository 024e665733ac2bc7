package cgen

import (
	"bytes"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// newLine starts a line of C. For a debugger, it is said to be the user's line
// at pos, or without one, the same line as the last.
func (p *printer) newLine(pos *ir.Pos) {
	if pos != nil && pos.Line > 0 && pos.Line < 1<<31 {
		p.pos = pos
	}
	if p.printf("\n"); p.options.Path != "" && p.pos != nil {
		p.printf("#line %d %s\n", p.pos.Line, quote([]byte(p.pos.File)))
	}
}

// startAt starts a function at its first known line.
func (p *printer) startAt(f *ir.Func) {
	for v := range f.Values {
		if v.Pos != nil && v.Pos.Line > 0 {
			p.newLine(v.Pos)
			return
		}
	}
}

// ownLine stands for the directive that returns to the C file's own lines.
const ownLine = "#line\n"

// endOfSource keeps what follows from being taken for the user's next lines.
func (p *printer) endOfSource() {
	if p.printf("\n"); p.options.Path != "" && p.pos != nil {
		p.printf(ownLine)
	}
	p.pos = nil
}

// locate tells a debugger that text is kept at path.
func locate(text []byte, path string) (out []byte) {
	number := 1
	for line := range bytes.Lines(append([]byte(ownLine), text...)) {
		if number++; string(line) == ownLine {
			line = fmt.Appendf(nil, "#line %d %s\n", number, quote([]byte(path)))
		}
		out = append(out, line...)
	}
	return out
}
