package spirv

import (
	"iter"
	"slices"
)

// uses yields the ids that a function or a global refers to. If an instruction's operands are unknown, it
// conservatively yields every word.
func (m *Module) uses(id ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		if f := m.Function(id); f != nil {
			for in := range f.All {
				if !m.mentions(in, yield) {
					return
				}
			}
		} else if in := m.Def(id); in != nil {
			m.mentions(in, yield)
		}
	}
}

// mentions yields the ids that one instruction refers to. It returns false if yield does.
func (m *Module) mentions(in *Inst, yield func(ID) bool) bool {
	if in.Type != 0 && !yield(in.Type) {
		return false
	}
	if _, known := m.patternOf(in); !known {
		return !slices.ContainsFunc(in.Args, func(word uint32) bool { return !yield(ID(word)) })
	}
	for operand := range m.Operands(in) {
		if !yield(ID(*operand)) {
			return false
		}
	}
	for _, note := range m.entity(in.Result).notes {
		if note.Op != OpDecorateId && note.Op != OpExecutionModeId {
			continue
		}
		for operand := range m.Operands(note) {
			if !yield(ID(*operand)) {
				return false
			}
		}
	}
	return true
}

// Reach returns the roots, and every function and global that they use directly or indirectly.
func (m *Module) Reach(roots []ID) map[ID]bool {
	reached := map[ID]bool{}
	var pending []ID
	visit := func(id ID) {
		if !reached[id] {
			reached[id] = true
			pending = append(pending, id)
		}
	}
	for _, id := range roots {
		visit(id)
	}
	for len(pending) > 0 {
		id := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for used := range m.uses(id) {
			visit(used)
		}
	}
	return reached
}

// Replace replaces every use of each key in with by the key's value, and then removes the keys that are
// functions or globals. A value must not also be a key.
func (e *Editor) Replace(with map[ID]ID) {
	if len(with) > 0 {
		e.ReplaceUses(with)
		e.Remove(func(id ID) bool { return with[id] != 0 })
	}
}

// ReplaceUses is like Replace, but removes nothing.
func (e *Editor) ReplaceUses(with map[ID]ID) {
	if len(with) == 0 {
		return
	}
	for in := range e.All {
		e.substitute(in, with)
		for _, note := range e.entity(in.Result).notes {
			if note.Op == OpDecorateId || note.Op == OpExecutionModeId {
				e.substitute(note, with)
			}
		}
	}
	for _, in := range e.sources {
		e.substitute(in, with)
	}
}

func (e *Editor) substitute(in *Inst, with map[ID]ID) {
	if _, known := e.patternOf(in); !known && slices.ContainsFunc(in.Args, func(word uint32) bool { return with[ID(word)] != 0 }) {
		Refuse("the module has %v, whose operands are unknown, so it can't be rewritten", in.Op)
	}
	if t := with[in.Type]; t != 0 {
		in.Type = t
	}
	for operand := range e.Operands(in) {
		if id := with[ID(*operand)]; id != 0 {
			*operand = uint32(id)
		}
	}
}

// Remove deletes the functions and globals that match. They must have no remaining uses.
func (e *Editor) Remove(match func(ID) bool) {
	var removed []ID
	gone := func(in *Inst) bool {
		if in.Result == 0 || !match(in.Result) {
			return false
		}
		removed = append(removed, in.Result)
		return true
	}
	e.entryPoints = slices.DeleteFunc(e.entryPoints, func(in *Inst) bool { return match(in.ID(1)) })
	e.Functions = slices.DeleteFunc(e.Functions, func(f *Function) bool { return gone(f.Def) })
	e.Variables = slices.DeleteFunc(e.Variables, gone)
	e.Globals = slices.DeleteFunc(e.Globals, gone)
	e.sets = slices.DeleteFunc(e.sets, gone)
	e.strings = slices.DeleteFunc(e.strings, gone)
	for _, id := range removed {
		*e.slot(id) = entity{}
	}
	e.TypesChanged()
}

// Compact merges identical types and constants, as SPIR-V allows most types to be declared only once. It then
// removes unused types, constants and imports.
func (e *Editor) Compact() {
	e.sortGlobals()
	first := map[string]ID{}
	with := map[ID]ID{}
	for _, in := range slices.Concat(e.sets, e.strings, e.Globals) {
		if !isShareable(in.Op) || e.forward[in.Result] {
			continue
		}
		e.substitute(in, with)
		key := e.key(in)
		if id := first[key]; id != 0 {
			with[in.Result] = id
		} else {
			first[key] = in.Result
		}
	}
	e.Replace(with)

	var roots []ID
	keep := func(id ID) bool {
		roots = append(roots, id)
		return true
	}
	for _, in := range slices.Concat(e.Globals, e.sources) {
		_, linkage := e.Linkage(in.Result)
		removable := isShareable(in.Op) || linkage == Imported
		if !removable || e.Decoration(in.Result, DecorationSpecId) != nil {
			keep(in.Result)
			e.mentions(in, keep)
		}
	}
	for _, f := range e.Functions {
		if len(f.Blocks) > 0 {
			keep(f.Def.Result)
		}
	}
	used := e.Reach(roots)
	e.Remove(func(id ID) bool { return !used[id] })
}
