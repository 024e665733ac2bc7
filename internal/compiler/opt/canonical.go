package opt

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// withConstant returns the operands of v if it is op with a constant second one.
func withConstant(v *ir.Value, op ir.Op) (x *ir.Value, n uint64, ok bool) {
	if v.Op != op || v.Args[1].Op != ir.Const {
		return nil, 0, false
	}
	return v.Args[0], v.Args[1].Imm, true
}

// canonicalize returns a simpler form of v, or nil. Its rules leave the analyses fewer forms to
// know: a shift by a constant is a multiplication, and a constant is subtracted by adding. They also
// move constants to the last step of an address, so p[i] and p[i+1] are seen to share a base.
func canonicalize(b *ir.Builder, v *ir.Value) *ir.Value {
	if len(v.Args) == 0 {
		return nil
	}
	switch x := v.Args[0]; {
	case v.Op == ir.Select && same(v.Args[1], v.Args[2]):
		return v.Args[1]
	case v.Op == ir.Select && v.Type.Lane() == ir.Bool && x.Type == v.Type && v.Args[2].Is(0):
		return b.Do(ir.And, x, v.Args[1])
	case v.Op == ir.Select && v.Type.Lane() == ir.Bool && x.Type == v.Type && v.Args[1].Is(1):
		return b.Do(ir.Or, x, v.Args[2])
	case v.Op == ir.Select && v.Args[1].Is(1) && v.Args[2].Is(0) && v.Type.IsInt() && !v.Type.IsVector():
		return b.Emit(ir.UConvert, v.Type, x)
	case (v.Op == ir.And || v.Op == ir.Or) && x == v.Args[1]:
		return x
	case v.Op == ir.Ne && v.Args[1].Is(0) && x.Op == ir.UConvert && x.Args[0].Type == v.Type:
		return x.Args[0]
	case v.Type.IsVector():
		return rewriteExtension(b, v)
	case (v.Op == ir.UConvert || v.Op == ir.SConvert) && (x.Op == ir.UConvert || x.Op == ir.SConvert):
		if from := x.Args[0].Type; v.Type <= x.Type && v.Type != ir.Bool || x.Op == v.Op && from < x.Type {
			return b.Emit(x.Op, v.Type, x.Args[0])
		}
	case isTruncation(v) && x.Op == ir.Add && x.Type == ir.I64 && slices.ContainsFunc(x.Args, isExtendedWord):
		return b.Do(ir.Add, b.Emit(ir.UConvert, ir.I32, x.Args[0]), b.Emit(ir.UConvert, ir.I32, x.Args[1]))
	case v.Op == ir.PtrAdd:
		return rewriteAddress(b, x, v.Args[1])
	case v.Op == ir.Add && v.Args[1].Op != ir.Const:
		return rewritePosition(b, v)
	case len(v.Args) == 2 && v.Args[1].Op == ir.Const && v.Type.IsInt():
		return rewriteWithConstant(b, v.Op, x, v.Args[1].Imm)
	}
	return nil
}

func isExtendedWord(v *ir.Value) bool { return v.Extends() && v.Args[0].Type == ir.I32 }

// rewriteExtension masks a vector that is truncated only to be zero-extended again.
func rewriteExtension(b *ir.Builder, v *ir.Value) *ir.Value {
	if x := v.Args[0]; v.Op == ir.UConvert && x.Op == ir.UConvert && x.Args[0].Type == v.Type && x.Type < v.Type {
		return b.DoImm(ir.And, x.Args[0], x.Type.Mask())
	}
	return nil
}

func rewriteWithConstant(b *ir.Builder, op ir.Op, x *ir.Value, n uint64) *ir.Value {
	switch op {
	case ir.Sub:
		return b.DoImm(ir.Add, x, -n)
	case ir.Shl:
		return b.DoImm(ir.Mul, x, 1<<(n%x.Type.Bits()))
	case ir.AShr: // LLVM writes sext(trunc(y)) as (y << 32) >> 32, and four times that as (y << 32) >> 30
		if x.Type == ir.I64 && n <= 32 && isInUpperHalf(x, 4) {
			return b.DoImm(ir.Mul, b.Emit(ir.SConvert, ir.I64, upperHalf(b, x)), 1<<(32-n))
		}
	case ir.Or: // LLVM writes an addition as an or where it knows that nothing carries
		if bits.Len64(n) <= x.TrailingZeros() {
			return b.DoImm(ir.Add, x, n)
		}
	case ir.Add:
		if y, m, ok := withConstant(x, ir.Add); ok {
			return b.DoImm(ir.Add, y, m+n)
		}
	case ir.Mul:
		if y, m, ok := withConstant(x, ir.Mul); ok {
			return b.DoImm(ir.Mul, y, m*n)
		}
		if y, m, ok := withConstant(x, ir.Add); ok {
			return b.DoImm(ir.Add, b.DoImm(ir.Mul, y, n), m*n)
		}
	}
	return nil
}

// isInUpperHalf reports whether an I64 is a sum of multiples of 2³², to some depth.
func isInUpperHalf(x *ir.Value, depth int) bool {
	if x.Op == ir.Add {
		return depth > 0 && isInUpperHalf(x.Args[0], depth-1) && isInUpperHalf(x.Args[1], depth-1)
	}
	_, factor, isProduct := withConstant(x, ir.Mul)
	return isProduct && uint32(factor) == 0 || x.Op == ir.Const && uint32(x.Imm) == 0
}

// upperHalf emits such a sum in 32 bits.
func upperHalf(b *ir.Builder, x *ir.Value) *ir.Value {
	switch x.Op {
	case ir.Add:
		return b.Do(ir.Add, upperHalf(b, x.Args[0]), upperHalf(b, x.Args[1]))
	case ir.Mul:
		return b.DoImm(ir.Mul, b.Emit(ir.UConvert, ir.I32, x.Args[0]), x.Args[1].Imm>>32)
	}
	return ir.Bits(ir.I32, x.Imm>>32)
}

func rewriteAddress(b *ir.Builder, p, offset *ir.Value) *ir.Value {
	if base, n, ok := withConstant(p, ir.PtrAdd); ok {
		if offset.Op == ir.Const {
			return b.Offset(base, n+offset.Imm)
		}
		return b.Offset(b.Do(ir.PtrAdd, base, offset), n)
	}
	if index, n, ok := withConstant(offset, ir.Add); ok {
		return b.Offset(b.Do(ir.PtrAdd, p, index), n)
	}
	return nil
}

// rewritePosition turns group id × group size + local id into global id - global offset.
// A kernel that then asks for no group id and no local id can have its groups fused.
func rewritePosition(b *ir.Builder, v *ir.Value) *ir.Value {
	along := func(x *ir.Value, want ir.Fact) int {
		if x.Op == ir.UConvert {
			x = x.Args[0]
		}
		if fact, dimension := x.Queried(); x.Op == ir.Query && fact == want {
			return dimension
		}
		return -1
	}
	for i, product := range v.Args {
		d := along(v.Args[1-i], ir.LocalID)
		if product.Op != ir.Mul || d < 0 {
			continue
		}
		for n, group := range product.Args {
			if along(group, ir.GroupID) == d && along(product.Args[1-n], ir.GroupSize) == d {
				return b.Emit(ir.UConvert, v.Type, b.Do(ir.Sub, b.Query(ir.GlobalID, d), b.Query(ir.GlobalOffset, d)))
			}
		}
	}
	return nil
}
