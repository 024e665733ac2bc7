package lower

import (
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Instructions of the sets for debug information, which number them alike.
const (
	debugDeclare = 28
	debugLine    = 103
)

// debugInfo takes lines and the names of private variables from what it is sure of.
func (f *function) debugInfo(set string, in *spirv.Inst) {
	if !strings.Contains(set, "DebugInfo") {
		return
	}
	switch v := f.values[in.ID(3)]; {
	case in.Args[1] == debugLine:
		line, _ := f.src.Literal(in.ID(3))
		f.Pos = position(f.debugName(in.ID(2)), line)
	case in.Args[1] == debugDeclare && len(v) == 1 && v[0].Op == ir.SlotAddr && f.debugName(in.ID(2)) != "":
		v[0].Slot.Name = strconv.Quote(f.debugName(in.ID(2)))
	}
}

// debugName returns the name of a source or a variable, or "". In place of a source, DPC++ may give its name.
func (f *function) debugName(id spirv.ID) string {
	in := f.src.Def(id)
	if in != nil && in.Op == spirv.OpExtInst {
		in = f.src.Def(in.ID(2))
	}
	if in == nil || in.Op != spirv.OpString {
		return ""
	}
	name, _ := in.Text(0)
	return name
}
