package pass

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// expandOnIntegers expands the integer operations that have no single SPIR-V instruction for a marker to stand
// for.
func (u *unit) expandOnIntegers() {
	for _, in := range u.Instructions() {
		name, _, _ := strings.Cut(overloadedName(in), ".")
		switch {
		case in.Opcode() == llvm.BitCast && (isMask(in) || isMask(in.Operands()[0])):
			u.Replace(in, func(b llvm.Builder) llvm.Value { return castMask(b, in.Operands()[0], in.Type()) })
		case in.Opcode() == llvm.ShuffleVector && isOdd(in):
			u.Replace(in, func(b llvm.Builder) llvm.Value { return shuffle(b, in) })
		case oddExpansions[name] != nil && involvesOdd(in):
			u.Replace(in, func(b llvm.Builder) llvm.Value { return expandCall(b, in, oddExpansions[name]) })
		}
	}
}

// oddExpansions has the intrinsics that the back end would expand itself, into operations that it gets wrong.
var oddExpansions = map[string]expansion{
	"bswap": swapBytes,
	"scmp":  threeWayCompare(llvm.SLess),
	"ucmp":  threeWayCompare(llvm.ULess),
}

func swapBytes(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
	swapped := t.Const(0)
	for from := 0; from < t.Bits(); from += 8 {
		octet := b.Binary(llvm.And, b.Binary(llvm.LShr, x[0], t.Const(uint64(from))), t.Const(0xff))
		swapped = b.Binary(llvm.Or, swapped, b.Binary(llvm.Shl, octet, t.Const(uint64(t.Bits()-8-from))))
	}
	return one(swapped)
}

// funnelShift expands fshl or fshr, which shift one operand and fill the vacated bits from the other. For a
// count of zero, the back end would shift the other operand by its full width, which is undefined. This
// expansion shifts it in two steps instead.
func funnelShift(forth llvm.Opcode) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		kept, fill, back := x[0], x[1], llvm.LShr
		if forth == llvm.LShr {
			kept, fill, back = x[1], x[0], llvm.Shl
		}
		count := b.Binary(llvm.URem, x[2], t.Const(uint64(t.Bits())))
		if kept == fill && t.Bits()&(t.Bits()-1) == 0 { // the form in which compilers recognise a rotation
			rest := b.Binary(llvm.And, b.Binary(llvm.Sub, t.Const(0), count), t.Const(uint64(t.Bits()-1)))
			return one(b.Binary(llvm.Or, b.Binary(forth, kept, count), b.Binary(back, fill, rest)))
		}
		rest := b.Binary(llvm.Sub, t.Const(uint64(t.Bits()-1)), count)
		return one(b.Binary(llvm.Or, b.Binary(forth, kept, count), b.Binary(back, b.Binary(back, fill, t.Const(1)), rest)))
	}
}

func threeWayCompare(less llvm.Predicate) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		above, below := b.Compare(less, x[1], x[0]), b.Compare(less, x[0], x[1])
		return one(b.Binary(llvm.Sub, b.Cast(llvm.ZExt, above, t), b.Cast(llvm.ZExt, below, t)))
	}
}

// isMask reports whether a value is a vector of Booleans.
func isMask(v llvm.Value) bool {
	t := v.Type()
	return t.Kind() == llvm.VectorKind && t.Element().Kind() == llvm.IntKind && t.Element().Bits() == 1
}

// castMask expands a bitcast to or from a vector of Booleans, on which LLVM 22 fails.
func castMask(b llvm.Builder, v llvm.Value, to llvm.Type) llvm.Value {
	if isMask(v) {
		t := b.Int(v.Type().Lanes())
		bits := t.Const(0)
		for i := range t.Bits() {
			bit := b.Binary(llvm.Shl, t.Const(1), t.Const(uint64(i)))
			bits = b.Binary(llvm.Or, bits, b.Select(b.Lane(v, i), bit, t.Const(0)))
		}
		return b.Cast(llvm.BitCast, bits, to)
	}
	t := b.Int(to.Lanes())
	bits := b.Cast(llvm.BitCast, v, t)
	mask := to.Undef()
	for i := range t.Bits() {
		bit := b.Binary(llvm.Shl, t.Const(1), t.Const(uint64(i)))
		mask = b.WithLane(mask, i, b.Compare(llvm.NotEqual, b.Binary(llvm.And, bits, bit), t.Const(0)))
	}
	return mask
}

// shuffle expands a shufflevector into extracts and inserts.
func shuffle(b llvm.Builder, in llvm.Value) llvm.Value {
	operands := in.Operands()
	result := in.Type().Null()
	lanes := operands[0].Type().Lanes()
	for i, from := range in.Mask() {
		if from >= 0 {
			result = b.WithLane(result, i, b.Lane(operands[from/lanes], from%lanes))
		}
	}
	return result
}
