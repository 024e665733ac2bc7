package omptarget

import (
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file extends the points-to analysis to integer arithmetic, because a kernel may
// dereference a pointer after arithmetic such as ((uintptr_t)p + 63) & ~63.
//
// Arithmetic doesn't merge classes: a length that is added to two pointers must not tie them
// together. Instead, a value that is used as an address is traced back to the one address that it
// was computed from. If it comes from several, as base + (p - q) does, none of them counts as
// dereferenced, because a correct program may need their values.

// arithmeticOp is an integer instruction with two operands.
type arithmeticOp struct {
	result      *class
	left, right *class
	subtracts   bool
}

// provenance says how many addresses a class's values are computed from.
type provenance int

const (
	noAddress provenance = iota
	oneAddress
	severalAddresses
)

func (f *pointsTo) noteArithmetic(in *spirv.Inst) {
	switch in.Op {
	case spirv.OpBitwiseAnd:
		if f.isLowMask(in.ID(0)) || f.isLowMask(in.ID(1)) {
			return
		}
	case spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpUDiv, spirv.OpSDiv, spirv.OpBitwiseOr, spirv.OpBitwiseXor,
		spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
	default:
		return
	}
	f.arithmetic = append(f.arithmetic, arithmeticOp{f.of(in.Result), f.of(in.ID(0)), f.of(in.ID(1)), in.Op == spirv.OpISub})
}

// isLowMask reports whether a value is a constant mask that keeps too few bits for the result to be an address.
func (f *pointsTo) isLowMask(id spirv.ID) bool {
	def := f.module.Def(id)
	return def != nil && def.Op == spirv.OpConstant && def.Literal(0) <= math.MaxUint32
}

// provenances computes the provenance of each class, by its root, iterating to a fixed point.
func (f *pointsTo) provenances() map[*class]provenance {
	provenances := map[*class]provenance{}
	for id, c := range f.values {
		if f.isPointer(id) {
			provenances[c.root()] = oneAddress
		}
	}
	for changed := true; changed; {
		changed = false
		for _, s := range f.arithmetic {
			if sum := s.provenance(provenances); sum > provenances[s.result.root()] {
				provenances[s.result.root()] = sum
				changed = true
			}
		}
	}
	return provenances
}

func (s arithmeticOp) provenance(provenances map[*class]provenance) provenance {
	left, right := provenances[s.left.root()], provenances[s.right.root()]
	if s.subtracts && right != noAddress {
		return severalAddresses
	}
	return min(left+right, severalAddresses)
}

// propagateThroughArithmetic marks an address as dereferenced if a dereferenced value is computed from it alone.
func (f *pointsTo) propagateThroughArithmetic() {
	provenances := f.provenances()
	pending := slices.DeleteFunc(f.arithmetic, func(s arithmeticOp) bool { return s.provenance(provenances) != oneAddress })
	for i, s := range pending {
		if provenances[s.right.root()] == oneAddress {
			pending[i].left = s.right // from here on, left is the operand that holds the address
		}
	}
	slices.Reverse(pending) // uses come after definitions, so few rounds are needed
	for before := -1; before != len(pending); {
		before = len(pending)
		pending = slices.DeleteFunc(pending, func(s arithmeticOp) bool {
			contents := s.result.root().contents
			if contents != nil {
				s.left.pointee().join(contents)
			}
			return contents != nil
		})
	}
}
