package cgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// scope numbers what one function defines.
type scope struct {
	*printer
	f       *ir.Func
	values  map[*ir.Value]int
	blocks  map[*ir.Block]int
	slots   map[*ir.Slot]int
	aliases map[*ir.Value]string // expressions that stand for values
	arrays  map[*ir.Value]string // see inMemory
	halved  map[*ir.Value]bool   // see findHalved
}

func (p *printer) signature(f *ir.Func) string {
	var params strings.Builder
	for i, v := range f.Params() {
		fmt.Fprintf(&params, ", %s v%d", typeNames[v.Type], i)
	}
	storage := "static"
	switch {
	case p.addressTaken[f]:
		storage = "ZX_SHARED"
	case f.Lanes > 0 && slices.ContainsFunc(p.module.Kernels, func(k *ir.Kernel) bool { return k.Func == f }): // only its entry point calls it
		storage = "ZX_INLINE"
	case f.Lanes > 0: // the vectorizer has kept it out of line
		storage = "static __attribute__((noinline))"
	}
	return fmt.Sprintf("%s %s fn%d(const zx_item *it%s)", storage, p.resultType(f.Results), f.ID, &params)
}

// prototype declares f and returns its name.
func (p *printer) prototype(f *ir.Func) string {
	name := fmt.Sprintf("fn%d", f.ID)
	if !p.declared[name] {
		p.declare(name, p.signature(f)+";\n")
	}
	return name
}

// callee is prototype for a function that is called. Only one whose address is
// taken is left to another file.
func (p *printer) callee(f *ir.Func) string {
	if !p.addressTaken[f] && !p.printed[f] {
		p.printed[f] = true
		p.callees = append(p.callees, f)
	}
	return p.prototype(f)
}

// combinedAtOnce is the length of the runs into which a long block of vectorized code is cut. gcc's instruction
// combiner is very slow over a long run of masked loads: 12 seconds for a block of 2,000 instructions.
const combinedAtOnce = 100

func (p *printer) function(f *ir.Func) {
	s := scope{p, f, map[*ir.Value]int{}, map[*ir.Block]int{}, map[*ir.Slot]int{}, map[*ir.Value]string{}, map[*ir.Value]string{}, findHalved(f)}
	p.headers[simd] = p.headers[simd] || f.Lanes > 0
	p.startAt(f)
	p.printf("%s {", p.signature(f))
	for i, slot := range f.Slots {
		s.slots[slot] = i
		p.printf("char s%d_[%d] __attribute__((aligned(%d)));", i, max(slot.Size, 1), slot.Align)
	}
	for i, b := range f.Blocks {
		s.blocks[b] = i
		for _, v := range b.Params {
			s.values[v] = len(s.values)
			if i > 0 {
				for _, name := range s.allParts(v) {
					p.printf("%s %s, p%[2]s;", s.typeOf(v), name)
				}
			}
		}
		for _, v := range b.Values {
			if t := s.typeOf(v); t != "void" {
				s.values[v] = len(s.values)
				p.printf("%s %s;", t, strings.Join(s.allParts(v), ", "))
			}
		}
	}
	for i, b := range f.Blocks {
		clear(s.arrays)
		if i > 0 {
			p.printf("b%d:", i)
			// Edges write pvN, so that parameters which swap don't overwrite each other.
			for _, v := range b.Params {
				for _, name := range s.allParts(v) {
					p.printf("%s = p%[1]s;", name)
				}
			}
		}
		for n, v := range b.Values {
			p.startValue(v)
			s.instruction(v)
			if s.halved[v] {
				s.defineHalves(v)
			}
			if f.Lanes > 0 && (n+1)%combinedAtOnce == 0 {
				p.printf("ZX_END_OF_RUN;")
			}
		}
		p.startExit(&b.Exit)
		s.exit(&b.Exit)
	}
	p.printf("}")
	p.endOfSource()
}

func (s scope) instruction(v *ir.Value) {
	if v.Type.IsVector() || slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return arg.Type.IsVector() }) {
		s.vectorInstruction(v)
		return
	}
	if n, ok := s.values[v]; ok {
		s.printf("v%d = ", n)
	}
	s.printf("%s;", s.expression(v))
}

func (s scope) typeOf(v *ir.Value) string {
	switch {
	case v.Op == ir.Call || v.Op == ir.CallIndirect:
		return s.resultType(v.Results)
	case v.Type.IsVector():
		return kindOf(v.Type).name
	}
	return typeNames[v.Type]
}

// operand returns a primary expression of a scalar's own type.
func (s scope) operand(v *ir.Value) string {
	var pointer string
	switch t := typeNames[v.Type]; v.Op {
	case ir.Const:
		if v.Type.IsFloat() {
			return fmt.Sprintf("ZX_BITCAST(%s, %s, %#xull)", typeNames[ir.Int(v.Type.Size())], t, v.Imm)
		}
		return fmt.Sprintf("((%s)%#xull)", t, v.Imm)
	case ir.GlobalAddr, ir.FuncAddr:
		pointer = s.address(v)
	case ir.LocalAddr:
		pointer = offset("it->local", v.Imm)
	case ir.SlotAddr:
		pointer = offset(fmt.Sprintf("(ptr)s%d_", s.slots[v.Slot]), v.Imm)
	default:
		if alias, ok := s.aliases[v]; ok {
			return alias
		}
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

func (s scope) exit(e *ir.Exit) {
	switch e.Kind {
	case ir.Return:
		values := strings.TrimPrefix(s.list(e.Args), ", ")
		if len(e.Args) > 1 {
			values = fmt.Sprintf("(%s){%s}", s.resultType(s.f.Results), values)
		}
		s.printf("return %s;", values)
	case ir.Jump:
		s.printf("%s", s.edge(e.Edges[0]))
	case ir.Branch:
		condition := s.operand(e.Args[0])
		if e.Likely {
			condition = "__builtin_expect(" + condition + ", 1)"
		}
		s.printf("if (%s) %s else %s", condition, s.edge(e.Edges[0]), s.edge(e.Edges[1]))
	case ir.Switch:
		s.printf("switch (%s) {", s.operand(e.Args[0]))
		for i, value := range e.Cases {
			s.printf("case %#xull: %s", value, s.edge(e.Edges[i+1]))
		}
		s.printf("default: %s}", s.edge(e.Edges[0]))
	case ir.Trap:
		s.printf("it->env->fail(%s%s);", quote([]byte(e.Text)), s.list(e.Args))
	}
}

func (s scope) edge(e ir.Edge) string {
	var moves strings.Builder
	for i, v := range e.Args {
		for n, name := range s.allParts(e.To.Params[i]) {
			fmt.Fprintf(&moves, "p%s = %s; ", name, s.part(v, n))
		}
	}
	return fmt.Sprintf("{ %sgoto b%d; }", &moves, s.blocks[e.To])
}
