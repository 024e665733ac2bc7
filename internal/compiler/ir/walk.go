package ir

import (
	"cmp"
	"slices"
)

// Operands calls visit with each place in the block that holds an operand.
func (b *Block) Operands(visit func(operand **Value)) {
	for _, v := range b.Values {
		for i := range v.Args {
			visit(&v.Args[i])
		}
	}
	b.Exit.Operands(visit)
}

// Operands calls visit with each place in the exit that holds an operand.
func (e *Exit) Operands(visit func(operand **Value)) {
	for i := range e.Args {
		visit(&e.Args[i])
	}
	for _, edge := range e.Edges {
		for i := range edge.Args {
			visit(&edge.Args[i])
		}
	}
}

// Values visits every instruction of the function.
func (f *Func) Values(visit func(*Value) bool) {
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if !visit(v) {
				return
			}
		}
	}
}

// Has reports whether any instruction is an op.
func (f *Func) Has(op Op) bool {
	return f.HasAny(func(v *Value) bool { return v.Op == op })
}

// HasAny reports whether any instruction is a wanted one.
func (f *Func) HasAny(isWanted func(*Value) bool) bool {
	for v := range f.Values {
		if isWanted(v) {
			return true
		}
	}
	return false
}

// Uses returns how many operands refer to each value.
func (f *Func) Uses() map[*Value]int {
	uses := map[*Value]int{}
	for _, b := range f.Blocks {
		b.Operands(func(operand **Value) { uses[*operand]++ })
	}
	return uses
}

// DefiningBlocks returns the block that defines each value.
func (f *Func) DefiningBlocks() map[*Value]*Block {
	definedIn := make(map[*Value]*Block, f.Size())
	for _, b := range f.Blocks {
		for _, v := range b.Params {
			definedIn[v] = b
		}
		for _, v := range b.Values {
			definedIn[v] = b
		}
	}
	return definedIn
}

// Rewrite visits each instruction with a builder that emits in its place. To keep the
// instruction, change returns nil. To drop it, change returns the value that replaces it.
func (f *Func) Rewrite(change func(b *Builder, v *Value) *Value) {
	with := map[*Value]*Value{}
	for _, block := range slices.Clone(f.Blocks) {
		b := &Builder{Func: f, Block: block}
		values := block.Values
		exit := block.Exit
		block.Values = make([]*Value, 0, len(values))
		for _, v := range values {
			for i := range v.Args {
				Follow(with, &v.Args[i])
			}
			b.Pos = v.Pos
			if next := change(b, v); next == nil {
				b.Append(v)
			} else if v.Type != Void {
				with[v] = next
			}
		}
		b.Block.Exit = exit
	}
	f.Replace(with)
}

// Follow redirects an operand along a chain of replacements.
func Follow(with map[*Value]*Value, operand **Value) {
	for next := with[*operand]; next != nil; next = with[next] {
		*operand = next
	}
}

// Replace redirects the uses of each key to its value, following chains.
func (f *Func) Replace(with map[*Value]*Value) {
	if len(with) == 0 {
		return
	}
	for _, b := range f.Blocks {
		b.Operands(func(operand **Value) { Follow(with, operand) })
	}
}

// Order drops unreachable blocks and puts the rest in reverse postorder, so
// that each definition comes before its uses.
func (f *Func) Order() {
	seen := make(map[*Block]bool, len(f.Blocks))
	order := make([]*Block, 0, len(f.Blocks))
	var visit func(*Block)
	visit = func(b *Block) {
		seen[b] = true
		for _, e := range slices.Backward(b.Exit.Edges) {
			if !seen[e.To] {
				visit(e.To)
			}
		}
		order = append(order, b)
	}
	visit(f.Blocks[0])
	slices.Reverse(order)
	f.Blocks = order
}

