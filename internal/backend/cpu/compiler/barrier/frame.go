package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// frame lays out what a batch keeps across pauses.
type frame struct {
	f           *ir.Func
	address     *ir.Value
	size, align uint64

	// Values that are uniform across the batches are kept once. A batch reads them at
	// sharedIn, and leaves their next values at sharedOut.
	uniform             func(*ir.Value) bool // or nil
	sharedIn, sharedOut *ir.Value
	shared              []*ir.Value
}

// sharedSize is the number of bytes for each shared value.
func (fr *frame) sharedSize() uint64 { return fr.f.SizeOf(ir.I64 | ir.Vector) }

func (fr *frame) reserve(size, align uint64) uint64 {
	offset := spirv.AlignUp(fr.size, align)
	fr.size = offset + size
	fr.align = max(fr.align, align)
	return offset
}

func (fr *frame) total() uint64 { return spirv.AlignUp(fr.size, fr.align) }

// makeResumable has the function start at point, and return the next.
func (fr *frame) makeResumable(r *pass.Runner, pauses []pause, point *ir.Value) {
	f := fr.f
	fr.rematerialize(pauses)
	fr.moveSlots()
	fr.spill(pauses)
	for _, b := range f.Blocks {
		if b.Exit.Kind == ir.Return {
			b.Exit.Args = []*ir.Value{ir.Bits(ir.I32, Done)}
		}
	}
	entry := &f.Blocks[0].Exit
	entry.Kind = ir.Switch
	entry.Args = []*ir.Value{point}
	f.Results = []ir.Type{ir.I32}
	for _, p := range pauses {
		entry.Cases = append(entry.Cases, p.point)
		entry.Edges = append(entry.Edges, ir.Edge{To: p.after})
		p.before.Exit = ir.Exit{Kind: ir.Return, Args: []*ir.Value{ir.Bits(ir.I32, p.point)}}
	}
	f.Order()
	r.Did("make-resumable", "returns at each barrier, and spills what lives across it", f)
}

// substitute rebuilds f. It calls with just before each use, for a value to take the
// operand's place, and calls defined just after each definition.
func substitute(f *ir.Func, with func(b *ir.Builder, operand *ir.Value) *ir.Value, defined func(b *ir.Builder, v *ir.Value)) {
	for _, block := range f.Blocks {
		b := &ir.Builder{Func: f, Block: block}
		values := block.Values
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

// rematerialize computes a value again where it is used, if that is cheaper than spilling it.
func (fr *frame) rematerialize(pauses []pause) {
	const maxCost = 24
	definedIn := fr.f.DefiningBlocks()
	entry := fr.f.Blocks[0]
	free := func(v *ir.Value) bool {
		return v.Op.IsConstant() || definedIn[v] == entry || v.Op != ir.Query && !v.Type.IsVector() && fr.uniform != nil && fr.uniform(v)
	}
	cost := map[*ir.Value]int{}
	for v := range fr.f.Values {
		if !v.Op.IsCheap() || free(v) {
			continue
		}
		total := 1
		if v.Type.IsVector() && v.Type != ir.LaneMask && len(v.Args) > 1 {
			total = maxCost / 3
		}
		for _, arg := range v.Args {
			total += cost[arg]
			if cost[arg] == 0 && !free(arg) {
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
		clone := *v
		clone.Args = slices.Clone(recipes[v])
		for i, arg := range clone.Args {
			clone.Args[i] = remake(b, arg)
		}
		return b.Append(&clone)
	}
	substitute(fr.f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !crosses[v] || definedIn[v] == b.Block {
			return v
		}
		return remake(b, v)
	}, func(*ir.Builder, *ir.Value) {})
}

// spill saves at each pause the live values that may have changed since the last one, and
// restores all live values on resuming. In between they are variables, for mem2reg to remove.
func (fr *frame) spill(pauses []pause) {
	type kept struct {
		ir.Variable
		from, to *ir.Value
		offset   uint64
	}
	f := fr.f
	definedIn := fr.f.DefiningBlocks()
	live := liveAt(fr.f, pauses)
	places := map[*ir.Value]kept{}
	for _, v := range slices.Concat(live...) {
		switch _, placed := places[v]; {
		case placed:
		case fr.uniform != nil && fr.uniform(v):
			places[v] = kept{f.NewVariable(v.Type), fr.sharedIn, fr.sharedOut, uint64(len(fr.shared)) * fr.sharedSize()}
			fr.shared = append(fr.shared, v)
		default:
			bytes := f.SizeOf(v.Type)
			places[v] = kept{f.NewVariable(v.Type), fr.address, fr.address, fr.reserve(bytes, min(bytes, 64))}
		}
	}
	substitute(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if place, ok := places[v]; ok && definedIn[v] != b.Block {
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
		region := map[*ir.Block]bool{} // what may have run since the last pause
		walkBack(preds, []*ir.Block{p.before}, func(b *ir.Block) bool {
			seen := region[b]
			region[b] = true
			return !seen
		})
		save := ir.Builder{Func: f, Block: p.before}
		restore := ir.Builder{Func: f, Block: &ir.Block{}}
		for _, v := range live[i] {
			place := places[v]
			if region[definedIn[v]] {
				save.Store(save.Offset(place.to, place.offset), save.Get(place.Variable))
			}
			restore.Set(place.Variable, restore.Emit(ir.Load, v.Type, restore.Offset(place.from, place.offset)))
		}
		p.after.Values = append(restore.Block.Values, p.after.Values...)
	}
}
