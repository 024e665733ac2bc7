package opt

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// LLVM carries the counter of "for (int i = id; i < n; i += size)" in 64 bits, as id and size have, and truncates it at each use.
// The analyses would then have to assume that it doesn't wrap. So a block takes such a parameter in the width that it is used in:
//
//	  jump b1(%id)                            %n:i32 = uconvert %id
//	b1(%wide:i64):               becomes      jump b1(%n)
//	  %i:i32 = uconvert %wide               b1(%i:i32):
//
// Sums and products that are only truncated are done in 32 bits too, which for a vector is half the work or less.

func narrow(f *ir.Func) bool {
	params := narrowParams(f)
	return narrowArithmetic(f) || params
}

func narrowArithmetic(f *ir.Func) (changed bool) {
	isWide := func(v *ir.Value) bool {
		return v.Type == ir.I64 && (v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.Mul)
	}
	if !f.HasAny(func(v *ir.Value) bool { return isTruncation(v) && isWide(v.Args[0]) }) {
		return false
	}
	uses := f.Uses()
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		var lowHalf func(x *ir.Value) *ir.Value
		lowHalf = func(x *ir.Value) *ir.Value {
			if !isWide(x) || uses[x] != 1 {
				return b.Emit(ir.UConvert, ir.I32, x)
			}
			return b.Do(x.Op, lowHalf(x.Args[0]), lowHalf(x.Args[1]))
		}
		if !isTruncation(v) || !isWide(v.Args[0]) || uses[v.Args[0]] != 1 {
			return nil
		}
		changed = true
		return lowHalf(v.Args[0])
	})
	return changed
}

func narrowParams(f *ir.Func) (changed bool) {
	isNarrow := onlyTruncatedParams(f)
	if len(isNarrow) == 0 {
		return false
	}
	for _, block := range f.Blocks {
		b := &ir.Builder{Func: f, Block: block}
		for _, e := range block.Exit.Edges {
			for i, p := range e.To.Params {
				if isNarrow[p] {
					e.Args[i] = b.Emit(ir.UConvert, ir.I32, e.Args[i])
				}
			}
		}
	}
	for p := range isNarrow {
		p.Type = ir.I32
	}
	f.Rewrite(func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if isTruncation(v) && isNarrow[v.Args[0]] {
			return v.Args[0]
		}
		return nil
	})
	return true
}

func isTruncation(v *ir.Value) bool {
	return (v.Op == ir.UConvert || v.Op == ir.SConvert) && v.Type == ir.I32
}

// onlyTruncatedParams returns the 64-bit parameters of blocks, the first block's aside, that are used only to be truncated to 32 bits.
func onlyTruncatedParams(f *ir.Func) map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	for _, b := range f.Blocks[1:] {
		for _, p := range b.Params {
			if p.Type == ir.I64 {
				found[p] = true
			}
		}
	}
	if len(found) == 0 {
		return nil
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for _, arg := range v.Args {
				if !isTruncation(v) {
					delete(found, arg)
				}
			}
		}
		b.Exit.Operands(func(operand **ir.Value) { delete(found, *operand) })
	}
	return found
}
