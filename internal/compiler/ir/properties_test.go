package ir

import (
	"strings"
	"testing"
)

func TestEveryOperationHasItsOwnRow(t *testing.T) {
	named := map[string]bool{"": true}
	for op := range OpCount {
		row := properties[op]
		if named[row.name] || row.types == nil || row.least > row.most {
			t.Errorf("the row of operation %d, %q, is missing, repeated or incomplete", op, row.name)
		}
		named[row.name] = true
		if op.IsPure() && (op.ReadsMemory() || op.WritesMemory() || op.IsCall()) {
			t.Errorf("%v is pure, and has an effect", op)
		}
		if op.IsCheap() && op.MayFault() {
			t.Errorf("%v may be computed speculatively, and may fault", op)
		}
		if op.IsPure() && row.most > 3 {
			t.Errorf("%v has more operands than value numbering compares", op)
		}
	}
}

// Passes move, merge and delete instructions on the strength of these.
func TestWhichOperationsHaveEachProperty(t *testing.T) {
	const callNames = " call call_indirect host check"
	for want, has := range map[string]func(Op) bool{
		"add mul and or xor eq ne":                         Op.IsCommutative,
		"udiv sdiv urem srem":                              Op.IsDivision,
		"shl lshr ashr":                                    Op.IsShift,
		"eq ne ult ule slt sle":                            Op.IsIntComparison,
		"fadd fsub fmul fdiv fneg math":                    Op.IsFloatArithmetic,
		"uconvert sconvert fconvert utof stof ftou ftos":   Op.IsConversion,
		"sdiv srem ashr smulhi slt sle sconvert stof ftos": Op.IsSigned,
		"atomic_load atomic_rmw atomic_cas":                Op.IsAtomic,

		"store scatter scatter_records memcopy memset atomic_rmw atomic_cas fence barrier each" + callNames:   Op.WritesMemory,
		"load gather gather_records memcopy atomic_load atomic_rmw atomic_cas fence barrier each" + callNames: Op.ReadsMemory,
	} {
		var got []string
		for op := range OpCount {
			if has(op) {
				got = append(got, op.String())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}
