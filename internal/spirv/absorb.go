package spirv

import "slices"

// Absorb copies another module into this one, under new ids, and returns those by
// the old. With only set, it copies just those functions and globals, and no entry
// point. It resolves no symbol and merges no type. The other module is only read.
func (e *Editor) Absorb(other *Editor, only map[ID]bool) map[ID]ID {
	c := copier{e, other, make(map[ID]ID, len(only))}
	wanted := func(id ID) bool { return only == nil || only[id] }
	e.Minor = max(e.Minor, other.Minor)
	e.size += other.size
	e.declared = nil
	e.Require(other.capabilities...)
	for _, name := range other.extensions {
		e.RequireExtension(name)
	}
	for _, in := range other.sets {
		e.sets = append(e.sets, c.define(in))
	}
	for _, in := range other.strings {
		if wanted(in.Result) {
			e.strings = append(e.strings, c.define(in))
		}
	}
	for _, in := range other.Globals {
		if wanted(in.Result) {
			e.addGlobal(c.define(in))
		}
	}
	for id := range other.forward {
		if to := c.ids[id]; to != 0 {
			e.forward[to] = true
		}
	}
	for _, f := range other.Functions {
		if wanted(f.Def.Result) {
			e.addFunction(c.function(f))
		}
	}
	if only != nil {
		return c.ids
	}
	for _, in := range other.entryPoints {
		entry := c.copy(in)
		e.entryPoints = append(e.entryPoints, &entry)
	}
	for _, text := range other.Stamps() {
		e.Stamp(text)
	}
	return c.ids
}

type copier struct {
	to, from *Editor
	ids      map[ID]ID
}

func (c copier) id(old ID) ID {
	id := c.ids[old]
	if id == 0 && old != 0 {
		id = c.to.NewID()
		c.to.grow(id)
		c.ids[old] = id
	}
	return id
}

// copy returns an instruction with new ids, and gives its result the old one's notes.
func (c copier) copy(in *Inst) Inst {
	if _, known := c.from.patternOf(in); !known {
		Refuse("it has %v, whose operands are unknown, so it can't be linked", in.Op)
	}
	out := Inst{Op: in.Op, Type: c.id(in.Type), Result: c.id(in.Result), Args: slices.Clone(in.Args), Offset: in.Offset}
	for operand := range c.from.Operands(&out) {
		*operand = uint32(c.id(ID(*operand)))
	}
	if in.Result == 0 { // as for a note itself, whatever a damaged file says of id 0
		return out
	}
	for _, note := range c.from.entity(in.Result).notes {
		copied := c.copy(note)
		c.to.note(&copied)
	}
	return out
}

func (c copier) define(in *Inst) *Inst {
	out := c.copy(in)
	c.to.define(&out)
	return &out
}

func (c copier) function(f *Function) *Function {
	out := &Function{Def: c.define(f.Def), Blocks: make([]Block, len(f.Blocks))}
	for _, in := range f.Params {
		out.Params = append(out.Params, c.define(in))
	}
	for i, block := range f.Blocks {
		out.Blocks[i] = Block{c.id(block.Label), make([]Inst, len(block.Insts))}
		c.to.define(&Inst{Op: OpLabel, Result: out.Blocks[i].Label})
		for j := range block.Insts {
			out.Blocks[i].Insts[j] = c.copy(&block.Insts[j])
		}
	}
	return out
}
