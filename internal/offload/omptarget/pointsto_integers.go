package omptarget

import (
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A pointer may be followed after integer arithmetic on it, such as (uintptr_t)p + 63 & ~63.
// Arithmetic doesn't join classes, since a length that is added to two pointers must not tie
// them together. Instead, what is used as an address is traced back to the one address that it
// was computed from. Where there are two, as in base + (p - q), none is blamed: a right
// program may need their values.

// step is an arithmetic instruction.
type step struct {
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

func (f *flow) noteArithmetic(in *spirv.Inst) {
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
	f.steps = append(f.steps, step{f.of(in.Result), f.of(in.ID(0)), f.of(in.ID(1)), in.Op == spirv.OpISub})
}

// isLowMask reports whether a value is a constant that leaves too few bits for an address.
func (f *flow) isLowMask(id spirv.ID) bool {
	def := f.module.Def(id)
	return def != nil && def.Op == spirv.OpConstant && def.Literal(0) <= math.MaxUint32
}

// provenances has an entry for the root of each class that is computed from an address.
func (f *flow) provenances() map[*class]provenance {
	provenances := map[*class]provenance{}
	for id, c := range f.values {
		if f.isPointer(id) {
			provenances[c.root()] = oneAddress
		}
	}
	for changed := true; changed; {
		changed = false
		for _, s := range f.steps {
			if sum := s.provenance(provenances); sum > provenances[s.result.root()] {
				provenances[s.result.root()] = sum
				changed = true
			}
		}
	}
	return provenances
}

func (s step) provenance(provenances map[*class]provenance) provenance {
	left, right := provenances[s.left.root()], provenances[s.right.root()]
	if s.subtracts && right != noAddress {
		return severalAddresses
	}
	return min(left+right, severalAddresses)
}

// followArithmetic gives contents to each address from which a followed one is computed.
func (f *flow) followArithmetic() {
	provenances := f.provenances()
	pending := slices.DeleteFunc(f.steps, func(s step) bool { return s.provenance(provenances) != oneAddress })
	for i, s := range pending {
		if provenances[s.right.root()] == oneAddress {
			pending[i].left = s.right // the address
		}
	}
	slices.Reverse(pending) // uses come after definitions, so few rounds are needed
	for before := -1; before != len(pending); {
		before = len(pending)
		pending = slices.DeleteFunc(pending, func(s step) bool {
			contents := s.result.root().contents
			if contents != nil {
				s.left.pointee().join(contents)
			}
			return contents != nil
		})
	}
}
