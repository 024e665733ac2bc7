package irtest

import (
	"math"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

func (p *parser) label() {
	if p.f == nil {
		fail("it is outside a function")
	}
	p.block = lookUp(p.names.Blocks, p.next())
	p.f.Blocks = append(p.f.Blocks, p.block)
	p.parenthesized(func() { p.block.Params = append(p.block.Params, p.definition(p.next())) })
	p.expect(":")
}

// value returns a named value. It is a Param until an instruction defines it.
func (p *parser) value(word string) *ir.Value {
	v := lookUp(p.names.Values, strings.TrimPrefix(word, "%"))
	if v.Op == ir.Const {
		v.Op = ir.Param
	}
	return v
}

func (p *parser) definition(word string) *ir.Value {
	v := p.value(word)
	p.expect(":")
	if p.peek() == "(" {
		v.Results = p.types()
	} else {
		v.Type = p.oneType()
	}
	return v
}

func (p *parser) oneType() ir.Type { return named(p.next(), ir.Vector|ir.Ptr) }

func (p *parser) types() (types []ir.Type) {
	p.parenthesized(func() { types = append(types, p.oneType()) })
	return types
}

var exitKinds = map[string]ir.ExitKind{"return": ir.Return, "jump": ir.Jump, "branch": ir.Branch, "switch": ir.Switch, "trap": ir.Trap}

// statement reads an instruction or an exit, given its first word.
func (p *parser) statement(word string) {
	if p.block == nil {
		fail("it is outside a block")
	}
	if kind, isExit := exitKinds[word]; isExit {
		p.block.Exit = p.exit(kind)
		p.block = nil
		return
	}
	v := &ir.Value{}
	if word[0] == '%' {
		v = p.definition(word)
		p.expect("=")
		word = p.next()
	}
	v.Op = named(word, ir.OpCount-1)
	if p.accept("[") {
		p.operationAttributes(v)
	}
	p.list(func() { v.Args = append(v.Args, p.operand()) })
	v.Pos = p.position("at")
	p.block.Values = append(p.block.Values, v)
}

// list reads items up to the position or the end of the line.
func (p *parser) list(item func()) {
	for p.peek() != "" && p.peek() != "at" {
		item()
		p.accept(",")
	}
}

func (p *parser) operationAttributes(v *ir.Value) {
	switch v.Op {
	case ir.Query:
		fact := named(p.next(), ir.FactCount-1)
		v.Imm = fact.Along(strings.Index("xyz", p.next()))
	case ir.Each:
		v.Imm = uint64(named(p.next(), ir.OpCount-1))
	case ir.Call:
		v.Func = p.function(p.next())
	}
	for !p.accept("]") {
		switch word := p.next(); {
		case word == "volatile":
			v.Volatile = true
		case word == "unshared":
			v.Unshared = true
		case word == "uncached":
			v.Uncached = true
		case word == "subgroup":
			v.Imm = ir.ScopeSubgroup
		case word == "{":
			var numbers []int64
			for !p.accept("}") {
				numbers = append(numbers, int64(number(p.next())))
			}
			v.Pattern = ir.PatternOf(uint64(len(numbers)), func(lane int) int64 { return numbers[lane] })
		case word == "align":
			p.expect("=")
			v.Imm = number(p.next())
		case strings.ContainsAny(word[:1], "-0123456789"):
			v.Imm = number(word)
		default:
			v.Name = word
		}
	}
}

func (p *parser) operand() *ir.Value {
	word := p.next()
	switch word[0] {
	case '%':
		return p.value(word)
	case '&':
		return p.address(word[1:])
	}
	p.expect(":")
	t := p.oneType()
	if !t.IsFloat() || strings.HasPrefix(word, "0x") {
		return ir.Bits(t, number(word))
	}
	x, err := strconv.ParseFloat(word, int(t.Bits()))
	switch {
	case err != nil || t.Lane() == ir.F16:
		fail("%s is no %v", word, t)
	case t.Lane() == ir.F32:
		return ir.Bits(t, uint64(math.Float32bits(float32(x))))
	}
	return ir.Bits(t, math.Float64bits(x))
}

func (p *parser) address(name string) *ir.Value {
	v := &ir.Value{Type: ir.Ptr}
	if sign := strings.IndexAny(name, "+-"); sign >= 0 {
		v.Imm = number(name[sign:])
		name = name[:sign]
	}
	switch {
	case p.slots[name] != nil:
		v.Op = ir.SlotAddr
		v.Slot = p.slots[name]
	case strings.HasPrefix(name, "f"):
		v.Op = ir.FuncAddr
		v.Func = p.function(name)
	case strings.HasPrefix(name, "l"):
		v.Op = ir.LocalAddr
		v.Global = p.variable(name)
		v.Imm += v.Global.Offset
	default:
		v.Op = ir.GlobalAddr
		v.Global = p.variable(name)
	}
	if p.accept(":") {
		v.Type = p.oneType()
	}
	return v
}

func (p *parser) exit(kind ir.ExitKind) ir.Exit {
	e := ir.Exit{Kind: kind}
	if p.accept("[") {
		p.expect("likely")
		p.expect("]")
		e.Likely = true
	}
	p.list(func() {
		switch {
		case kind == ir.Trap && p.peek()[0] == '"':
			e.Text = unquote(p.next())
		case kind == ir.Return, kind == ir.Trap, kind != ir.Jump && len(e.Args) == 0:
			e.Args = append(e.Args, p.operand())
		case kind == ir.Switch && len(e.Edges) > 0:
			e.Cases = append(e.Cases, number(p.next()))
			p.expect(":")
			e.Edges = append(e.Edges, p.edge())
		default:
			e.Edges = append(e.Edges, p.edge())
		}
	})
	e.Pos = p.position("at")
	return e
}

func (p *parser) edge() ir.Edge {
	e := ir.Edge{To: lookUp(p.names.Blocks, p.next())}
	p.parenthesized(func() { e.Args = append(e.Args, p.operand()) })
	return e
}

// position reads a source position if the next word is the one given.
func (p *parser) position(word string) *ir.Pos {
	if !p.accept(word) {
		return nil
	}
	pos := &ir.Pos{System: p.accept("system")}
	pos.File = unquote(p.next())
	p.expect(":")
	pos.Line = uint32(number(p.next()))
	pos.Or = p.position("or")
	return pos
}
