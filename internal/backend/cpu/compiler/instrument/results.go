package instrument

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Storing an undefined value in a buffer is a use, unless the store is part of a copy. After optimisation
// the copy of a structure is just stores, one of which may be all padding, and setting a bit-field is
// arithmetic on a word whose other bits may be undefined. So the rule depends on where the value comes from:
//
//	the value is                          for example       it is a use if
//	arithmetic, on every path             min(x, y)         any bit of it is undefined
//	arithmetic that may set a bit-field   x + 8             all of x is undefined
//	a part of another value               x >> 2            all of x is undefined, and the store is not to a structure
//	anything else                         x                 the same, and x may not have come from a buffer
//	a member of a structure               s.x               it was computed in work-group memory, from undefined bits

// result is a store that counts as a use, if it turns out to be to a buffer.
type result struct {
	use    abi.Undefined
	anyBit bool // one undefined bit is enough
}

func findResults(f *ir.Func) map[*ir.Value]result {
	computed := findComputed(f, choices)
	partOfComputed := findComputed(f, movedOperands)
	mayBeCopy := findPossibleCopies(f)
	structures := findStructures(f)
	results := map[*ir.Value]result{}
	for v := range f.Values {
		if v.Op != ir.Store {
			continue
		}
		if root := v.Args[0].Root().Op; root.IsConstant() && root != ir.LocalAddr {
			continue
		}
		base, _ := v.Address()
		switch x := v.Args[1]; {
		case partOfComputed[x] && !mayBeCopy[x]:
			results[v] = result{use: abi.UseAsResult, anyBit: true}
		case computed[x]:
			results[v] = result{use: abi.UseAsResult}
		case structures[base] && x.Op == ir.Load && !inSlot(x.Args[0]):
			results[v] = result{use: abi.UseAsMember, anyBit: true}
		case structures[base]:
		case partOfComputed[x] || storesPartOfAnother(v):
			results[v] = result{use: abi.UseAsResult}
		case x.Type.Size() > 1 && x.Op != ir.And: // a loop over bytes may be copying anything, and a mask may clear a bit-field
			results[v] = result{use: abi.UseAsCopiedResult}
		}
	}
	return results
}

// findStructures returns the addresses that are written at several offsets.
func findStructures(f *ir.Func) map[*ir.Value]bool {
	structures := map[*ir.Value]bool{}
	offsets := map[*ir.Value]int64{}
	for v := range f.Values {
		if v.Op != ir.Store && v.Op != ir.MemCopy && v.Op != ir.MemSet {
			continue
		}
		base, offset := v.Address()
		if other, seen := offsets[base]; seen && other != offset {
			structures[base] = true
		}
		offsets[base] = offset
	}
	return structures
}

// takesPart reports whether v is some of the bits of its first operand.
func takesPart(v *ir.Value) bool {
	return (v.Op == ir.And || v.Op == ir.LShr || v.Op == ir.AShr) && v.Args[1].Op == ir.Const
}

// choices returns the operands of which v is one, or nil.
func choices(v *ir.Value) []*ir.Value {
	switch {
	case v.Op == ir.Bitcast:
		return v.Args[:1]
	case v.Op == ir.Select && !isArithmetic(v):
		return v.Args[1:]
	}
	return nil
}

// movedOperands returns the operands whose bits v only passes on, or nil if it does more.
func movedOperands(v *ir.Value) []*ir.Value {
	if v.Op == ir.UConvert || v.Op == ir.SConvert || takesPart(v) {
		return v.Args[:1]
	}
	return choices(v)
}

func anyIn(set map[*ir.Value]bool, values []*ir.Value) bool {
	return slices.ContainsFunc(values, func(x *ir.Value) bool { return set[x] })
}

// findComputed returns the values that come from arithmetic, on some path. It follows the operands that through gives.
func findComputed(f *ir.Func, through func(*ir.Value) []*ir.Value) map[*ir.Value]bool {
	return flowsFrom(f, func(v *ir.Value, computed map[*ir.Value]bool) bool {
		return isArithmetic(v) || anyIn(computed, through(v))
	})
}

