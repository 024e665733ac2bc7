package opt

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// constant identifies a constant by its content.
type constant struct {
	op     ir.Op
	t      ir.Type
	imm    uint64
	global *ir.Global
	fn     *ir.Func
	slot   *ir.Slot
}

func constantOf(v *ir.Value) constant { return constant{v.Op, v.Type, v.Imm, v.Global, v.Func, v.Slot} }

// expression identifies a pure instruction by its content.
type expression struct {
	op   ir.Op
	t    ir.Type
	imm  uint64
	name string
	args [3]*ir.Value
}

type numbering struct {
	graph     *ir.Graph
	constants map[constant]*ir.Value
	available map[expression]*ir.Value // from the blocks that dominate this one
	with      map[*ir.Value]*ir.Value
}

// number folds instructions, and replaces each with an earlier equal one.
func number(f *ir.Func) bool {
	n := numbering{graph: f.Graph(), constants: map[constant]*ir.Value{}, available: map[expression]*ir.Value{}, with: map[*ir.Value]*ir.Value{}}
	n.visit(f, f.Blocks[0])
	f.Replace(n.with)
	return len(n.with) > 0
}

func (n *numbering) visit(f *ir.Func, block *ir.Block) {
	var added []expression
	b, values := &ir.Builder{Func: f, Block: block}, block.Values
	block.Values = make([]*ir.Value, 0, len(values))
	for _, v := range values {
		for i := range v.Args {
			ir.Follow(n.with, &v.Args[i])
		}
		if !v.Op.IsPure() {
			b.Append(v)
			continue
		}
		b.Pos = v.Pos
		simpler := ir.Fold(v)
		if simpler == nil {
			simpler = rewrite(b, v)
		}
		if simpler == nil {
			e := n.expressionOf(v)
			if simpler = n.available[e]; simpler == nil {
				n.available[e], added = b.Append(v), append(added, e)
				continue
			}
		}
		n.with[v] = simpler
	}
	for _, child := range n.graph.Children[block] {
		n.visit(f, child)
	}
	for _, e := range added {
		delete(n.available, e)
	}
}

func (n *numbering) expressionOf(v *ir.Value) expression {
	e := expression{op: v.Op, t: v.Type, imm: v.Imm, name: v.Name}
	for i, arg := range v.Args {
		if arg.Op.IsConstant() {
			if first := n.constants[constantOf(arg)]; first != nil {
				arg = first
			} else {
				n.constants[constantOf(arg)] = arg
			}
		}
		e.args[i] = arg
	}
	return e
}

// withConstant returns the operands of v if it is op with a constant second one.
func withConstant(v *ir.Value, op ir.Op) (x *ir.Value, n uint64, ok bool) {
	if v.Op != op || v.Args[1].Op != ir.Const {
		return nil, 0, false
	}
	return v.Args[0], v.Args[1].Imm, true
}

// rewrite returns a simpler form of v, or nil. Its rules bring constants to the
// top of an address, where neighbouring accesses can be seen to be neighbours.
func rewrite(b *ir.Builder, v *ir.Value) *ir.Value {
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
	case v.Op == ir.Select && v.Args[1].Is(1) && v.Args[2].Is(0) && v.Type.IsInt() && !v.Type.IsWide():
		return b.Emit(ir.UConvert, v.Type, x)
	case (v.Op == ir.And || v.Op == ir.Or) && x == v.Args[1]:
		return x
	case v.Op == ir.Ne && v.Args[1].Is(0) && x.Op == ir.UConvert && x.Args[0].Type == v.Type:
		return x.Args[0]
	case v.Type.IsWide():
		return rewriteExtension(b, v)
	case (v.Op == ir.UConvert || v.Op == ir.SConvert) && (x.Op == ir.UConvert || x.Op == ir.SConvert):
		if from := x.Args[0].Type; v.Type <= x.Type && v.Type != ir.Bool || x.Op == v.Op && from < x.Type {
			return b.Emit(x.Op, v.Type, x.Args[0])
		}
	case v.Op == ir.PtrAdd:
		return rewriteAddress(b, x, v.Args[1])
	case v.Op == ir.Add && v.Args[1].Op != ir.Const:
		return rewritePosition(b, v)
	case len(v.Args) == 2 && v.Args[1].Op == ir.Const && v.Type.IsInt():
		return rewriteWithConstant(b, v.Op, x, v.Args[1].Imm)
	}
	return nil
}

// rewriteExtension masks a vector that is narrowed only to be widened again.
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
	case ir.AShr: // LLVM writes so the extension of a truncated value
		if y, m, ok := withConstant(x, ir.Mul); ok && x.Type == ir.I64 && n == 32 && m == 1<<32 {
			return b.Emit(ir.SConvert, ir.I64, b.Emit(ir.UConvert, ir.I32, y))
		}
	case ir.Or: // LLVM writes an addition so where it knows that nothing carries
		if bits.Len64(n) <= TrailingZeros(x) {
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

// rewritePosition recognises group × size + local id, which doesn't tell groups
// apart as its terms do.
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

// TrailingZeros returns how many of an integer's low bits are sure to be zero.
func TrailingZeros(v *ir.Value) int { return trailingZeros(v, 6) }

func trailingZeros(v *ir.Value, depth int) int {
	of := func(i int) int { return trailingZeros(v.Args[i], depth-1) }
	switch {
	case v.Op == ir.Const:
		return bits.TrailingZeros64(v.Imm)
	case depth == 0:
	case v.Op == ir.Mul:
		return min(of(0)+of(1), 64)
	case v.Op == ir.Add, v.Op == ir.Sub:
		return min(of(0), of(1))
	case v.Op == ir.And:
		return max(of(0), of(1))
	case v.Op == ir.UConvert, v.Op == ir.SConvert:
		return of(0)
	case (v.Op == ir.AShr || v.Op == ir.LShr) && v.Args[1].Op == ir.Const:
		return max(min(of(0), int(v.Type.Bits()))-int(v.Args[1].Imm%v.Type.Bits()), 0)
	}
	return 0
}
