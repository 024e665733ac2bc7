package parallel

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file finds how often a loop runs. OpenMP requires that to be known on entry, so the counter never wraps.

func (l *Loop) findCounters() {
	l.counters = map[*ir.Value]*ir.Value{}
	for i, p := range l.Header().Params {
		next := l.back.Args[i]
		if next.Op != ir.Add && next.Op != ir.PtrAdd {
			continue
		}
		for n, step := range next.Args {
			if next.Args[1-n] == p && !l.defines[step] {
				l.counters[p] = step
			}
		}
	}
}

// counterAfter returns the value of a counter after so many iterations, given its start and its step.
func counterAfter(b *ir.Builder, start, step, iterations *ir.Value) *ir.Value {
	distance := b.Do(ir.Mul, b.Emit(ir.UConvert, step.Type, iterations), step)
	if start.Type == ir.Ptr {
		return b.Do(ir.PtrAdd, start, distance)
	}
	return b.Do(ir.Add, start, distance)
}

// exitTest is the condition on which a loop goes on: that what rises is below the bound, or not above it, or unequal.
type exitTest struct {
	rising, bound *ir.Value
	op            ir.Op // ULt, ULe, SLt, SLe or Ne
}

func (l *Loop) findTest() error {
	opposites := map[ir.Op]ir.Op{ir.ULt: ir.ULe, ir.ULe: ir.ULt, ir.SLt: ir.SLe, ir.SLe: ir.SLt, ir.Eq: ir.Ne, ir.Ne: ir.Eq}
	unknown := errors.New("its number of iterations is not known on entry")
	test := l.exiting.Exit.Args[0]
	if !test.Op.IsIntComparison() || !test.Args[0].Type.IsInt() {
		return unknown
	}
	t := exitTest{test.Args[0], test.Args[1], test.Op}
	if l.stay == 1 {
		t = exitTest{t.bound, t.rising, opposites[t.op]}
	}
	if t.op == ir.Ne && l.isInvariant(t.rising) {
		t.rising, t.bound = t.bound, t.rising
	}
	if t.op == ir.Eq || !l.risesByOne(t.rising) || !l.isInvariant(t.bound) {
		return unknown
	}
	l.test = t
	return nil
}

func (l *Loop) risesByOne(v *ir.Value) bool {
	v = unconverted(v)
	if v.Op == ir.Add && v.Args[1].Op == ir.Const {
		return l.risesByOne(v.Args[0])
	}
	return l.counters[v] != nil && l.counters[v].Is(1)
}

// isInvariant reports whether v is the same in every iteration, by a short formula that is safe to compute early.
func (l *Loop) isInvariant(v *ir.Value) bool {
	budget := 64
	var check func(*ir.Value) bool
	check = func(v *ir.Value) bool {
		if !l.defines[v] {
			return true
		}
		budget--
		if budget < 0 || v.Op == ir.Param || !v.Op.IsCheap() {
			return false
		}
		for _, arg := range v.Args {
			if !check(arg) {
				return false
			}
		}
		return true
	}
	return check(v)
}

// firstIteration computes values of a loop ahead of it, as they will be in its first iteration.
type firstIteration struct {
	*Loop
	*ir.Builder
	known map[*ir.Value]*ir.Value
}

func (t *firstIteration) of(v *ir.Value) *ir.Value {
	switch {
	case !t.defines[v]:
		return v
	case v.Op == ir.Param:
		return t.start(v)
	case t.known[v] == nil:
		t.known[v] = computeEarly(t.Builder, v, t.of)
	}
	return t.known[v]
}

// computeEarly emits a copy of a pure instruction, with other operands. Its place may never be reached, so the copy can't fail.
func computeEarly(b *ir.Builder, v *ir.Value, operand func(*ir.Value) *ir.Value) *ir.Value {
	clone := *v
	clone.Args = make([]*ir.Value, len(v.Args))
	for i, arg := range v.Args {
		clone.Args[i] = operand(arg)
	}
	if v.Op.IsDivision() {
		clone.Args[1], _ = b.SafeDivisor(clone.Args[1])
	}
	return b.Append(&clone)
}

// repeats emits how often the loop's test says to go on, as an I64.
func (t *firstIteration) repeats() *ir.Value {
	first, bound := t.of(t.test.rising), t.of(t.test.bound)
	n := t.Emit(ir.UConvert, ir.I64, t.Do(ir.Sub, bound, first))
	if t.test.op == ir.ULe || t.test.op == ir.SLe {
		n = t.DoImm(ir.Add, n, 1)
	}
	return t.Do(ir.Select, t.Do(t.test.op, first, bound), n, ir.Bits(ir.I64, 0))
}
