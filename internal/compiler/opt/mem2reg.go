package opt

import (
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// mem2reg replaces the loads and stores of private variables with SSA values. Where different
// stores reach one block, the block gets a parameter:
//
//	b0:                          b0:
//	  store &s0, 1:i32             branch %c, b1, b2(1:i32)
//	  branch %c, b1, b2          b1:
//	b1:                            jump b2(2:i32)
//	  store &s0, 2:i32           b2(%x:i32):
//	  jump b2                      return %x
//	b2:
//	  %x:i32 = load &s0
//	  return %x
//
// This is sound because it takes only the slots whose address never escapes: every use of it is
// an access at a constant offset, within the slot. Parameters go at the iterated dominance
// frontier of the stores, as in the algorithm of Cytron and others, but only where a load needs one.

// variable is a cell of a slot that becomes SSA values.
type variable struct {
	t       ir.Type
	atEnd   map[*ir.Block]*ir.Value // its value after each block that writes it
	atStart map[*ir.Block]*ir.Value // of each block where writes meet
	sources ir.Dominators           // both kinds of block
}

func promoteSlots(f *ir.Func) bool {
	if len(f.Slots) == 0 {
		return false
	}
	layouts := findLayouts(f)
	if len(layouts) == 0 {
		return false
	}
	if expandBlockOperations(f, layouts) {
		layouts = findLayouts(f)
	}
	p := promotion{graph: f.Graph(), edges: incoming(f), layouts: layouts, variables: map[place]*variable{}, starts: map[*ir.Value]start{}}
	p.frontiers = p.graph.Frontiers()
	f.Rewrite(p.access)
	with := make(map[*ir.Value]*ir.Value, len(p.order))
	for _, placeholder := range p.order {
		with[placeholder] = p.atStart(p.starts[placeholder].variable, p.starts[placeholder].block)
	}
	for i := 0; i < len(p.joins); i++ {
		j := p.joins[i]
		for n, e := range p.edges[j.block] {
			e.Args = append(e.Args[:len(e.Args):len(e.Args)], p.atEnd(j.variable, p.graph.Preds[j.block][n]))
		}
	}
	f.Replace(with)
	return true
}

type place struct {
	slot   *ir.Slot
	offset uint64
}

// start is a variable on entry to a block.
type start struct {
	variable *variable
	block    *ir.Block
}

type promotion struct {
	graph     *ir.Graph
	edges     map[*ir.Block][]*ir.Edge // in the order of graph.Preds
	frontiers map[*ir.Block][]*ir.Block
	layouts   map[*ir.Slot]layout
	variables map[place]*variable
	starts    map[*ir.Value]start // what each placeholder stands for
	order     []*ir.Value         // the placeholders
	joins     []start             // the new parameters, whose arguments are still to come
}

func (p *promotion) variable(slot *ir.Slot, c cell) *variable {
	v := p.variables[place{slot, c.offset}]
	if v == nil {
		v = &variable{t: c.t, atEnd: map[*ir.Block]*ir.Value{}}
		p.variables[place{slot, c.offset}] = v
	}
	return v
}

// access rewrites a load or a store as the cells that it covers.
func (p *promotion) access(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.Op != ir.Load && v.Op != ir.Store || v.Args[0].Op != ir.SlotAddr || p.layouts[v.Args[0].Slot] == nil {
		return nil
	}
	slot := v.Args[0].Slot
	offset := v.Args[0].Imm
	t := v.Accessed()
	cells := p.layouts[slot].within(offset, b.Func.SizeOf(t))
	if len(cells) == 1 {
		x := p.variable(slot, cells[0])
		if v.Op == ir.Load {
			return b.Emit(ir.Bitcast, t, p.read(x, b.Block))
		}
		x.atEnd[b.Block] = b.Emit(ir.Bitcast, x.t, v.Args[1])
		return v
	}
	whole := ir.Bits(ir.Int(t.Size()), 0)
	for _, c := range cells {
		x := p.variable(slot, c)
		part := ir.Int(c.size)
		shift := 8 * (c.offset - offset)
		if v.Op == ir.Load {
			bits := b.Emit(ir.UConvert, whole.Type, b.Emit(ir.Bitcast, part, p.read(x, b.Block)))
			whole = b.Do(ir.Or, b.DoImm(ir.Shl, bits, shift), whole)
		} else {
			bits := b.DoImm(ir.LShr, b.Emit(ir.Bitcast, whole.Type, v.Args[1]), shift)
			x.atEnd[b.Block] = b.Emit(ir.Bitcast, x.t, b.Emit(ir.UConvert, part, bits))
		}
	}
	return b.Emit(ir.Bitcast, t, whole)
}

// read returns the block's own last write so far. If there is none, it returns a
// placeholder, which is resolved once the writes of all blocks are known.
func (p *promotion) read(x *variable, b *ir.Block) *ir.Value {
	if v := x.atEnd[b]; v != nil {
		return v
	}
	placeholder := &ir.Value{Op: ir.Param, Type: x.t}
	p.starts[placeholder] = start{x, b}
	p.order = append(p.order, placeholder)
	return placeholder
}

func (p *promotion) atEnd(x *variable, b *ir.Block) *ir.Value {
	if v := x.atEnd[b]; v != nil {
		return v
	}
	return p.atStart(x, b)
}

// atStart returns a variable's value on entry to a block. One that was never written is zero.
func (p *promotion) atStart(x *variable, b *ir.Block) *ir.Value {
	if x.atStart == nil {
		p.placeJoins(x)
	}
	v, joins := x.atStart[b]
	switch {
	case joins && v == nil:
		v = b.AddParam(x.t)
		p.joins = append(p.joins, start{x, b})
		x.atStart[b] = v
	case joins:
	case p.graph.Index[b] == 0:
		v = ir.Bits(x.t, 0)
	default:
		if above := x.sources.Nearest(p.graph.Dominator(b)); above != nil {
			return p.atEnd(x, above)
		}
		v = ir.Bits(x.t, 0)
	}
	return v
}

// placeJoins finds the iterated dominance frontier of the writes. Each of those blocks
// gets its parameter only when the variable is first asked for there.
func (p *promotion) placeJoins(x *variable) {
	x.atStart = map[*ir.Block]*ir.Value{}
	work := slices.Collect(maps.Keys(x.atEnd))
	for i := 0; i < len(work); i++ {
		for _, b := range p.frontiers[work[i]] {
			if _, known := x.atStart[b]; !known {
				x.atStart[b] = nil
				if x.atEnd[b] == nil {
					work = append(work, b)
				}
			}
		}
	}
	x.sources = p.graph.Among(work)
}
