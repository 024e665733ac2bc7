package opt

import (
	"cmp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file is the part of mem2reg that is known as scalar replacement of aggregates. Slots
// have no types, so it works out each slot's fields from the offsets at which it is accessed.

// maxBlock is the size of the largest copy or fill that is done value by value.
const maxBlock = 512

// cell is a range of a slot's bytes that every access takes whole or not at all.
type cell struct {
	offset, size uint64
	t            ir.Type
}

// layout is the cells of a slot, by rising offset.
type layout []cell

func (l layout) within(offset, size uint64) layout {
	find := func(at uint64) int {
		i, _ := slices.BinarySearchFunc(l, at, func(c cell, at uint64) int { return cmp.Compare(c.offset, at) })
		return i
	}
	return l[find(offset):find(offset+size)]
}

func isSmallBlock(v *ir.Value) bool {
	return (v.Op == ir.MemCopy || v.Op == ir.MemSet) && v.Args[2].Op == ir.Const && v.Args[2].Imm <= maxBlock
}

// findLayouts returns the layouts of the slots that are only read and written
// at constant offsets.
func findLayouts(f *ir.Func) map[*ir.Slot]layout {
	accesses := map[*ir.Slot]map[cell]bool{}
	escaped := map[*ir.Slot]bool{}
	note := func(p *ir.Value, c cell) {
		c.offset += p.Imm
		if p.Imm > p.Slot.Size || c.offset+c.size > p.Slot.Size {
			escaped[p.Slot] = true
			return
		}
		if accesses[p.Slot] == nil {
			accesses[p.Slot] = map[cell]bool{}
		}
		accesses[p.Slot][c] = true
	}
	var copies []*ir.Value
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for i, p := range v.Args {
				switch {
				case p.Op != ir.SlotAddr:
				case i == 0 && !v.Volatile && (v.Op == ir.Load && len(v.Args) == 1 || v.Op == ir.Store && len(v.Args) == 2):
					note(p, cell{0, f.SizeOf(v.Accessed()), v.Accessed()})
				case isSmallBlock(v):
					note(p, cell{0, v.Args[2].Imm, ir.Void})
					if i == 1 && v.Args[0].Op == ir.SlotAddr {
						copies = append(copies, v)
					}
				default:
					escaped[p.Slot] = true
				}
			}
		}
		b.Exit.Operands(func(p **ir.Value) { escaped[(*p).Slot] = true })
	}
	// A structure that is only copied through a slot has the fields that it has elsewhere.
	const hops = 3
	for range hops {
		for _, v := range copies {
			for i, from := range v.Args[:2] {
				for _, c := range sortedCells(accesses[from.Slot]) {
					if c.offset >= from.Imm && c.offset+c.size <= from.Imm+v.Args[2].Imm {
						note(v.Args[1-i], cell{c.offset - from.Imm, c.size, c.t})
					}
				}
			}
		}
	}
	layouts := map[*ir.Slot]layout{}
	for slot, cells := range accesses {
		if l := divide(sortedCells(cells)); !escaped[slot] && len(l) > 0 {
			layouts[slot] = l
		}
	}
	return layouts
}

func sortedCells(set map[cell]bool) []cell {
	cells := make([]cell, 0, len(set))
	for c := range set {
		cells = append(cells, c)
	}
	slices.SortFunc(cells, func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size), cmp.Compare(b.t, a.t))
	})
	return cells
}

// divide cuts the bytes that are accessed at the edges of every access.
func divide(accesses []cell) (l layout) {
	var cuts []uint64
	for _, a := range accesses {
		cuts = append(cuts, a.offset, a.offset+a.size)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	reach := uint64(0)
	for i := 0; i+1 < len(cuts); i++ {
		c := cell{offset: cuts[i], size: cuts[i+1] - cuts[i]}
		for ; len(accesses) > 0 && accesses[0].offset == c.offset; accesses = accesses[1:] {
			reach = max(reach, c.offset+accesses[0].size)
			if c.t == ir.Void && accesses[0].size == c.size {
				c.t = accesses[0].t
			}
		}
		switch {
		case c.t != ir.Void:
			l = append(l, c)
		case reach > c.offset:
			l = append(l, words(c.offset, c.size)...)
		}
	}
	return l
}

// words covers bytes of no known type with integers of up to 32 bits.
func words(offset, size uint64) (l layout) {
	for end := offset + size; offset < end; {
		n := uint64(4)
		for offset%n != 0 || offset+n > end {
			n /= 2
		}
		l = append(l, cell{offset, n, ir.Int(n)})
		offset += n
	}
	return l
}

// expandBlockOperations turns the copies and fills of those slots into loads and stores.
func expandBlockOperations(f *ir.Func, layouts map[*ir.Slot]layout) (found bool) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !isSmallBlock(v) {
			return nil
		}
		size := v.Args[2].Imm
		var pieces []cell
		inSlot := false
		for _, p := range v.Args[:2] {
			if l := layouts[p.Slot]; l != nil {
				inSlot = true
				for _, c := range l.within(p.Imm, size) {
					pieces = append(pieces, cell{c.offset - p.Imm, c.size, c.t})
				}
			}
		}
		if !inSlot {
			return nil
		}
		slices.SortStableFunc(pieces, func(a, b cell) int { return cmp.Compare(a.offset, b.offset) })
		unique := slices.CompactFunc(pieces, func(a, b cell) bool { return a.offset == b.offset && a.size == b.size })
		expand(b, v, unique)
		found = true
		return v
	})
	return found
}

// expandSmallCopies turns each short copy or fill into loads and stores, which can be vectorized:
//
//	memset %p, 0:i8, 6:i64     becomes     store %p, 0:i32
//	                                       %1:ptr = ptradd %p, 4:i64
//	                                       store %1, 0:i16
func expandSmallCopies(f *ir.Func) (changed bool) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !isSmallBlock(v) || v.Args[2].Imm > maxBlock/2 {
			return nil
		}
		expand(b, v, words(0, v.Args[2].Imm))
		changed = true
		return v
	})
	return changed
}

// expand reads every piece before it writes any, as the two ranges may overlap.
func expand(b *ir.Builder, v *ir.Value, pieces []cell) {
	values := make([]*ir.Value, len(pieces))
	for i, c := range pieces {
		if v.Op == ir.MemCopy {
			values[i] = b.Emit(ir.Load, c.t, b.Offset(v.Args[1], c.offset))
		} else {
			fill := b.Emit(ir.UConvert, ir.Int(c.size), v.Args[1])
			values[i] = b.Emit(ir.Bitcast, c.t, b.DoImm(ir.Mul, fill, 0x0101010101010101))
		}
	}
	for i, c := range pieces {
		b.Store(b.Offset(v.Args[0], c.offset), values[i])
	}
}