// Predecessors lists, for each block, the source of each edge into it.
func (f *Func) Predecessors() map[*Block][]*Block {
	preds := make(map[*Block][]*Block, len(f.Blocks))
	for _, b := range f.Blocks {
		for _, e := range b.Exit.Edges {
			preds[e.To] = append(preds[e.To], b)
		}
	}
	return preds
}

// Size is the number of instructions and blocks.
func (f *Func) Size() int {
	n := len(f.Blocks)
	for _, b := range f.Blocks {
		n += len(b.Values)
	}
	return n
}

// Clone returns a deep copy of f with the same ID.
func (f *Func) Clone() *Func {
	c := &Func{ID: f.ID, Name: f.Name, Results: f.Results, Lanes: f.Lanes}
	slots := map[*Slot]*Slot{}
	for _, s := range f.Slots {
		clone := *s
		slots[s] = &clone
		c.Slots = append(c.Slots, &clone)
	}
	c.Blocks, _ = CopyBlocks(f.Blocks)
	for _, b := range c.Blocks {
		b.Operands(func(operand **Value) {
			if v := *operand; slots[v.Slot] != nil {
				*operand = &Value{Op: SlotAddr, Type: v.Type, Slot: slots[v.Slot], Imm: v.Imm}
			}
		})
	}
	return c
}

// CopyBlocks returns a copy of each block, and of each value that they define. The copies refer to
// each other where the originals do, and otherwise to the same values and blocks as the originals.
func CopyBlocks(originals []*Block) (copies []*Block, values map[*Value]*Value) {
	values = map[*Value]*Value{}
	blocks := map[*Block]*Block{}
	copyAll := func(list []*Value) []*Value {
		clones := make([]*Value, len(list))
		for i, v := range list {
			clone := *v
			clone.Args = slices.Clone(v.Args)
			clones[i] = &clone
			values[v] = &clone
		}
		return clones
	}
	for _, b := range originals {
		clone := &Block{Params: copyAll(b.Params), Values: copyAll(b.Values), Exit: b.Exit}
		clone.Exit.Args = slices.Clone(b.Exit.Args)
		clone.Exit.Edges = slices.Clone(b.Exit.Edges)
		blocks[b] = clone
		copies = append(copies, clone)
	}
	for _, b := range copies {
		for i, e := range b.Exit.Edges {
			b.Exit.Edges[i] = Edge{cmp.Or(blocks[e.To], e.To), slices.Clone(e.Args)}
		}
		b.Operands(func(operand **Value) { *operand = cmp.Or(values[*operand], *operand) })
	}
	return copies, values
}

// AddFunc gives f an ID in the module.
func (m *Module) AddFunc(f *Func) *Func {
	f.ID = 0
	if n := len(m.Funcs); n > 0 {
		f.ID = m.Funcs[n-1].ID + 1
	}
	m.Funcs = append(m.Funcs, f)
	return f
}

// Prune drops the functions that no kernel and no global can reach. It
// returns those whose address is taken.
func (m *Module) Prune() (addressTaken map[*Func]bool) {
	reached := map[*Func]bool{}
	addressTaken = map[*Func]bool{}
	var work []*Func
	reach := func(f *Func) {
		if !reached[f] {
			reached[f] = true
			work = append(work, f)
		}
	}
	note := func(operand **Value) {
		if v := *operand; v != nil && v.Op == FuncAddr {
			addressTaken[v.Func] = true
			reach(v.Func)
		}
	}
	for _, k := range m.Kernels {
		reach(k.Func)
	}
	for _, g := range m.Globals {
		for i := range g.Chunks {
			note(&g.Chunks[i].Address)
		}
	}
	for i := 0; i < len(work); i++ {
		for _, b := range work[i].Blocks {
			b.Operands(note)
			for _, v := range b.Values {
				if v.Op == Call {
					reach(v.Func)
				}
			}
		}
	}
	m.Funcs = slices.DeleteFunc(m.Funcs, func(f *Func) bool { return !reached[f] })
	return addressTaken
}
