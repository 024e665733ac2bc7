package ir

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The text numbers values, blocks and slots in the order in which they are listed, so
// equal functions print alike. docs/compiler.md describes it, and tests read it back
// with internal/testing/irtest. Broken IR prints too, with ? for what is missing.

// String returns the module as text.
func (m *Module) String() string {
	var text strings.Builder
	line := func(w words) { text.WriteString(strings.Join(w, " ") + "\n") }
	line(words{"module"}.number("local_size", m.LocalSize).flag("zero_local", m.ZeroLocal).
		flag("checked", m.Checked))
	for _, g := range m.Globals {
		line(variableWords("global", fmt.Sprint("g", g.ID), g))
		for _, c := range g.Chunks {
			value := strconv.Quote(string(c.Bytes))
			if c.Address != nil {
				value = new(printer).operand(c.Address)
			}
			line(words{"  chunk", strconv.FormatUint(c.Offset, 10), value})
		}
	}
	for _, g := range m.Locals {
		line(variableWords("local", fmt.Sprint("l", g.Offset), g))
	}
	for _, g := range m.Exports {
		line(words{"export", fmt.Sprint("g", g.ID)})
	}
	for _, f := range m.Structors {
		line(words{"structor", fmt.Sprint("f", f.ID)})
	}
	for _, k := range m.Kernels {
		line(kernelWords(k))
	}
	for _, f := range m.Funcs {
		text.WriteString("\n" + f.String())
	}
	return text.String()
}

// words is a line's words. Its methods add an attribute, unless that has its zero value.
type words []string

func (w words) flag(name string, set bool) words {
	if !set {
		return w
	}
	return append(w, name)
}

func (w words) number(name string, n uint64) words {
	return w.flag(fmt.Sprintf("%s=%d", name, n), n != 0)
}

func (w words) text(name, text string) words { return w.flag(name+"="+strconv.Quote(text), text != "") }

func variableWords(kind, id string, g *Global) words {
	return words{kind, id}.text("name", g.Name).number("size", g.Size).number("align", g.Align).
		flag("constant", g.Constant).flag("read_only", g.ReadOnly).text("extern", g.Extern)
}

func kernelWords(k *Kernel) words {
	args := joined(k.Args, func(arg Arg) string { return fmt.Sprintf("%v %d", arg.Kind, arg.Offset) })
	return words{"kernel", strconv.Quote(k.Name), fmt.Sprintf("f%d(%s)", k.Func.ID, args)}.
		flag(k.Schedule.String(), k.Schedule != EachBatch).number("frame", k.FrameSize).number("fuse", k.Fuse).
		flag(fmt.Sprint("subgroup=", k.SubgroupSize), k.SubgroupSize > 1).
		number("size_x", k.GroupSize[0]).number("size_y", k.GroupSize[1]).number("size_z", k.GroupSize[2]).
		number("fallback", k.Fallback).flag("flat", k.Flat).flag("reshapable", k.Reshapable).flag("any_id", k.TakesAnyID).
		flag("transposed", k.Transposed).flag("once", k.Once).flag("constructs", k.Constructs)
}

