package strip

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// loop is one that has no other inside it.
type loop struct {
	blocks  []*ir.Block // in reverse postorder
	always  []*ir.Block // those that each whole turn goes through
	entries []*ir.Edge  // to the header, from outside
	repeats []*ir.Edge  // and from inside
	test    *ir.Block   // the only block that leaves it, which every turn goes through
	stay    int         // the edge of test that doesn't

	own map[*ir.Value]bool
	// strides has what each turn adds to a value, where that is a constant. For an
	// extension, it holds while the operand doesn't wrap. For a division, as in a
	// collapsed loop, it holds between two multiples of the divisor.
	strides map[*ir.Value]int64
	streams []*ir.Value // the loads and stores that step through memory
}

// innermost returns the loops that have one way out.
func innermost(f *ir.Func) (loops []*loop) {
	graph := f.Graph()
	loopOf, _ := graph.Loops()
	found := map[*ir.Loop]*loop{}
	for _, b := range f.Blocks {
		if l := loopOf[b]; l != nil && l.Header == b {
			found[l], found[l.Parent] = &loop{}, nil
		}
		if l := found[loopOf[b]]; l != nil {
			l.blocks = append(l.blocks, b)
		}
	}
	exits, latches := map[*loop]int{}, map[*loop]*ir.Block{}
	for _, b := range f.Blocks {
		for i := range b.Exit.Edges {
			e := &b.Exit.Edges[i]
			from, to := found[loopOf[b]], found[loopOf[e.To]]
			if from != nil && from != to {
				from.test, from.stay = b, 1-i
				exits[from]++
			}
			switch {
			case to == nil || e.To != to.blocks[0]:
			case from == to:
				to.repeats, latches[to] = append(to.repeats, e), b
			default:
				to.entries = append(to.entries, e)
			}
		}
	}
	for _, b := range f.Blocks {
		l := found[loopOf[b]]
		if l != nil && l.test == b && exits[l] == 1 && b.Exit.Kind == ir.Branch && len(l.repeats) == 1 && graph.Dominates(b, latches[l]) {
			l.always = slices.DeleteFunc(slices.Clone(l.blocks), func(b *ir.Block) bool { return !graph.Dominates(b, latches[l]) })
			loops = append(loops, l)
		}
	}
	return loops
}

// values visits the loop's parameters and instructions, each before its uses.
func (l *loop) values(visit func(*ir.Value) bool) {
	for _, b := range l.blocks {
		for _, v := range slices.Concat(b.Params, b.Values) {
			if !visit(v) {
				return
			}
		}
	}
}

// analyse reports whether the loop can have strips, and would gain by them.
func (l *loop) analyse() bool {
	l.own, l.strides = map[*ir.Value]bool{}, map[*ir.Value]int64{}
	size := 0
	for v := range l.values {
		switch l.own[v], size = true, size+1; {
		case v.Op == ir.Call: // the C compiler may inline it
			size += v.Func.Size()
		case v.Volatile, !v.Op.IsPure() && v.Op != ir.Load && v.Op != ir.Store && v.Op != ir.Result && v.Op != ir.Divisible:
			return false
		}
		if size > maxSize {
			return false
		}
	}
	for i, p := range l.blocks[0].Params {
		if step, ok := stepFrom(p, l.repeats[0].Args[i]); ok {
			l.strides[p] = step
		}
	}
	for v := range l.values {
		if stride, ok := l.derive(v); ok {
			l.strides[v] = v.Type.Signed(uint64(stride))
		}
		if v.Op == ir.Load || v.Op == ir.Store {
			if stride, _ := l.stride(v.Args[0]); stride != 0 && -line <= stride && stride <= line {
				l.streams = append(l.streams, v)
			}
		}
	}
	counter, _ := l.counter()
	return counter != nil && len(l.streams) > 0
}

// stepFrom returns the constant by which next exceeds p.
func stepFrom(p, next *ir.Value) (step int64, ok bool) {
	if (next.Op == ir.Add || next.Op == ir.PtrAdd) && next.Args[0] == p && next.Args[1].Op == ir.Const && p.Type != ir.Bool {
		return next.Args[1].Int(), true
	}
	return 0, false
}

func (l *loop) stride(v *ir.Value) (stride int64, ok bool) {
	stride, ok = l.strides[v]
	return stride, ok || !l.own[v]
}

// derive returns the stride of an instruction.
func (l *loop) derive(v *ir.Value) (stride int64, ok bool) {
	if v.Op == ir.Param || !v.Op.IsPure() || v.Op == ir.Math {
		return 0, false
	}
	var of [3]int64
	for i, arg := range v.Args {
		if of[i], ok = l.stride(arg); !ok {
			return 0, false
		}
	}
	switch {
	case of == [3]int64{}:
		return 0, true
	case !v.Type.IsInt() && v.Type != ir.Ptr:
	case v.Op == ir.Add, v.Op == ir.PtrAdd:
		return of[0] + of[1], true
	case v.Op == ir.Sub:
		return of[0] - of[1], true
	case v.Op == ir.Mul && v.Args[1].Op == ir.Const:
		return of[0] * v.Args[1].Int(), true
	case v.Op == ir.Xor && v.Args[1].Is(^uint64(0)):
		return -of[0], true
	case v.Op.IsDivision():
		divisor := v.Args[1]
		if v.Op == ir.URem || v.Op == ir.SRem {
			stride = of[0]
		}
		return stride, of[0] > 0 && of[1] == 0 && seldomWraps(v.Type, of[0]) && (divisor.Op != ir.Const || divisor.Int() >= of[0]*turns)
	case v.Extends():
		return of[0], seldomWraps(v.Args[0].Type, of[0])
	case v.Op == ir.Bitcast, v.Op == ir.UConvert, v.Op == ir.SConvert:
		return of[0], true
	}
	return 0, false
}

// seldomWraps reports whether a strip covers at most half of a type's range.
func seldomWraps(t ir.Type, stride int64) bool {
	return uint64(max(stride, -stride)) <= t.Mask()/2/turns
}

// counter returns the operand of the loop's test that has a stride, and the one
// that stays the same; or nil.
func (l *loop) counter() (counter, bound *ir.Value) {
	test := l.test.Exit.Args[0]
	if test.Op < ir.Eq || test.Op > ir.SLe {
		return nil, nil
	}
	if equal := test.Op == ir.Eq == (l.stay == 0); test.Op <= ir.Ne && equal { // it has two turns at most
		return nil, nil
	}
	for i, counter := range test.Args {
		step, _ := l.stride(counter)
		if other, ok := l.stride(test.Args[1-i]); ok && other == 0 && step != 0 && seldomWraps(counter.Type, step) {
			return counter, test.Args[1-i]
		}
	}
	return nil, nil
}
