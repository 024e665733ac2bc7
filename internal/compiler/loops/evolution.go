package loops

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// forecast emits, in front of a loop, what the loop's integers and addresses will be. Unlike a stride
// of package affine, a step here may be known only at run time, as the length of a row often is.
type forecast struct {
	*loop
	ir.Builder
	known map[*ir.Value]*evolution
	// last is an I64 of at most 31 bits. The loop has no iteration after that one, counting from zero.
	last *ir.Value
	// holds is the Bool on which all that has been forecast depends.
	holds *ir.Value
}

// evolution says that a value is first + i × step in iteration i. A pointer's step is an I64.
type evolution struct{ first, step *ir.Value }

func (f *forecast) require(condition *ir.Value) { f.holds = f.Do(ir.And, f.holds, condition) }

// of returns the evolution of v, or nil if it has none.
func (f *forecast) of(v *ir.Value) *evolution {
	if !f.defines[v] {
		return invariant(v)
	}
	if _, isKnown := f.known[v]; !isKnown {
		f.known[v] = nil // for a value that depends on itself
		f.known[v] = f.derive(v)
	}
	return f.known[v]
}

func invariant(v *ir.Value) *evolution { return &evolution{v, ir.Bits(ir.Int(v.Type.Size()), 0)} }

func (f *forecast) derive(v *ir.Value) *evolution {
	if v.Op == ir.Param {
		return f.ofParameter(v)
	}
	if !v.Op.IsCheap() {
		return nil
	}
	clone := *v
	clone.Args = nil
	var steps []*ir.Value
	changes := false
	for _, arg := range v.Args {
		e := f.of(arg)
		if e == nil {
			return nil
		}
		clone.Args = append(clone.Args, e.first)
		steps = append(steps, e.step)
		changes = changes || !e.step.Is(0)
	}
	first := f.Append(&clone)
	switch {
	case !changes:
		return invariant(first)
	case v.Op == ir.PtrAdd, v.IsSum():
		return &evolution{first, f.Do(ir.Add, steps...)}
	case v.Op == ir.Sub:
		return &evolution{first, f.Do(ir.Sub, steps...)}
	case v.Op == ir.Mul && steps[0].Is(0):
		return &evolution{first, f.Do(ir.Mul, steps[1], clone.Args[0])}
	case v.Op == ir.Mul && steps[1].Is(0):
		return &evolution{first, f.Do(ir.Mul, steps[0], clone.Args[1])}
	case v.Extends() && v.Type == ir.I64 && f.last != nil:
		step := f.Emit(ir.SConvert, ir.I64, steps[0])
		end := f.Do(ir.Add, first, f.Do(ir.Mul, step, f.last))
		f.require(f.Do(ir.Eq, end, f.Emit(v.Op, ir.I64, f.Emit(ir.UConvert, steps[0].Type, end)))) // it never wraps
		return &evolution{first, step}
	case (v.Op == ir.UConvert || v.Op == ir.SConvert) && !v.Extends() && v.Type.IsInt():
		return &evolution{first, f.Emit(ir.UConvert, v.Type, steps[0])}
	}
	return nil
}

func (f *forecast) ofParameter(p *ir.Value) *evolution {
	for i, own := range f.header().Params {
		next := f.passedBack(f.back.Args[i])
		if own != p || next.Op != ir.Add || next.Args[0] != p && next.Args[1] != p {
			continue
		}
		step := f.of(next.Args[0])
		if next.Args[0] == p {
			step = f.of(next.Args[1])
		}
		if step != nil && step.step.Is(0) {
			return &evolution{f.entries[0].Args[i], step.first}
		}
	}
	return nil
}

// passedBack sees through a latch that only passes its arguments on.
func (f *forecast) passedBack(v *ir.Value) *ir.Value {
	preds := f.graph.Preds[f.latch]
	for i, p := range f.latch.Params {
		for _, e := range preds[0].Exit.Edges {
			if p == v && len(preds) == 1 && e.To == f.latch && f.latch != f.header() {
				return e.Args[i]
			}
		}
	}
	return v
}

// findLast sets last from a test that each iteration makes. The loop goes on while the test's value is stays.
func (f *forecast) findLast(test *ir.Value, stays bool) (found bool) {
	if !test.Op.IsIntComparison() || !test.Args[0].Type.IsInt() {
		return false
	}
	// The loop goes on while low is below high, or differs from it.
	low, high := f.of(test.Args[0]), f.of(test.Args[1])
	if low == nil || high == nil || low.step.Op != ir.Const || high.step.Op != ir.Const || low.step.Is(0) == high.step.Is(0) {
		return false
	}
	isEquality := test.Op == ir.Eq || test.Op == ir.Ne
	closing := low.step.Int() - high.step.Int()
	if isEquality && closing < 0 || !isEquality && !stays {
		low, high, closing = high, low, -closing
	}
	if closing <= 0 || isEquality && stays == (test.Op == ir.Eq) {
		return false
	}
	gap := f.Do(ir.Sub, high.first, low.first)
	steps := f.Emit(ir.UConvert, ir.I64, f.DoImm(ir.UDiv, gap, uint64(closing)))
	f.require(f.DoImm(ir.ULt, steps, 1<<31-1))
	switch {
	case isEquality:
		f.require(f.DoImm(ir.Eq, f.DoImm(ir.URem, gap, uint64(closing)), 0))
		f.last = steps
		return true
	case high.step.Is(0): // the counter can't jump the bound by wrapping
		f.require(f.NoWrap(high.first, closing, test.Op.IsSigned()))
	default:
		f.require(f.NoWrap(low.first, -closing, test.Op.IsSigned()))
	}
	f.last = f.DoImm(ir.Add, steps, 1)
	return true
}

// misses emits the test that no iteration's access through p touches the bytes at cell. It returns nil if it can't tell.
func (f *forecast) misses(p *ir.Value, size uint64, cell *ir.Value, cellSize uint64) *ir.Value {
	e := f.of(p)
	if e == nil {
		return nil
	}
	f.require(f.DoImm(ir.ULt, f.DoImm(ir.Add, e.step, 1<<31), 1<<32))
	travel := f.Do(ir.Mul, e.step, f.last)
	below := f.Combine("smin", travel, ir.Bits(ir.I64, 0))
	length := f.Do(ir.Sub, f.Combine("smax", travel, ir.Bits(ir.I64, 0)), below)
	lowest := f.Do(ir.Add, f.Emit(ir.Bitcast, ir.I64, e.first), below)
	pastLowest := f.Do(ir.Sub, f.DoImm(ir.Add, f.Emit(ir.Bitcast, ir.I64, cell), cellSize-1), lowest) // the cell's last byte
	return f.Do(ir.ULe, f.DoImm(ir.Add, length, size+cellSize-1), pastLowest)
}
