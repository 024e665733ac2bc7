package strip

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// firstTurn computes, ahead of a strip, what the values with strides are in its first turn.
type firstTurn struct {
	*loop
	ir.Builder
	values map[*ir.Value]*ir.Value
}

func (t *firstTurn) of(v *ir.Value) *ir.Value {
	if !t.own[v] {
		return v
	}
	if t.values[v] == nil {
		twin := *v
		twin.Args = make([]*ir.Value, len(v.Args))
		for i, arg := range v.Args {
			twin.Args[i] = t.of(arg)
		}
		if v.Op.IsDivision() { // its turn may never come, so it must not fail here
			twin.Args[1], _ = t.SafeDivisor(twin.Args[1])
		}
		t.values[v] = t.Append(&twin)
	}
	return t.values[v]
}

// integer is of, with a pointer as its address.
func (t *firstTurn) integer(v *ir.Value) *ir.Value {
	return t.Emit(ir.Bitcast, ir.Int(v.Type.Size()), t.of(v))
}

// span is how far a value moves from the first turn to the last.
func (t *firstTurn) span(v *ir.Value) uint64 { return uint64(t.strides[v] * (turns - 1)) }

// wholeStrip tells whether the loop has a strip of turns left, with all its strides holding.
func (t *firstTurn) wholeStrip() *ir.Value {
	ok := t.staysIn()
	for v := range t.loop.values {
		switch stride, has := t.strides[v]; {
		case has && v.Op.IsDivision():
			ok = t.Do(ir.And, ok, t.oneQuotient(v))
		case t.checksAhead(v):
			ok = t.Do(ir.And, ok, v.Args[0])
		case stride != 0 && v.Extends():
			ok = t.Do(ir.And, ok, t.noWrap(v.Args[0], v.Op == ir.SConvert))
		}
	}
	return ok
}

// checksAhead reports whether v is a check that is made once for a strip.
func (l *loop) checksAhead(v *ir.Value) bool { return v.Op == ir.Divisible && !l.own[v.Args[0]] }

// oneQuotient tells whether a division gives the same in each turn, and doesn't fail.
func (t *firstTurn) oneQuotient(v *ir.Value) *ir.Value {
	x, y, span := t.of(v.Args[0]), t.of(v.Args[1]), t.span(v.Args[0])
	if span == 0 {
		return t.DoImm(ir.Ne, y, 0)
	}
	// Where no operand has its top bit set, signs don't matter.
	natural := t.Do(ir.And, t.DoImm(ir.ULe, x, v.Type.Mask()>>1-span), t.Do(ir.SLt, ir.Bits(v.Type, 0), y))
	remainder := t.of(v)
	if v.Op == ir.UDiv || v.Op == ir.SDiv {
		remainder = t.Do(ir.Sub, x, t.Do(ir.Mul, remainder, y))
	}
	return t.Do(ir.And, natural, t.Do(ir.ULt, t.DoImm(ir.Add, remainder, span), y))
}

// staysIn tells whether the loop's test lets each turn go on.
func (t *firstTurn) staysIn() *ir.Value {
	test := t.test.Exit.Args[0]
	counter, bound := t.counter()
	from, limit, span := t.integer(counter), t.integer(bound), t.span(counter)
	if test.Op == ir.Eq || test.Op == ir.Ne {
		if t.strides[counter] < 0 {
			from, limit, span = limit, from, -span
		}
		return t.Do(ir.ULt, ir.Bits(from.Type, span), t.Do(ir.Sub, limit, from))
	}
	// What holds at both ends holds between them.
	ok := t.noWrap(counter, test.Op >= ir.SLt)
	for _, end := range []*ir.Value{from, t.DoImm(ir.Add, from, span)} {
		operands := []*ir.Value{end, limit}
		if counter != test.Args[0] {
			slices.Reverse(operands)
		}
		ok = t.Do(ir.And, ok, t.DoImm(ir.Xor, t.Do(test.Op, operands...), uint64(t.stay)))
	}
	return ok
}

func (t *firstTurn) noWrap(v *ir.Value, signed bool) *ir.Value {
	return t.NoWrap(t.integer(v), int64(t.span(v)), signed)
}

// readAhead asks for the memory that a later strip will want. The processor's
// own prefetcher stops at each page.
func (t *firstTurn) readAhead() {
	const distance, maxStreams, maxLines = 2048, 4, 8
	var roots []*ir.Value
	for _, v := range t.streams {
		p := v.Args[0]
		stride, step := t.strides[p], int64(line)
		if stride < 0 {
			step = -line
		}
		lines := (stride*turns + step/2) / step
		if root := p.Root(); root.Op != ir.SlotAddr && root.Op != ir.LocalAddr && lines <= maxLines && len(roots) < maxStreams && !slices.Contains(roots, root) {
			roots = append(roots, root)
			for i := range lines {
				t.Emit(ir.Prefetch, ir.Void, t.Offset(t.of(p), uint64(step*(distance/line+i))))
			}
		}
	}
}
