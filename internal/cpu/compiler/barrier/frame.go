package barrier

import (
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// moveToFrame puts f's private memory, and each value that is live across a
// pause, in the frame at address. It returns the frame's size. The first four
// bytes are the caller's, for the point to resume at.
func moveToFrame(f *ir.Func, pauses []*ir.Block, address *ir.Value) uint64 {
	size, frameAlign := uint64(4), uint64(4)
	reserve := func(n, align uint64) uint64 {
		offset := spirv.AlignUp(size, align)
		size, frameAlign = offset+n, max(frameAlign, align)
		return offset
	}
	slots := map[*ir.Slot]uint64{}
	for _, s := range f.Slots {
		slots[s] = reserve(s.Size, s.Align)
	}
	f.Slots = nil

	home, live := liveAcross(f, pauses)
	kept := map[*ir.Value]uint64{}
	for _, v := range live {
		kept[v] = reserve(v.Type.Size(), v.Type.Size())
	}
	for _, block := range f.Blocks {
		b, values := ir.Builder{Func: f, Block: block}, block.Values
		block.Values = nil
		save := func(v *ir.Value) {
			if offset, ok := kept[v]; ok {
				b.Store(b.Offset(address, offset), v)
			}
		}
		restore := func(operand **ir.Value) {
			v := *operand
			if offset, ok := kept[v]; ok && home[v] != block {
				*operand = b.Emit(ir.Load, v.Type, b.Offset(address, offset))
			} else if v.Op == ir.SlotAddr {
				*operand = b.Emit(ir.Bitcast, v.Type, b.Offset(address, slots[v.Slot]+v.Imm))
			}
		}
		for _, p := range block.Params {
			save(p)
		}
		for _, v := range values {
			for i := range v.Args {
				restore(&v.Args[i])
			}
			save(b.Append(v))
		}
		block.Exit.Operands(restore)
	}
	return spirv.AlignUp(size, frameAlign)
}

// liveAcross returns the block that defines each value, and the values that
// are used on the far side of a pause.
func liveAcross(f *ir.Func, pauses []*ir.Block) (home map[*ir.Value]*ir.Block, live []*ir.Value) {
	home = map[*ir.Value]*ir.Block{}
	var all []*ir.Value
	for _, b := range f.Blocks {
		for _, list := range [][]*ir.Value{b.Params, b.Values} {
			for _, v := range list {
				home[v], all = b, append(all, v)
			}
		}
	}
	users := map[*ir.Value][]*ir.Block{}
	for _, b := range f.Blocks {
		b.Operands(func(operand **ir.Value) {
			if from := home[*operand]; from != nil && from != b {
				users[*operand] = append(users[*operand], b)
			}
		})
	}
	resumes, preds := map[*ir.Block]bool{}, f.Predecessors()
	for _, b := range pauses {
		resumes[b.Exit.Edges[0].To] = true
	}
	// Walk back from the uses; a value is live in every block short of its home.
	visitedBy := map[*ir.Block]*ir.Value{}
	for _, v := range all {
		for work := users[v]; len(work) > 0; {
			b := work[len(work)-1]
			work = work[:len(work)-1]
			if b == home[v] || visitedBy[b] == v {
				continue
			}
			if resumes[b] {
				live = append(live, v)
				break
			}
			visitedBy[b], work = v, append(work, preds[b]...)
		}
	}
	return home, live
}
