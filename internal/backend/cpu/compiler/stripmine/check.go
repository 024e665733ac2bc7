package stripmine

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// firstIteration emits the check before a strip. It computes the values that
// the loop's affine instructions have in the strip's first iteration.
type firstIteration struct {
	*loop
	ir.Builder
	values map[*ir.Value]*ir.Value
}

// of returns v in the first iteration.
func (t *firstIteration) of(v *ir.Value) *ir.Value {
	if !t.Defines(v) {
		return v
	}
	if t.values[v] == nil {
		clone := *v
		clone.Args = make([]*ir.Value, len(v.Args))
		for i, arg := range v.Args {
			clone.Args[i] = t.of(arg)
		}
		if v.Op.IsDivision() { // its iteration may never come, so it must not fail here
			clone.Args[1], _ = t.SafeDivisor(clone.Args[1])
		}
		t.values[v] = t.Append(&clone)
	}
	return t.values[v]
}

// integer is of, with a pointer as its address.
func (t *firstIteration) integer(v *ir.Value) *ir.Value {
	return t.Emit(ir.Bitcast, ir.Int(v.Type.Size()), t.of(v))
}

// span is how far a value moves from the first iteration to the last.
func (t *firstIteration) span(v *ir.Value) int64 {
	stride, _ := t.Stride(v)
	return stride * (iterations - 1)
}

// wholeStrip emits the test that the loop has a whole strip left, in which all its strides hold.
func (t *firstIteration) wholeStrip() *ir.Value {
	ok := t.staysIn()
	for v := range t.Values {
		switch rule, isAffine := t.Rule(v); {
		case isAffine && rule.Condition != affine.Always:
			operands := make([]*ir.Value, len(v.Args))
			for i, arg := range v.Args {
				operands[i] = t.of(arg)
			}
			ok = t.Do(ir.And, ok, rule.Check(&t.Builder, operands, t.of(v)))
		case isAffine && v.Op.IsDivision(): // an invariant one, which the copy doesn't repeat
			ok = t.Do(ir.And, ok, t.DoImm(ir.Ne, t.of(v.Args[1]), 0))
		case t.checksAhead(v):
			ok = t.Do(ir.And, ok, v.Args[0])
		}
	}
	return ok
}

// checksAhead reports whether v is a test of an invariant divisor, which is made once for a strip.
func (l *loop) checksAhead(v *ir.Value) bool { return v.Op == ir.Divisible && !l.Defines(v.Args[0]) }

// staysIn emits the test that no iteration of the strip takes the loop's exit.
func (t *firstIteration) staysIn() *ir.Value {
	test := t.Exiting.Exit.Args[0]
	counter, bound := t.Counter()
	from := t.integer(counter)
	limit := t.integer(bound)
	span := t.span(counter)
	if test.Op == ir.Eq || test.Op == ir.Ne {
		if span < 0 {
			from, limit = limit, from
			span = -span
		}
		return t.Do(ir.ULt, ir.Signed(from.Type, span), t.Do(ir.Sub, limit, from))
	}
	// If the counter doesn't wrap, an ordering that holds at both ends holds between them.
	ok := t.NoWrap(from, span, test.Op.IsSigned())
	for _, end := range []*ir.Value{from, t.DoImm(ir.Add, from, uint64(span))} {
		operands := []*ir.Value{end, limit}
		if counter != test.Args[0] {
			slices.Reverse(operands)
		}
		ok = t.Do(ir.And, ok, t.DoImm(ir.Xor, t.Do(test.Op, operands...), uint64(t.Stay)))
	}
	return ok
}

// prefetch asks for the memory that a later strip will want. The processor's
// own prefetcher stops at each page.
func (t *firstIteration) prefetch() {
	const distance, maxStreams, maxLines = 2048, 4, 8
	var roots []*ir.Value
	for _, v := range t.streams {
		p := v.Args[0]
		stride, _ := t.Stride(p)
		step := int64(cacheLine)
		if stride < 0 {
			step = -cacheLine
		}
		lines := (stride*iterations + step/2) / step
		root := p.Root()
		isCached := root.Op == ir.SlotAddr || root.Op == ir.LocalAddr
		if isCached || lines > maxLines || len(roots) == maxStreams || slices.Contains(roots, root) {
			continue
		}
		roots = append(roots, root)
		for i := range lines {
			t.Emit(ir.Prefetch, ir.Void, t.Offset(t.of(p), uint64(step*(distance/cacheLine+i))))
		}
	}
}
