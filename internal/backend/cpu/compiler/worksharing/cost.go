package worksharing

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/stripmine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file estimates the cycles that scalar or vectorized code takes. Nothing in it is needed for a right result.
// It weighs the code that would be compiled, so it needn't know how the vectorizer chose.

const (
	iterations = 16 // of any loop
	rowCost    = 15 // of starting a run
	// mispredicted is the mean cost of a branch on data. Lanes take both sides instead.
	mispredicted = 4
)

// How often the vectorizer's guesses are taken to fail.
const never, always = 0.0, 1.0

// cost returns the cycles for one iteration, or one batch, of an outlined loop.
func (c *chooser) cost(f *ir.Func, missed float64) (cycles float64) {
	graph := f.Graph()
	loopOf, _ := graph.Loops()
	streamed := streamedLoops(f, loopOf)
	own, least := map[*ir.Loop]float64{}, map[*ir.Loop]float64{} // of each loop, without those nested in it
	for b, times := range frequencies(f, graph, loopOf, missed) {
		block := 0.3 * float64(len(b.Exit.Args))
		if f.Lanes == 0 && b.Exit.Kind == ir.Branch && testsFloats(b.Exit.Args[0], 3) {
			block += mispredicted
		}
		for _, v := range b.Values {
			block += c.instructionCost(f, v)
		}
		l := loopOf[b]
		if streamed[l] {
			block /= 4
		}
		if l != nil && l.Header == b && carriesFloat(b) {
			least[l] = 3 * times // each iteration waits for the one before
		}
		own[l] += block * times
	}
	cycles = own[nil]
	for _, b := range f.Blocks {
		if l := loopOf[b]; l != nil && l.Header == b {
			cycles += max(own[l], least[l])
		}
	}
	return cycles / iterations / iterations // the loops over runs and over batches
}

// streamedLoops returns the loops of scalar code that the C compiler is likely to vectorize, other than the outlined one.
func streamedLoops(f *ir.Func, loopOf map[*ir.Block]*ir.Loop) map[*ir.Loop]bool {
	streamed := map[*ir.Loop]bool{}
	if f.Lanes > 0 {
		return streamed
	}
	streams := stripmine.Streams(f)
	hindered := map[*ir.Loop]bool{}
	for _, b := range f.Blocks {
		l := loopOf[b]
		hindered[l] = hindered[l] || l == nil || l.Parent == nil || l.Parent.Parent == nil || l.Header != b || carriesFloat(b)
		for _, v := range b.Values {
			_, steps := streams[v]
			streamed[l] = streamed[l] || steps && v.Op == ir.Store
			hindered[l] = hindered[l] || v.Op == ir.Math && len(v.Args) < 3 || v.Op == ir.Store && !steps
		}
	}
	for l := range streamed {
		streamed[l] = streamed[l] && !hindered[l]
	}
	return streamed
}

// testsFloats reports whether a condition compares floats, which are more often data than counters.
func testsFloats(v *ir.Value, depth int) bool {
	if v.Op.IsComparison() {
		return v.Args[0].Type.IsFloat()
	}
	return depth > 0 && v.Type == ir.Bool && slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return testsFloats(arg, depth-1) })
}

func carriesFloat(header *ir.Block) bool {
	return slices.ContainsFunc(header.Params, func(p *ir.Value) bool { return p.Type.IsFloat() })
}

