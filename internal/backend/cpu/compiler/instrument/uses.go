package instrument

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// An undefined value is used when it decides a branch, an address or an atomic's arithmetic, when it is
// passed to the driver, and when it is stored in a buffer as a result.
//
// That last use has to be told from a copy, and after optimisation the copy of a structure
// is just stores, one of which may be all padding. So a store counts only if no bit of it is
// defined, and if either its value was computed with, or it is not one of several to the same structure.

// undefinedIf tells the driver of an event, if the condition holds.
func (c *function) undefinedIf(b *ir.Builder, site, condition *ir.Value, event abi.Undefined, p, size *ir.Value) {
	if !condition.Is(0) && !c.callsHost {
		check(b, "undefined", site, condition, small(event), p, size)
	}
}

// use reports a use of x if any of its bits is undefined.
func (c *function) use(b *ir.Builder, use abi.Undefined, x *ir.Value) {
	if !c.shadow(x).Is(0) {
		c.undefinedIf(b, c.site(b, false), c.anyUndefined(b, x), use, null(), number(0))
	}
}

// useInPrintf checks the values in printf's array of zecpu_printf_arg.
func (c *function) useInPrintf(b *ir.Builder, call *ir.Value) {
	const recordSize = 16
	records, count := call.Args[1], call.Args[2].Imm
	undefined := ir.Bits(ir.Bool, 0)
	for i := range count {
		shadow := loadShadow(b, ir.I64, slotBits(b, b.Offset(records, i*recordSize)))
		undefined = b.Do(ir.Or, undefined, isNonzero(b, shadow))
	}
	c.undefinedIf(b, c.site(b, false), undefined, abi.UseInCall, null(), number(0))
}

// findResults returns the stores that count as a use, if they turn out to be to a buffer.
func findResults(f *ir.Func) map[*ir.Value]abi.Undefined {
	computed := findComputed(f)
	structures := findStructures(f)
	results := map[*ir.Value]abi.Undefined{}
	for v := range f.Values {
		if v.Op != ir.Store || v.Args[0].Root().Op.IsConstant() {
			continue
		}
		base, _ := v.Address()
		switch x := v.Args[1]; {
		case computed[x]:
			results[v] = abi.UseAsResult
		case !structures[base] && x.Type.Size() > 1: // a loop over bytes may be copying anything
			results[v] = abi.UseAsCopiedResult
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

// findComputed returns the values that come from arithmetic, on some path.
func findComputed(f *ir.Func) map[*ir.Value]bool {
	return flowsFrom(f, func(v *ir.Value, computed map[*ir.Value]bool) bool {
		switch v.Op {
		case ir.Bitcast:
			return computed[v.Args[0]]
		case ir.Select:
			return computed[v.Args[1]] || computed[v.Args[2]]
		}
		return isArithmetic(v)
	})
}

// isArithmetic leaves out the operations with which compilers take structures apart and put them together.
func isArithmetic(v *ir.Value) bool {
	switch v.Op {
	case ir.Add, ir.Sub, ir.Xor, ir.FConvert, ir.UToF, ir.SToF, ir.FToU, ir.FToS:
		return true
	case ir.Mul: // a shift by a constant has become one of these
		return v.Args[1].Op != ir.Const || v.Args[0].Op != ir.UConvert
	}
	return v.Op.IsFloatArithmetic() || v.Op.IsDivision()
}

// wholeOperand returns the value that x is a scaled or a widened form of. The result
// of such an operation has some defined bits, even if its operand has none.
func wholeOperand(x *ir.Value) *ir.Value {
	for x.Op == ir.Bitcast && x.Type != x.Args[0].Type || (x.Op == ir.Add || x.Op == ir.Mul) && x.Args[1].Op == ir.Const {
		x = x.Args[0]
	}
	if x.Extends() {
		return x.Args[0]
	}
	return x
}

// useAsResult checks a store that may be to a buffer.
func (c *function) useAsResult(b *ir.Builder, site, store *ir.Value) {
	p, x := store.Args[0], store.Args[1]
	use, isResult := c.results[store]
	if !isResult {
		return
	}
	whole := wholeOperand(x)
	c.undefinedIf(b, site, b.Do(ir.Eq, c.shadow(whole), allBits(whole.Type)), use, p, number(x.Type.Size()))
}
