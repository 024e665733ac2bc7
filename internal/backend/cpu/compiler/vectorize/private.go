package vectorize

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func privateSize(f *ir.Func) (size uint64) {
	for _, s := range f.Slots {
		size += spirv.AlignUp(s.Size, s.Align)
	}
	return size
}

// replicateSlots gives each lane its own copy of each slot. The copies of
// a plain array are interleaved element by element, so that lanes which use one
// index touch consecutive memory. Any other slot's copies follow each other.
func replicateSlots(f *ir.Func, lanes uint64) {
	if len(f.Slots) == 0 {
		return
	}
	slotOf, element := plainArrays(f)
	entry := f.Blocks[0]
	prologue := ir.Builder{Func: f, Block: &ir.Block{}}
	copies := map[*ir.Slot]*ir.Value{}
	for _, s := range f.Slots {
		step := spirv.AlignUp(max(s.Size, 1), s.Align)
		s.Size = step * lanes
		s.Align = max(s.Align, 64)
		if element[s] != 0 {
			step = element[s]
		}
		copies[s] = prologue.Do(ir.PtrAdd, &ir.Value{Op: ir.SlotAddr, Type: ir.Ptr, Slot: s}, prologue.With(ir.Iota, step, ir.I64))
	}
	for _, block := range f.Blocks {
		b := ir.Builder{Func: f, Block: block}
		values := block.Values
		block.Values = nil
		redirect := func(operand **ir.Value) {
			if v := *operand; v.Op == ir.SlotAddr && element[v.Slot] != 0 {
				*operand = b.Offset(copies[v.Slot], v.Imm*lanes)
			} else if v.Op == ir.SlotAddr {
				*operand = b.Emit(ir.Bitcast, v.Type, b.Offset(copies[v.Slot], v.Imm))
			}
		}
		for _, v := range values {
			for i := range v.Args {
				redirect(&v.Args[i])
			}
			if element[slotOf[v]] != 0 {
				v.Args[1] = b.DoImm(ir.Mul, v.Args[1], lanes)
			}
			b.Append(v)
		}
		block.Exit.Operands(redirect)
	}
	entry.Values = append(prologue.Block.Values, entry.Values...)
}

// plainArrays returns the slot that each computed address points into, and the
// element size of the slots that are only indexed to load and store elements.
func plainArrays(f *ir.Func) (slotOf map[*ir.Value]*ir.Slot, element map[*ir.Slot]uint64) {
	slotOf = map[*ir.Value]*ir.Slot{}
	element = map[*ir.Slot]uint64{}
	zeros := f.TrailingZeros()
	escaped := map[*ir.Slot]bool{}
	offsetBits := map[*ir.Slot]uint64{}
	slot := func(p *ir.Value) *ir.Slot {
		if p.Op == ir.SlotAddr {
			offsetBits[p.Slot] |= p.Imm
			return p.Slot
		}
		return slotOf[p]
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for i, p := range v.Args {
				switch s := slot(p); {
				case s == nil:
				case i == 0 && v.Op == ir.PtrAdd:
					slotOf[v] = s
					offsetBits[s] |= 1 << zeros(v.Args[1])
				case i == 0 && v.Op == ir.Load:
					element[s] |= v.Type.Size()
				case i == 0 && v.Op == ir.Store:
					element[s] |= v.Args[1].Type.Size()
				default:
					escaped[s] = true
				}
			}
		}
		b.Exit.Operands(func(p **ir.Value) { escaped[slot(*p)] = true })
	}
	for s, size := range element {
		if escaped[s] || bits.OnesCount64(size) != 1 || offsetBits[s]%size != 0 {
			delete(element, s)
		}
	}
	return slotOf, element
}