// frequencies visits each block, with how often it runs in one call.
func frequencies(f *ir.Func, graph *ir.Graph, loopOf map[*ir.Block]*ir.Loop, missed float64) func(func(*ir.Block, float64) bool) {
	exits := map[*ir.Loop]float64{}
	straggling := map[*ir.Loop]float64{} // the lanes of a divergent loop wait for the slowest
	leaves := func(b *ir.Block, e ir.Edge) bool { return !loopOf[b].Contains(loopOf[e.To]) }
	for _, b := range f.Blocks {
		for _, e := range b.Exit.Edges {
			if leaves(b, e) && e.To.Exit.Kind != ir.Trap {
				exits[loopOf[b]]++
				if b.Exit.Kind == ir.Branch && b.Exit.Args[0].Op == ir.Any {
					straggling[loopOf[b]] = 0.5
				}
			}
		}
	}
	return func(visit func(*ir.Block, float64) bool) {
		times := map[*ir.Block]float64{f.Blocks[0]: 1}
		entries := map[*ir.Loop]float64{}
		for _, b := range f.Blocks {
			l := loopOf[b]
			if l != nil && l.Header == b {
				entries[l] = times[b]
				times[b] *= iterations * (1 + straggling[l])
			}
			if !visit(b, times[b]) {
				return
			}
			mayLeave := slices.ContainsFunc(b.Exit.Edges, func(e ir.Edge) bool { return leaves(b, e) })
			for i, e := range b.Exit.Edges {
				switch {
				case graph.Index[e.To] <= graph.Index[b], e.To.Exit.Kind == ir.Trap:
				case leaves(b, e):
					times[e.To] += entries[l] / exits[l]
				case mayLeave:
					times[e.To] += times[b]
				default:
					times[e.To] += times[b] * odds(&b.Exit, i, missed)
				}
			}
		}
	}
}

// odds returns the chance that an exit takes its edge i.
func odds(exit *ir.Exit, i int, missed float64) float64 {
	first := 0.5
	switch {
	case exit.Kind != ir.Branch:
		return 1 / float64(len(exit.Edges))
	case exit.Likely:
		first = 1 - missed
	case exit.Args[0].Op == ir.Any:
		first = 0.9
	case exit.Args[0].Op == ir.Eq:
		first = 0.2
	case exit.Args[0].Op == ir.Ne:
		first = 0.8
	}
	if i == 0 {
		return first
	}
	return 1 - first
}

func (c *chooser) instructionCost(f *ir.Func, v *ir.Value) float64 {
	widest := v.Type
	for _, arg := range v.Args {
		if arg.Type.IsVector() && (!widest.IsVector() || arg.Type.Size() > widest.Size()) {
			widest = arg.Type
		}
	}
	lanes := float64(f.Lanes)
	registers := max(float64(f.Lanes*max(widest.Size(), 4))/float64(4*c.target.Lanes), 1)
	switch {
	case v.Op == ir.Each:
		return lanes * (3 + scalarCost(ir.Op(v.Imm), v))
	case v.Op == ir.Call: // of a maths function
		return 25 * lanes / float64(c.target.Lanes)
	case !widest.IsVector():
		return scalarCost(v.Op, v)
	case v.Op == ir.Gather:
		return 2 * lanes
	case v.Op == ir.Scatter:
		return 3 * lanes
	case v.Op == ir.GatherRecords, v.Op == ir.ScatterRecords:
		fields, _ := v.Records()
		return 1.5 * lanes / float64(fields)
	case v.Op == ir.Math && isLong(v):
		return 20 * registers
	case v.Op == ir.FDiv, v.Op.IsDivision(), v.Op == ir.Math && v.Name == "sqrt":
		return 5 * registers
	case v.Op == ir.Splat, v.Op == ir.Bitcast, v.Op == ir.Iota, v.Op == ir.Literal, widest == ir.LaneMask:
		return 0.2
	}
	return 0.5 * registers
}

func scalarCost(op ir.Op, v *ir.Value) float64 {
	switch {
	case op.IsAtomic():
		return 10
	case op == ir.MemCopy, op == ir.MemSet:
		return 10
	case op == ir.Math && isLong(v):
		return 15
	case op.IsDivision() && v.Args[1].Op == ir.Const:
		return 1.5
	case op.IsDivision():
		return 6
	case op == ir.FDiv, op == ir.Math && v.Name == "sqrt":
		return 4
	case op == ir.PtrAdd, op == ir.UConvert, op == ir.SConvert, op == ir.Bitcast, op == ir.Divisible:
		return 0.1
	case op == ir.Load, op == ir.Store, op.IsFloatArithmetic(), op == ir.Select:
		return 0.5
	}
	return 0.25
}

// isLong reports whether a maths function takes a call.
func isLong(v *ir.Value) bool {
	return !slices.Contains([]string{"fma", "zx_mad", "sqrt", "zx_rsqrt", "zx_scale", "rint", "floor", "ceil", "trunc", "fabs", "copysign"}, v.Name)
}
