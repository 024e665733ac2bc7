package parallel

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A collapsed loop divides its counter to get its indexes, and so do many that are written by hand. Such values
// are linear only piecewise. So the iterations are cut into runs, each of which lies within one piece:
//
//	for (i = 0; i < n; i++)               for (i = 0; i < n; i += length) {
//	  a[i / w][i % w] = 0;                  y = i / w, x = i % w, length = min(n - i, w - x);
//	                                        for (k = 0; k < length; k++) a[y][x + k] = 0;
//	                                      }
//
// An extension to 64 bits ends a run too, where its operand would wrap. A batch then has nothing left to check.
// A run has at least one iteration, whatever the values are, so this is always right. It is slow if rows are short.

// shortestRow is the least constant divisor that is worth cutting runs for.
const shortestRow = 8

// trend is how a value changes within a run.
type trend uint8

const (
	unknown   trend = iota
	invariant       // it is the same in the whole loop
	steady          // it is the same in the whole run
	rising          // by one in each iteration
)

func (t trend) isFlat() bool { return t == invariant || t == steady }

// trends has the trend of each of a loop's values.
type trends struct {
	*Loop
	isOwn func(*ir.Value) bool
	found map[*ir.Value]trend
	cuts  []*ir.Value // the instructions that are linear only piecewise
}

// findTrends cuts runs at the ends of rows only if byRows is set.
func (l *Loop) findTrends(byRows bool) *trends {
	t := &trends{Loop: l, isOwn: l.ownAddresses(), found: map[*ir.Value]trend{}}
	for p, step := range l.counters {
		if step.Is(1) && p.Type.IsInt() {
			t.found[p] = rising
		}
	}
	for v := range l.values {
		t.found[v] = t.derive(v, byRows)
	}
	return t
}

func (t *trends) of(v *ir.Value) trend {
	switch {
	case t.isOwn(v): // it differs from lane to lane
		return unknown
	case !t.defines[v]:
		return invariant
	}
	return t.found[v]
}

func (t *trends) derive(v *ir.Value, byRows bool) trend {
	if !v.Op.IsPure() || v.Op == ir.Math {
		return unknown
	}
	most := invariant
	for _, arg := range v.Args {
		if t.of(arg) == unknown {
			return unknown
		}
		most = max(most, t.of(arg))
	}
	if most != rising {
		return most
	}
	if v.Type != ir.I32 && v.Type != ir.I64 {
		return unknown
	}
	x, y := t.of(v.Args[0]), t.of(v.Args[len(v.Args)-1])
	switch row := rowLength(v); {
	case v.Op == ir.Add && x != y, v.Op == ir.Sub && y.isFlat(), (v.Op == ir.UConvert || v.Op == ir.SConvert) && !v.Extends():
		return rising
	case x != rising:
	case v.Extends(), row != nil && y == invariant && (isVast(row) || byRows && (row.Op != ir.Const || row.Imm >= shortestRow)):
		t.cuts = append(t.cuts, v)
		if v.Op == ir.UDiv || v.Op == ir.SDiv || v.Op.IsShift() {
			return steady
		}
		return rising
	}
	return unknown
}

// rowLength returns what an instruction divides by, if it gives a quotient or a remainder.
func rowLength(v *ir.Value) *ir.Value {
	if v.Op.IsDivision() {
		return v.Args[1]
	}
	if len(v.Args) != 2 || v.Args[1].Op != ir.Const {
		return nil
	}
	switch n := v.Args[1].Imm; {
	case v.Op == ir.And && bits.OnesCount64(n+1) == 1 && n < v.Type.Mask():
		return ir.Bits(v.Type, n+1)
	case v.Op == ir.LShr || v.Op == ir.AShr:
		return ir.Bits(v.Type, 1<<(n%v.Type.Bits()))
	}
	return nil
}

// isVast reports whether a row is so long that it seldom ends, as for a mask that stands for an extension.
func isVast(row *ir.Value) bool { return row.Op == ir.Const && row.Imm >= 1<<16 }

// rows returns the lengths of the rows at whose ends the runs are cut.
func (t *trends) rows() (lengths []*ir.Value) {
	for _, v := range t.cuts {
		if row := rowLength(v); row != nil && !isVast(row) {
			lengths = append(lengths, row)
		}
	}
	return lengths
}

// HasRows reports whether the loop divides its counter, so that there is a choice of Form.ByRows.
func (l *Loop) HasRows() bool { return len(l.findTrends(true).rows()) > 0 }

// further emits how many more iterations stay in the piece of a cut, as an I64. first gives the values at the run's start.
func further(b *ir.Builder, cut *ir.Value, first func(*ir.Value) *ir.Value) *ir.Value {
	x := first(cut.Args[0])
	greatest := ir.Bits(x.Type, x.Type.Mask())
	if cut.Op.IsSigned() {
		greatest.Imm >>= 1
	}
	n := b.Do(ir.Sub, greatest, x)
	if cut.Extends() {
		return b.Emit(ir.UConvert, ir.I64, n)
	}
	row := first(rowLength(cut))
	var column *ir.Value
	switch cut.Op {
	case ir.UDiv, ir.SDiv:
		column = b.Do(ir.Sub, x, b.Do(ir.Mul, first(cut), row))
	case ir.LShr, ir.AShr:
		column = b.DoImm(ir.And, x, row.Imm-1)
	default:
		column = first(cut)
	}
	n = least(b, n, b.DoImm(ir.Add, b.Do(ir.Sub, row, column), x.Type.Mask()))
	if zero := ir.Bits(x.Type, 0); cut.Op == ir.SDiv || cut.Op == ir.SRem { // which round towards zero
		n = b.Do(ir.Select, b.Do(ir.SLt, b.Do(ir.Or, x, row), zero), zero, n)
	}
	return b.Emit(ir.UConvert, ir.I64, n)
}

func least(b *ir.Builder, x, y *ir.Value) *ir.Value { return b.Do(ir.Select, b.Do(ir.ULt, x, y), x, y) }