// findPossibleCopies returns the values that may hold a structure's bits, on some path.
func findPossibleCopies(f *ir.Func) map[*ir.Value]bool {
	return flowsFrom(f, func(v *ir.Value, copies map[*ir.Value]bool) bool {
		switch {
		case v.Op.IsConstant():
			return false
		case v.Op == ir.Param: // those of other blocks get what their edges pass
			return slices.Contains(f.Params(), v)
		case maySetBitField(v):
			return anyIn(copies, v.Args)
		case movedOperands(v) != nil:
			return anyIn(copies, movedOperands(v))
		}
		return !isArithmetic(v)
	})
}

// isShift reports whether v shifts left, or repeats a byte. Either has become a product by a constant.
func isShift(v *ir.Value) bool {
	return v.Op == ir.Mul && v.Args[1].Op == ir.Const && (bits.OnesCount64(v.Args[1].Imm) == 1 || v.Args[1].Is(everyByte))
}

// maySetBitField reports whether v is arithmetic that can leave the low bits of a word, or any others, as they are.
func maySetBitField(v *ir.Value) bool {
	isInPlace := func(x *ir.Value) bool { return x.Op == ir.Const || isShift(x) }
	return v.Op == ir.Xor || isShift(v) || (v.Op == ir.Add || v.Op == ir.Sub) && slices.ContainsFunc(v.Args, isInPlace)
}

// isArithmetic leaves out the operations with which compilers take structures apart and put them together.
func isArithmetic(v *ir.Value) bool {
	switch v.Op {
	case ir.Add, ir.Sub, ir.Xor, ir.UMulHi, ir.SMulHi, ir.Clz, ir.Ctz, ir.Popcount, ir.FConvert, ir.UToF, ir.SToF, ir.FToU, ir.FToS:
		return true
	case ir.Mul:
		return !isShift(v) || v.Args[0].Op != ir.UConvert
	case ir.Select: // a minimum, a maximum or an absolute value
		test := v.Args[0]
		return test.Op.IsComparison() && (slices.Contains(test.Args, v.Args[1]) || slices.Contains(test.Args, v.Args[2]))
	}
	return v.Op.IsFloatArithmetic() || v.Op.IsDivision() || v.Op.IsComparison()
}

// storesPartOfAnother reports whether a store is of some bits of a value that was loaded from another address.
func storesPartOfAnother(store *ir.Value) bool {
	x := store.Args[1]
	for x.Op == ir.UConvert || x.Op == ir.SConvert {
		x = x.Args[0]
	}
	whole := wholeOperand(x)
	return takesPart(x) && whole.Op == ir.Load && !inSlot(whole.Args[0]) && addressOf(whole) != addressOf(store)
}

// wholeOperand returns the value that x is a scaled or a widened form of, or a part of. The result
// of such an operation has some defined bits, even if its operand has none.
func wholeOperand(x *ir.Value) *ir.Value {
	for takesPart(x) || x.Op == ir.Bitcast && x.Type != x.Args[0].Type || (x.Op == ir.Add || x.Op == ir.Mul) && x.Args[1].Op == ir.Const {
		x = x.Args[0]
	}
	if x.Extends() {
		return wholeOperand(x.Args[0])
	}
	return x
}

// useAsResult checks a store that may be to a buffer.
func (c *function) useAsResult(b *ir.Builder, site, store *ir.Value) {
	p, x := store.Args[0], store.Args[1]
	size := number(x.Type.Size())
	if x.Op == ir.Select && !p.Root().Op.IsConstant() { // it stands for a branch
		c.undefinedIf(b, site, c.shadow(x.Args[0]), abi.UseAsResult, p, size)
	}
	r, isResult := c.results[store]
	if !isResult {
		return
	}
	isUndefined := c.anyUndefined(b, x)
	if whole := wholeOperand(x); !r.anyBit && whole.Type != ir.Bool {
		isUndefined = b.Do(ir.And, isUndefined, b.Do(ir.Eq, c.shadow(whole), allBits(whole.Type)))
	}
	if r.use == abi.UseAsMember {
		c.undefinedIf(b, site, isUndefined, abi.FromMemory, x.Args[0], size)
	}
	c.undefinedIf(b, site, isUndefined, r.use, p, size)
}
