package cgen

import "github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"

// newLine starts a line of C. For a debugger, it is said to be the user's line
// at pos, or without one, the same line as the last.
func (p *printer) newLine(pos *ir.Pos) {
	if pos != nil && pos.Line > 0 && pos.Line < 1<<31 {
		p.pos = pos
	}
	if p.printf("\n"); p.options.Lines && p.pos != nil {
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

// endOfSource keeps what follows from being taken for the user's next lines.
func (p *printer) endOfSource() {
	if p.printf("\n"); p.options.Lines && p.pos != nil {
		p.printf("#line 1 \"generated\"\n")
	}
	p.pos = nil
}

// Origin returns the line that tells a debugger which file the C after it is kept in.
func Origin(path string) []byte { return []byte("#line 1 " + quote([]byte(path)) + "\n") }