// joined returns the text of each item, with commas between.
func joined[T Arg | Type | *Value | Edge](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

// String returns the function as text.
func (f *Func) String() string {
	p := newPrinter(f)
	header := words{"func", fmt.Sprint("f", f.ID)}.flag("-> ("+joined(f.Results, Type.String)+")", len(f.Results) > 0).
		text("name", f.Name).number("lanes", f.Lanes).flag("supplied", f.Supplied)
	lines := []string{strings.Join(header, " ")}
	for _, s := range f.Slots {
		slot := words{"  slot", p.slots[s]}.text("name", s.Name).number("size", s.Size).number("align", s.Align).flag("shared", s.Shared)
		lines = append(lines, strings.Join(slot, " "))
	}
	for _, b := range f.Blocks {
		lines = append(lines, p.blocks[b]+parenthesized(joined(b.Params, p.definition))+":")
		for _, v := range b.Values {
			lines = append(lines, "  "+p.instruction(v)+positionText(v.Pos))
		}
		lines = append(lines, "  "+p.exit(&b.Exit)+positionText(b.Exit.Pos))
	}
	return strings.Join(lines, "\n") + "\n"
}

func parenthesized(list string) string {
	if list == "" {
		return ""
	}
	return "(" + list + ")"
}

func positionText(pos *Pos) (text string) {
	for word := " at "; pos != nil; pos = pos.Or {
		text += word
		if pos.System {
			text += "system "
		}
		text += fmt.Sprintf("%q:%d", pos.File, pos.Line)
		word = " or "
	}
	return text
}

// printer has the names of what one function defines.
type printer struct {
	values map[*Value]string
	blocks map[*Block]string
	slots  map[*Slot]string
}

func newPrinter(f *Func) *printer {
	p := &printer{map[*Value]string{}, map[*Block]string{}, map[*Slot]string{}}
	for i, s := range f.Slots {
		p.slots[s] = "s" + strconv.Itoa(i)
	}
	name := func(values []*Value) {
		for _, v := range values {
			if v.Type != Void || len(v.Results) > 0 {
				p.values[v] = "%" + strconv.Itoa(len(p.values))
			}
		}
	}
	for i, b := range f.Blocks {
		p.blocks[b] = "b" + strconv.Itoa(i)
		name(b.Params)
		name(b.Values)
	}
	return p
}

func orUnknown(name string) string {
	if name == "" {
		return "?"
	}
	return name
}

// definition is a value's name and its type. A call has the types of its results.
func (p *printer) definition(v *Value) string {
	if len(v.Results) > 0 {
		return p.values[v] + ":(" + joined(v.Results, Type.String) + ")"
	}
	return p.values[v] + ":" + v.Type.String()
}

func (p *printer) instruction(v *Value) string {
	text := v.Op.String()
	if attributes := attributesOf(v); len(attributes) > 0 {
		text += "[" + strings.Join(attributes, " ") + "]"
	}
	if len(v.Args) > 0 {
		text += " " + joined(v.Args, p.operand)
	}
	if p.values[v] != "" {
		text = p.definition(v) + " = " + text
	}
	return text
}

// attributesOf returns what an instruction has besides its operands.
func attributesOf(v *Value) (w words) {
	switch fact, dimension := v.Queried(); {
	case v.Op == Query && fact < FactCount:
		w = words{fact.String(), "xyz"[dimension : dimension+1]}
	case v.Op == Each:
		w = words{Op(v.Imm).String()}
	case v.Op == Call && v.Func != nil:
		w = words{fmt.Sprint("f", v.Func.ID)}
	case v.Op == Barrier:
		w = w.flag("subgroup", v.Imm == ScopeSubgroup)
	case v.Op == Load, v.Op == Store:
		w = w.number("align", v.Imm)
	case v.Imm != 0, v.Op == Result, v.Op == Zip, v.Op == Unzip:
		w = words{strconv.FormatInt(int64(v.Imm), 10)}
	}
	return w.flag(v.Name, v.Name != "").flag(v.Pattern.String(), v.Pattern != "").flag("volatile", v.Volatile).
		flag("unshared", v.Unshared).flag("uncached", v.Uncached)
}

func (p *printer) operand(v *Value) string {
	if v == nil {
		return "?"
	}
	var target string
	offset := v.Imm
	switch {
	case v.Op == Const:
		return literal(v) + ":" + v.Type.String()
	case v.Op == GlobalAddr && v.Global != nil:
		target = fmt.Sprint("g", v.Global.ID)
	case v.Op == FuncAddr && v.Func != nil:
		target = fmt.Sprint("f", v.Func.ID)
	case v.Op == LocalAddr && v.Global != nil:
		target = fmt.Sprint("l", v.Global.Offset)
		offset -= v.Global.Offset
	case v.Op == SlotAddr:
		target = orUnknown(p.slots[v.Slot])
	default:
		return orUnknown(p.values[v])
	}
	text := "&" + target
	if offset != 0 {
		text += fmt.Sprintf("%+d", int64(offset))
	}
	if v.Type != Ptr {
		text += ":" + v.Type.String()
	}
	return text
}

// literal prints an integer as signed, and a float in decimal. A half, an infinity or a NaN prints as its bits.
func literal(v *Value) string {
	var x float64
	switch v.Type.Lane() {
	case Bool:
		return strconv.FormatUint(v.Imm, 10)
	case I8, I16, I32, I64, Ptr:
		return strconv.FormatInt(v.Int(), 10)
	case F32:
		x = float64(math.Float32frombits(uint32(v.Imm)))
	case F64:
		x = math.Float64frombits(v.Imm)
	default:
		x = math.NaN()
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Sprintf("%#x", v.Imm)
	}
	return strconv.FormatFloat(x, 'g', -1, int(v.Type.Bits()))
}

func (p *printer) exit(e *Exit) string {
	var name string
	var parts []string
	switch e.Kind {
	case Return:
		name = "return"
	case Jump:
		name = "jump"
	case Branch:
		name = "branch"
	case Switch:
		name = "switch"
	case Trap:
		name = "trap"
		parts = append(parts, strconv.Quote(e.Text))
	}
	if e.Likely {
		name += "[likely]"
	}
	for _, v := range e.Args {
		parts = append(parts, p.operand(v))
	}
	for i, edge := range e.Edges {
		text := orUnknown(p.blocks[edge.To]) + parenthesized(joined(edge.Args, p.operand))
		if e.Kind == Switch && i > 0 && i <= len(e.Cases) {
			text = fmt.Sprintf("%d: %s", e.Cases[i-1], text)
		}
		parts = append(parts, text)
	}
	return strings.TrimSpace(orUnknown(name) + " " + strings.Join(parts, ", "))
}
