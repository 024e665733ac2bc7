package instrument

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Each value has a shadow, as in MemorySanitizer: an integer of its size, with a one for each bit that is
// undefined. Loads and stores move shadows to and from the definedness of memory, and each pure
// instruction computes its shadow from those of its operands:
//
//	%z:i32 = and %x, 255:i32          %sz:i32 = and %sx, 255:i32
//	                                  %z:i32 = and %x, 255:i32
//
// Nothing is reported until a value is used, as uses.go defines that. So padding can be copied, a bit-field
// can be set beside an undefined one, and a compiler can compute a value that it then discards.
// Where the exact shadow would be costly, fewer bits are taken to be undefined, or all of them if any is.

func shadowType(t ir.Type) ir.Type {
	if t == ir.Bool {
		return t
	}
	return ir.Int(t.Size())
}

func allBits(t ir.Type) *ir.Value { return ir.Bits(shadowType(t), ^uint64(0)) }

func asInteger(b *ir.Builder, x *ir.Value) *ir.Value {
	return b.Emit(ir.Bitcast, shadowType(x.Type), x)
}

func isNonzero(b *ir.Builder, x *ir.Value) *ir.Value {
	if x.Type == ir.Bool {
		return x
	}
	return b.DoImm(ir.Ne, x, 0)
}

// spread returns a shadow of type t that is wholly undefined if the condition holds.
func spread(b *ir.Builder, t ir.Type, condition *ir.Value) *ir.Value {
	if t == ir.Bool {
		return condition
	}
	return b.Do(ir.Select, condition, allBits(t), ir.Bits(shadowType(t), 0))
}

func (c *function) shadow(v *ir.Value) *ir.Value {
	if s := c.shadows[v]; s != nil {
		return s
	}
	return ir.Bits(shadowType(v.Type), 0)
}

// anyUndefined returns whether any bit of the values is.
func (c *function) anyUndefined(b *ir.Builder, values ...*ir.Value) *ir.Value {
	result := ir.Bits(ir.Bool, 0)
	for _, x := range values {
		result = b.Do(ir.Or, result, isNonzero(b, c.shadow(x)))
	}
	return result
}

// propagate emits the shadow of a pure instruction.
func (c *function) propagate(b *ir.Builder, v *ir.Value) {
	if slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return !c.shadow(x).Is(0) }) {
		c.shadows[v] = c.shadowOfResult(b, v)
	}
}

func (c *function) shadowOfResult(b *ir.Builder, v *ir.Value) *ir.Value {
	x, sx := v.Args[0], c.shadow(v.Args[0])
	switch v.Op {
	case ir.Bitcast:
		return sx
	case ir.UConvert, ir.SConvert:
		return b.Emit(v.Op, v.Type, sx)
	case ir.Add, ir.Sub, ir.Xor, ir.PtrAdd: // carries are ignored
		return b.Do(ir.Or, sx, c.shadow(v.Args[1]))
	case ir.And: // a defined zero in either operand gives a defined bit
		y, sy := v.Args[1], c.shadow(v.Args[1])
		return b.Do(ir.And, b.Do(ir.Or, sx, sy), b.Do(ir.And, b.Do(ir.Or, x, sx), b.Do(ir.Or, y, sy)))
	case ir.Or: // and here a defined one does
		y, sy := v.Args[1], c.shadow(v.Args[1])
		return b.Do(ir.And, b.Do(ir.Or, sx, sy), b.Do(ir.And, b.Do(ir.Or, b.Not(x), sx), b.Do(ir.Or, b.Not(y), sy)))
	case ir.Shl, ir.LShr, ir.AShr:
		return b.Do(ir.Or, b.Do(v.Op, sx, v.Args[1]), spread(b, v.Type, c.anyUndefined(b, v.Args[1])))
	case ir.Mul:
		return c.shadowOfProduct(b, x, v.Args[1])
	case ir.Select:
		chosen := b.Do(ir.Select, x, c.shadow(v.Args[1]), c.shadow(v.Args[2]))
		return b.Do(ir.Or, chosen, spread(b, v.Type, sx))
	case ir.Eq, ir.Ne: // one defined bit that differs settles it
		either := b.Do(ir.Or, sx, c.shadow(v.Args[1]))
		differing := b.Do(ir.And, b.Do(ir.Xor, asInteger(b, x), asInteger(b, v.Args[1])), b.Not(either))
		return b.Do(ir.And, isNonzero(b, either), b.Not(isNonzero(b, differing)))
	case ir.ULt, ir.ULe, ir.SLt, ir.SLe: // it is defined if both extremes give the same answer
		leastX, mostX := c.extremes(b, x, v.Op.IsSigned())
		leastY, mostY := c.extremes(b, v.Args[1], v.Op.IsSigned())
		return b.Do(ir.Xor, b.Do(v.Op, leastX, mostY), b.Do(v.Op, mostX, leastY))
	}
	return spread(b, v.Type, c.anyUndefined(b, v.Args...))
}

// everyByte is the factor with which mem2reg repeats the byte of a fill.
const everyByte = 0x0101010101010101

