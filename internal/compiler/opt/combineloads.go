package opt

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Portable code puts a word together from bytes. LLVM leaves it to a processor's back end to make one load of those:
//
//	%a:i8 = load %p
//	%b:i8 = load %p+1                            %w:i16 = load %p
//	%x:i32 = uconvert %a              becomes    %v:i32 = uconvert %w
//	%y:i32 = uconvert %b
//	%v:i32 = or %x, (mul %y, 256)
//
// This is sound because SPIR-V's memory is little-endian here, the wide load reads only the bytes that the narrow ones
// did, and nothing writes to memory between them. Their bits don't overlap, so a sum or an xor does as well as an or.

// CombineLoads is the pass.
var CombineLoads = pass.Pass{Name: "combine-loads", Does: "makes one load of the neighbouring bytes that a word is put together from", Run: combineLoads}

// piece is an operand of a tree of ors. If it is a shifted load that may be combined, it has that.
type piece struct {
	value, load *ir.Value
	shift       int64 // in bits
}

type combiner struct {
	uses  map[*ir.Value]int
	inner map[*ir.Value]bool // it is only an operand of a larger tree
	fresh map[*ir.Value]bool // the block's loads since the last write
}

func joinsBits(v *ir.Value) bool {
	return (v.Op == ir.Or || v.Op == ir.Add || v.Op == ir.Xor) && v.Type.IsInt() && !v.Type.IsVector()
}

func combineLoads(f *ir.Func) (changed bool) {
	c := &combiner{uses: f.Uses(), inner: map[*ir.Value]bool{}, fresh: map[*ir.Value]bool{}}
	for v := range f.Values {
		for _, arg := range v.Args {
			c.inner[arg] = joinsBits(v) && arg.Op == v.Op && c.uses[arg] == 1
		}
	}
	var block *ir.Block
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if b.Block != block || v.Op.WritesMemory() || v.Op.IsAtomic() {
			block = b.Block
			clear(c.fresh)
		}
		if v.Op == ir.Load && !v.Volatile {
			c.fresh[v] = true
		}
		if !joinsBits(v) || c.inner[v] || len(c.fresh) < 2 {
			return nil
		}
		combined := c.combine(b, v)
		changed = changed || combined != nil
		return combined
	})
	return changed
}

// combine returns a tree with fewer loads than root's, or nil.
func (c *combiner) combine(b *ir.Builder, root *ir.Value) *ir.Value {
	const mostPieces = 64
	pieces := c.pieces(root, nil)
	if len(pieces) > mostPieces {
		return nil
	}
	slices.SortStableFunc(pieces, func(x, y piece) int { return int(x.shift - y.shift) })
	var terms []*ir.Value
	before := len(pieces)
	for len(pieces) > 0 {
		first := pieces[0]
		run, size := longestRun(pieces, root.Type)
		pieces = slices.DeleteFunc(pieces, func(p piece) bool { return slices.Contains(run, p) && p != first })[1:]
		if len(run) > 1 {
			word := b.Emit(ir.UConvert, root.Type, b.Emit(ir.Load, ir.Int(size), first.load.Args[0]))
			first.value = b.DoImm(ir.Mul, word, 1<<first.shift)
		}
		terms = append(terms, first.value)
	}
	if len(terms) == before {
		return nil
	}
	tree := terms[0]
	for _, term := range terms[1:] {
		tree = b.Do(root.Op, tree, term)
	}
	return tree
}

// pieces appends the operands of a tree.
func (c *combiner) pieces(tree *ir.Value, pieces []piece) []piece {
	for _, v := range tree.Args {
		if c.inner[v] {
			pieces = c.pieces(v, pieces)
			continue
		}
		p := piece{value: v}
		if x, n, ok := withConstant(v, ir.Mul); ok && bits.OnesCount64(n) == 1 && c.uses[v] == 1 {
			v, p.shift = x, int64(bits.TrailingZeros64(n))
		}
		if v.Op == ir.UConvert && v.Extends() && c.uses[v] == 1 && c.fresh[v.Args[0]] && c.uses[v.Args[0]] == 1 && v.Args[0].Type.IsInt() {
			p.load = v.Args[0]
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// longestRun returns the pieces, from the first on, that make up the widest word within a t, and that word's size.
func longestRun(pieces []piece, t ir.Type) (run []piece, size uint64) {
	first := pieces[0]
	if first.load == nil {
		return nil, 0
	}
	base, start := first.load.Address()
	var found []piece
	for covered := int64(0); ; {
		at := slices.IndexFunc(pieces, func(p piece) bool {
			if p.load == nil {
				return false
			}
			other, offset := p.load.Address()
			return other == base && offset == start+covered && p.shift == first.shift+8*covered
		})
		if at < 0 {
			return run, size
		}
		found = append(found, pieces[at])
		covered += int64(pieces[at].load.Type.Size())
		if bits.OnesCount64(uint64(covered)) == 1 && uint64(covered) <= t.Size() {
			run, size = found, uint64(covered)
		}
	}
}
