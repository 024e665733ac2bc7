package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// frame lays out what a strand keeps across pauses.
type frame struct {
	f           *ir.Func
	address     *ir.Value
	size, align uint64

	// Values that all strands agree on are kept once. A strand reads them at
	// sharedIn, and leaves their next values at sharedOut.
	agreed              func(*ir.Value) bool // or nil
	sharedIn, sharedOut *ir.Value
	shared              []*ir.Value
}

// sharedRoom is the room of each shared value.
func (fr *frame) sharedRoom() uint64 { return fr.f.Room(ir.I64 | ir.Wide) }

func (fr *frame) reserve(size, align uint64) uint64 {
	offset := spirv.AlignUp(fr.size, align)
	fr.size, fr.align = offset+size, max(fr.align, align)
	return offset
}

func (fr *frame) total() uint64 { return spirv.AlignUp(fr.size, fr.align) }

// makeResumable has the function start at point, and return the next.
func (fr *frame) makeResumable(pauses []pause, point *ir.Value) {
	f := fr.f
	fr.recompute(pauses)
	fr.moveSlots()
	fr.keep(pauses)
	for _, b := range f.Blocks {
		if b.Exit.Kind == ir.Return {
			b.Exit.Args = []*ir.Value{ir.Bits(ir.I32, Done)}
		}
	}
	entry := &f.Blocks[0].Exit
	entry.Kind, entry.Args, f.Results = ir.Switch, []*ir.Value{point}, []ir.Type{ir.I32}
	for _, p := range pauses {
		entry.Cases, entry.Edges = append(entry.Cases, p.point), append(entry.Edges, ir.Edge{To: p.after})
		p.before.Exit = ir.Exit{Kind: ir.Return, Args: []*ir.Value{ir.Bits(ir.I32, p.point)}}
	}
	f.Order()
}

// substitute lets with emit a stand-in for each operand, just before its use.
func substitute(f *ir.Func, with func(b *ir.Builder, operand *ir.Value) *ir.Value, defined func(b *ir.Builder, v *ir.Value)) {
	for _, block := range f.Blocks {
		b, values := &ir.Builder{Func: f, Block: block}, block.Values
		block.Values = nil
		change := func(operand **ir.Value) { *operand = with(b, *operand) }
		for _, p := range block.Params {
			defined(b, p)
		}
		for _, v := range values {
			for i := range v.Args {
				change(&v.Args[i])
			}
			defined(b, b.Append(v))
		}
		block.Exit.Operands(change)
	}
}

// moveSlots puts the function's private memory in the frame.
func (fr *frame) moveSlots() {
	offsets := map[*ir.Slot]uint64{}
	for _, s := range fr.f.Slots {
		offsets[s] = fr.reserve(s.Size, s.Align)
	}
	fr.f.Slots = nil
	substitute(fr.f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.SlotAddr {
			return v
		}
		return b.Emit(ir.Bitcast, v.Type, b.Offset(fr.address, offsets[v.Slot]+v.Imm))
	}, func(*ir.Builder, *ir.Value) {})
}

// recompute makes again, where it is used, what is cheaper to make than to keep.
func (fr *frame) recompute(pauses []pause) {
	const maxCost = 24
	home, entry := fr.f.Homes(), fr.f.Blocks[0]
	free := func(v *ir.Value) bool {
		return v.Op.IsConstant() || home[v] == entry || v.Op != ir.Query && !v.Type.IsWide() && fr.agreed != nil && fr.agreed(v)
	}
	cost := map[*ir.Value]int{}
	for v := range fr.f.Values {
		if !v.Op.IsPure() || v.Op.IsDivision() || v.Op == ir.Math || v.Op == ir.FDiv || v.Op == ir.SpaceOf || free(v) {
			continue
		}
		total := 1
		if v.Type.IsWide() && v.Type != ir.Lanes && len(v.Args) > 1 {
			total = maxCost / 3
		}
		for _, arg := range v.Args {
			if total += cost[arg]; cost[arg] == 0 && !free(arg) {
				total += maxCost
			}
		}
		if total <= maxCost {
			cost[v] = total
		}
	}
	crosses := map[*ir.Value]bool{}
	for _, live := range liveAt(fr.f, pauses) {
		for _, v := range live {
			crosses[v] = true
		}
	}
	recipes := map[*ir.Value][]*ir.Value{}
	for v := range cost {
		recipes[v] = slices.Clone(v.Args)
	}
	var remake func(b *ir.Builder, v *ir.Value) *ir.Value
	remake = func(b *ir.Builder, v *ir.Value) *ir.Value {
		if cost[v] == 0 {
			return v
		}
		twin := *v
		twin.Args = slices.Clone(recipes[v])
		for i, arg := range twin.Args {
			twin.Args[i] = remake(b, arg)
		}
		return b.Append(&twin)
	}
	substitute(fr.f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !crosses[v] || home[v] == b.Block {
			return v
		}
		return remake(b, v)
	}, func(*ir.Builder, *ir.Value) {})
}

// keep saves at each pause the values that are used after it and may be new,
// and restores them on resuming. In between they are variables.
func (fr *frame) keep(pauses []pause) {
	type kept struct {
		ir.Variable
		from, to *ir.Value
		offset   uint64
	}
	f, home, live := fr.f, fr.f.Homes(), liveAt(fr.f, pauses)
	places := map[*ir.Value]kept{}
	for _, v := range slices.Concat(live...) {
		switch _, placed := places[v]; {
		case placed:
		case fr.agreed != nil && fr.agreed(v):
			places[v] = kept{f.NewVariable(v.Type), fr.sharedIn, fr.sharedOut, uint64(len(fr.shared)) * fr.sharedRoom()}
			fr.shared = append(fr.shared, v)
		default:
			room := f.Room(v.Type)
			places[v] = kept{f.NewVariable(v.Type), fr.address, fr.address, fr.reserve(room, min(room, 64))}
		}
	}
	substitute(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if place, ok := places[v]; ok && home[v] != b.Block {
			return b.Get(place.Variable)
		}
		return v
	}, func(b *ir.Builder, v *ir.Value) {
		if place, ok := places[v]; ok {
			b.Set(place.Variable, v)
		}
	})
	preds := predecessorsWithin(f, pauses)
	for i, p := range pauses {
		stretch := map[*ir.Block]bool{} // what may have run since the last pause
		walkBack(preds, []*ir.Block{p.before}, func(b *ir.Block) bool {
			seen := stretch[b]
			stretch[b] = true
			return !seen
		})
		save, restore := ir.Builder{Func: f, Block: p.before}, ir.Builder{Func: f, Block: &ir.Block{}}
		for _, v := range live[i] {
			place := places[v]
			if stretch[home[v]] {
				save.Store(save.Offset(place.to, place.offset), save.Get(place.Variable))
			}
			restore.Set(place.Variable, restore.Emit(ir.Load, v.Type, restore.Offset(place.from, place.offset)))
		}
		p.after.Values = append(restore.Block.Values, p.after.Values...)
	}
}
