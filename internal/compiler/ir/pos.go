package ir

// Pos is a place in the source. An instruction whose place is unknown has none.
type Pos struct {
	File   string
	Line   uint32
	System bool // the file is a system header
	// Or is another place, for an instruction that does the work of several.
	Or *Pos
}

// Either returns the place of an instruction that does the work of two.
func Either(a, b *Pos) *Pos {
	if a == nil || b == nil {
		return nil
	}
	for ; b != nil; b = b.Or {
		if !a.includes(b) {
			a = &Pos{File: b.File, Line: b.Line, System: b.System, Or: a}
		}
	}
	return a
}

func (p *Pos) includes(other *Pos) bool {
	return p != nil && (p.File == other.File && p.Line == other.Line || p.Or.includes(other))
}

// UserPos returns f's first place outside system headers. A function without one is
// library code, and a fault in it is attributed to its call.
func (f *Func) UserPos() *Pos {
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.Pos != nil && !v.Pos.System {
				return v.Pos
			}
		}
		if pos := b.Exit.Pos; pos != nil && !pos.System {
			return pos
		}
	}
	return nil
}
