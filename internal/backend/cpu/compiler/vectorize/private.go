package vectorize

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// expandPrivateBlocks turns a long copy or fill of a private array into a loop over its words.
// The array is then only indexed, so its copies can be interleaved.
var expandPrivateBlocks = pass.Pass{Name: "expand-private-blocks", Does: "turns copies and fills of private arrays into loops", Run: func(f *ir.Func) (changed bool) {
	isPrivate := func(p *ir.Value) bool { return p.Root().Op == ir.SlotAddr }
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.MemCopy && v.Op != ir.MemSet || v.Args[2].Op != ir.Const {
			return nil
		}
		to, from := v.Args[0].Root(), v.Args[1].Root()
		mayOverlap := v.Op == ir.MemCopy && (!isNamed(f, to) || !isNamed(f, from) || to.Slot == from.Slot)
		word := ir.Int(elementSize(f, cmp.Or(to.Slot, from.Slot)))
		if mayOverlap || !isPrivate(to) && !isPrivate(from) || v.Args[2].Imm%word.Size() != 0 {
			return nil
		}
		b.While([]*ir.Value{ir.Bits(ir.I64, 0)}, func(at []*ir.Value) *ir.Value { return b.Do(ir.ULt, at[0], v.Args[2]) }, func(at []*ir.Value) []*ir.Value {
			var x *ir.Value
			if v.Op == ir.MemCopy {
				x = b.Emit(ir.Load, word, b.Do(ir.PtrAdd, v.Args[1], at[0]))
			} else {
				x = b.DoImm(ir.Mul, b.Emit(ir.UConvert, word, v.Args[1]), 0x0101010101010101)
			}
			b.Store(b.Do(ir.PtrAdd, v.Args[0], at[0]), x)
			return []*ir.Value{b.DoImm(ir.Add, at[0], word.Size())}
		})
		changed = true
		return v
	})
	return changed
}}

// isNamed reports whether a pointer is a variable's address or a kernel's argument, and so into no other slot than its own.
func isNamed(f *ir.Func, root *ir.Value) bool {
	return root.Op.IsConstant() || slices.Contains(f.Params(), root)
}

// elementSize returns the size of the first access to a slot at an offset that is not constant, or 4 if it has none.
func elementSize(f *ir.Func, slot *ir.Slot) uint64 {
	for v := range f.Values {
		if (v.Op == ir.Load || v.Op == ir.Store) && v.Args[0].Op == ir.PtrAdd && v.Args[0].Root().Slot == slot {
			return v.Accessed().Size()
		}
	}
	return 4
}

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
