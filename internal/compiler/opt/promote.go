package opt

import (
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// variable is a cell of a slot that becomes SSA values.
type variable struct {
	t       ir.Type
	atEnd   map[*ir.Block]*ir.Value // its value after each block that writes it
	atStart map[*ir.Block]*ir.Value // of each block where writes meet
	sources ir.Dominators           // both kinds of block
}

// promote turns the loads and stores of slots that nothing else can reach into
// SSA values. It reports whether there were any.
func promote(f *ir.Func) bool {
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
	for _, stand := range p.order {
		with[stand] = p.atStart(p.starts[stand].variable, p.starts[stand].block)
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
	starts    map[*ir.Value]start // what each stand-in stands for
	order     []*ir.Value         // the stand-ins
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
	slot, offset, t := v.Args[0].Slot, v.Args[0].Imm, v.Accessed()
	cells := p.layouts[slot].within(offset, b.Func.Room(t))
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
		x, part, shift := p.variable(slot, c), ir.Int(c.size), 8*(c.offset-offset)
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

// read returns the block's own last write so far, or else a stand-in.
func (p *promotion) read(x *variable, b *ir.Block) *ir.Value {
	if v := x.atEnd[b]; v != nil {
		return v
	}
	stand := &ir.Value{Op: ir.Param, Type: x.t}
	p.starts[stand], p.order = start{x, b}, append(p.order, stand)
	return stand
}

func (p *promotion) atEnd(x *variable, b *ir.Block) *ir.Value {
	if v := x.atEnd[b]; v != nil {
		return v
	}
	return p.atStart(x, b)
}

// atStart gives a variable that was never written the value zero.
func (p *promotion) atStart(x *variable, b *ir.Block) *ir.Value {
	if x.atStart == nil {
		p.placeJoins(x)
	}
	v, joins := x.atStart[b]
	switch {
	case joins && v == nil:
		v, p.joins = b.AddParam(x.t), append(p.joins, start{x, b})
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

// placeJoins finds where different writes may meet. Each gets its parameter when it is first asked for.
func (p *promotion) placeJoins(x *variable) {
	x.atStart = map[*ir.Block]*ir.Value{}
	work := slices.Collect(maps.Keys(x.atEnd))
	for i := 0; i < len(work); i++ {
		for _, b := range p.frontiers[work[i]] {
			if _, known := x.atStart[b]; !known {
				if x.atStart[b] = nil; x.atEnd[b] == nil {
					work = append(work, b)
				}
			}
		}
	}
	x.sources = p.graph.Among(work)
}
