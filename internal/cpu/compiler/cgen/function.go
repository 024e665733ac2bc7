package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// scope numbers what one function defines.
type scope struct {
	*printer
	values map[*ir.Value]int
	blocks map[*ir.Block]int
	slots  map[*ir.Slot]int
}

func (p *printer) signature(f *ir.Func) string {
	var params strings.Builder
	for i, v := range f.Params() {
		fmt.Fprintf(&params, ", %s v%d", typeNames[v.Type], i)
	}
	return fmt.Sprintf("static %s fn%d(const zx_item *it%s)", p.resultType(f.Results), f.ID, &params)
}

func (p *printer) function(f *ir.Func) {
	s := scope{p, map[*ir.Value]int{}, map[*ir.Block]int{}, map[*ir.Slot]int{}}
	p.printf("%s {\n", p.signature(f))
	for i, slot := range f.Slots {
		s.slots[slot] = i
		p.printf("char s%d_[%d] __attribute__((aligned(%d)));\n", i, max(slot.Size, 1), slot.Align)
	}
	for i, b := range f.Blocks {
		s.blocks[b] = i
		for _, v := range b.Params {
			if n := s.number(v); i > 0 {
				p.printf("%s v%d, p%[2]d;\n", typeNames[v.Type], n)
			}
		}
		for _, v := range b.Values {
			if t := s.typeOf(v); t != "void" {
				p.printf("%s v%d;\n", t, s.number(v))
			}
		}
	}
	for i, b := range f.Blocks {
		if i > 0 {
			p.printf("b%d:\n", i)
			// Edges write pN, so that parameters which swap don't overwrite each other.
			for _, v := range b.Params {
				p.printf("v%d = p%[1]d;\n", s.values[v])
			}
		}
		for _, v := range b.Values {
			if n, ok := s.values[v]; ok {
				p.printf("v%d = ", n)
			}
			p.printf("%s;\n", s.expression(v))
		}
		s.exit(f, &b.Exit)
	}
	p.printf("}\n")
}

func (s scope) number(v *ir.Value) int {
	n := len(s.values)
	s.values[v] = n
	return n
}

func (s scope) typeOf(v *ir.Value) string {
	if v.Op == ir.Call || v.Op == ir.CallIndirect {
		return s.resultType(v.Results)
	}
	return typeNames[v.Type]
}

// operand returns a primary expression of v's own type.
func (s scope) operand(v *ir.Value) string {
	var pointer string
	switch t := typeNames[v.Type]; v.Op {
	case ir.Const:
		if v.Type.IsFloat() {
			return fmt.Sprintf("ZX_BITCAST(%s, %s, %#xull)", typeNames[ir.Int(v.Type.Size())], t, v.Imm)
		}
		return fmt.Sprintf("((%s)%#xull)", t, v.Imm)
	case ir.GlobalAddr, ir.FuncAddr:
		pointer = address(v)
	case ir.LocalAddr:
		pointer = offset("it->local", v.Imm)
	case ir.SlotAddr:
		pointer = offset(fmt.Sprintf("(ptr)s%d_", s.slots[v.Slot]), v.Imm)
	default:
		return fmt.Sprintf("v%d", s.values[v])
	}
	if v.Type != ir.Ptr {
		return "((u64)" + pointer + ")"
	}
	return pointer
}

// list returns the operands, each after a comma.
func (s scope) list(values []*ir.Value) string {
	var text strings.Builder
	for _, v := range values {
		text.WriteString(", " + s.operand(v))
	}
	return text.String()
}

func (s scope) exit(f *ir.Func, e *ir.Exit) {
	switch e.Kind {
	case ir.Return:
		values := strings.TrimPrefix(s.list(e.Args), ", ")
		if len(e.Args) > 1 {
			values = fmt.Sprintf("(%s){%s}", s.resultType(f.Results), values)
		}
		s.printf("return %s;\n", values)
	case ir.Jump:
		s.printf("%s\n", s.edge(e.Edges[0]))
	case ir.Branch:
		s.printf("if (%s) %s else %s\n", s.operand(e.Args[0]), s.edge(e.Edges[0]), s.edge(e.Edges[1]))
	case ir.Switch:
		s.printf("switch (%s) {\n", s.operand(e.Args[0]))
		for i, value := range e.Cases {
			s.printf("case %#xull: %s\n", value, s.edge(e.Edges[i+1]))
		}
		s.printf("default: %s\n}\n", s.edge(e.Edges[0]))
	case ir.Trap:
		s.printf("it->env->fail(%s%s);\n", quote([]byte(e.Text)), s.list(e.Args))
	}
}

func (s scope) edge(e ir.Edge) string {
	var moves strings.Builder
	for i, v := range e.Args {
		fmt.Fprintf(&moves, "p%d = %s; ", s.values[e.To.Params[i]], s.operand(v))
	}
	return fmt.Sprintf("{ %sgoto b%d; }", &moves, s.blocks[e.To])
}