func (c *function) shadowOfProduct(b *ir.Builder, x, y *ir.Value) *ir.Value {
	if y.Op == ir.Const && c.shadow(y).Is(0) {
		if y.Is(everyByte) && x.Op == ir.UConvert && x.Args[0].Type == ir.I8 {
			return b.Do(ir.Mul, c.shadow(x), y)
		}
		return b.DoImm(ir.Shl, c.shadow(x), uint64(bits.TrailingZeros64(y.Imm)))
	}
	mayBeNonzero := func(v *ir.Value) *ir.Value { return isNonzero(b, b.Do(ir.Or, v, c.shadow(v))) }
	return spread(b, x.Type, b.Do(ir.And, c.anyUndefined(b, x, y), b.Do(ir.And, mayBeNonzero(x), mayBeNonzero(y))))
}

// extremes returns the least and the greatest value that x could have, whatever its undefined bits are.
func (c *function) extremes(b *ir.Builder, x *ir.Value, signed bool) (least, most *ir.Value) {
	s := c.shadow(x)
	least = b.Do(ir.And, x, b.Not(s))
	most = b.Do(ir.Or, x, s)
	if !signed {
		return least, most
	}
	sign := b.DoImm(ir.And, s, ^(x.Type.Mask() >> 1))
	return b.Do(ir.Xor, least, sign), b.Do(ir.Xor, most, sign)
}

// shuffled gives the result of a shuffle, which is undefined if its lane is not in the sub-group, or has not reached it.
func (c *function) shuffled(b *ir.Builder, mark *ir.Value) *ir.Value {
	x, lane, lanes, active := mark.Args[0], mark.Args[1], mark.Args[2], mark.Args[3]
	isInactive := b.DoImm(ir.Eq, b.DoImm(ir.And, b.Do(ir.LShr, active, b.DoImm(ir.And, lane, 63)), 1), 0)
	isMissing := b.Do(ir.Or, b.Do(ir.ULe, lanes, lane), isInactive)
	c.undefinedIf(b, c.site(b, false), isMissing, abi.FromLane, b.Emit(ir.Bitcast, ir.Ptr, lane), lanes)
	result := b.Append(&ir.Value{Op: ir.Bitcast, Type: x.Type, Args: []*ir.Value{x}}) // x itself keeps its shadow
	c.shadows[result] = spread(b, x.Type, isMissing)
	return result
}

// shadowSignature has the function take a shadow for each parameter, and return one for each result.
func (c *function) shadowSignature() {
	c.shadowed[c.f] = true
	for _, p := range c.f.Params() {
		c.shadows[p] = c.f.Blocks[0].AddParam(shadowType(p.Type))
	}
	results := slices.Clone(c.f.Results)
	for _, t := range c.f.Results {
		results = append(results, shadowType(t))
	}
	c.f.Results = results
}

func (c *function) withShadows(values []*ir.Value) []*ir.Value {
	all := slices.Clone(values)
	for _, x := range values {
		all = append(all, c.shadow(x))
	}
	return all
}

func (c *function) call(b *ir.Builder, v *ir.Value) *ir.Value {
	if !c.shadowed[v.Func] {
		return nil
	}
	count := len(v.Results)
	v.Args = c.withShadows(v.Args)
	v.Results = v.Func.Results
	c.resultShadows[v] = b.Call(v)[count:]
	return v
}

// flowsFrom returns the least set of values that has each instruction that belongs, given
// the set so far, and each block parameter that is passed a member.
func flowsFrom(f *ir.Func, belongs func(v *ir.Value, set map[*ir.Value]bool) bool) map[*ir.Value]bool {
	set := map[*ir.Value]bool{}
	add := func(to, from *ir.Value) {
		if set[from] || belongs(from, set) {
			set[to] = true
		}
	}
	for before := -1; before < len(set); {
		before = len(set)
		for _, b := range f.Blocks {
			for _, v := range slices.Concat(b.Params, b.Values) {
				add(v, v)
			}
			for _, e := range b.Exit.Edges {
				for i, x := range e.Args {
					add(e.To.Params[i], x)
				}
			}
		}
	}
	return set
}

// shadowBlockParams adds a shadow for each block parameter that an undefined value can reach.
func (c *function) shadowBlockParams() {
	mayBeUndefined := flowsFrom(c.f, func(v *ir.Value, set map[*ir.Value]bool) bool {
		return !v.Op.IsPure() || c.shadows[v] != nil || slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return set[x] })
	})
	for _, b := range c.f.Blocks[1:] {
		for i, p := range b.Params {
			if mayBeUndefined[p] {
				c.shadows[p] = b.AddParam(shadowType(p.Type))
				c.shadowedAt[b] = append(c.shadowedAt[b], i)
			}
		}
	}
}

// shadowExits checks the condition of each branch, and passes shadows along the edges and to the caller.
func (c *function) shadowExits() {
	for _, block := range c.f.Blocks {
		exit := &block.Exit
		switch {
		case exit.Kind == ir.Branch || exit.Kind == ir.Switch:
			c.use(&ir.Builder{Func: c.f, Block: block, Pos: placeOfBranch(exit)}, abi.UseInBranch, exit.Args[0])
		case exit.Kind == ir.Return && c.shadowed[c.f]:
			exit.Args = c.withShadows(exit.Args)
		}
		for n, e := range exit.Edges {
			args := slices.Clone(e.Args)
			for _, i := range c.shadowedAt[e.To] {
				args = append(args, c.shadow(e.Args[i]))
			}
			exit.Edges[n].Args = args
		}
	}
}

func placeOfBranch(exit *ir.Exit) *ir.Pos {
	if exit.Pos != nil {
		return exit.Pos
	}
	return exit.Args[0].Pos
}
