package lower

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Instructions of the sets for debug information, which number them alike.
const (
	debugFunction      = 20
	debugLexicalBlock  = 21
	debugDiscriminator = 22
	debugScope         = 23
	debugNoScope       = 24
	debugInlinedAt     = 25
	debugDeclare       = 28
	debugLine          = 103
)

// debugInfo takes lines and the names of private variables from what it is sure of.
func (f *function) debugInfo(set string, in *spirv.Inst) {
	if !strings.Contains(set, "DebugInfo") {
		return
	}
	switch v := f.values[in.ID(3)]; {
	case in.Args[1] == debugScope, in.Args[1] == debugNoScope:
		f.inlinedAt = in.ID(3)
	case in.Args[1] == debugLine:
		line, _ := f.src.Literal(in.ID(3))
		f.Pos = position(f.debugName(in.ID(2)), line)
		if f.Pos == nil || f.Pos.System {
			f.Pos = cmp.Or(f.inliningCall(set), f.Pos)
		}
	case in.Args[1] == debugDeclare && len(v) == 1 && v[0].Op == ir.SlotAddr && f.debugName(in.ID(2)) != "":
		v[0].Slot.Name = strconv.Quote(f.debugName(in.ID(2)))
	}
}

// inliningCall returns the call in the user's code through which the current instruction was inlined, or nil.
func (f *function) inliningCall(set string) *ir.Pos {
	const deepest = 256 // a damaged chain may loop
	scope := 3          // the operand after the line; the enclosing DebugInlinedAt follows it
	if strings.HasSuffix(set, ".200") {
		scope++ // past a column
	}
	call := f.src.Def(f.inlinedAt)
	for depth := 0; depth < deepest && isDebugInfo(call, debugInlinedAt); depth++ {
		line, _ := f.src.Literal(call.ID(2))
		if at := position(f.debugFile(call.ID(scope)), line); at != nil && !at.System {
			return at
		}
		call = f.src.Def(call.ID(scope + 1))
	}
	return nil
}

func isDebugInfo(in *spirv.Inst, number uint32) bool {
	return in != nil && in.Op == spirv.OpExtInst && len(in.Args) > 1 && in.Args[1] == number
}

// debugFile returns the name of the file that has a scope, or "".
func (f *function) debugFile(scope spirv.ID) string {
	switch in := f.src.Def(scope); {
	case isDebugInfo(in, debugFunction):
		return f.debugName(in.ID(4))
	case isDebugInfo(in, debugLexicalBlock), isDebugInfo(in, debugDiscriminator):
		return f.debugName(in.ID(2))
	}
	return ""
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
