package spirv

import "slices"

// Absorb copies another module into this one under new ids, and returns a map from the old ids to the new. If
// only is not nil, it copies just those functions and globals, and no entry point. It neither resolves symbols
// nor merges types, and it doesn't change the other module.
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

// Renumbered returns a copy of the module in which the globals have the lowest ids.
func (e *Editor) Renumbered() *Editor {
	header := e.header()
	header.put(e.memoryModel)
	empty, err := Parse(header)
	if err != nil {
		Refuse("%w", err)
	}
	empty.bound = 1
	copied := empty.Edit()
	copied.Absorb(e, nil)
	return copied
}

// copier copies instructions from one module to another, and renumbers their ids.
type copier struct {
	to, from *Editor
	ids      map[ID]ID
}

// id returns the new id for an old one, and allocates it on first use.
func (c copier) id(old ID) ID {
	id := c.ids[old]
	if id == 0 && old != 0 {
		id = c.to.NewID()
		c.to.grow(id)
		c.ids[old] = id
	}
	return id
}

// copy returns a copy of an instruction with new ids. It also copies the names and decorations of its result.
func (c copier) copy(in *Inst) Inst {
	if _, known := c.from.patternOf(in); !known {
		Refuse("it has %v, whose operands are unknown, so it can't be linked", in.Op)
	}
	out := Inst{Op: in.Op, Type: c.id(in.Type), Result: c.id(in.Result), Args: slices.Clone(in.Args), Offset: in.Offset}
	for operand := range c.from.Operands(&out) {
		*operand = uint32(c.id(ID(*operand)))
	}
	if in.Result == 0 { // A note has no result. Stop here, even if a damaged file has notes on id 0.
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
