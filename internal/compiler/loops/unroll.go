package loops

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Unrolling replaces a short loop whose number of iterations is a constant with a copy of its body for each.
// A private array that it indexes then becomes SSA values, and neighbouring accesses are seen side by side:
//
//	for (i = 0; i < 2; i++)          sum[0] += p[0];
//	  sum[i] += p[i];                sum[1] += p[1];
//
// The copies go in front of the loop, and keep their exits. That is right for any number of copies.
// With one for each iteration, constant folding finds that the loop itself is never reached.

// These limits trade speed for the time of a build. The last three are in instructions.
const (
	maxNesting    = 4
	maxIterations = 64
	maxBlocks     = 256  // of a function
	maxUnrolled   = 200  // of any loop that accesses memory
	maxForPrivate = 800  // of one that indexes a private array
	maxGrowth     = 2000 // of a function
)

// Unroll unrolls f's short loops, from the innermost out. A loop that still has another in it is unrolled only
// for the sake of a private array, as the inner one's length may be a constant in each copy.
func Unroll(r *pass.Runner, f *ir.Func) {
	budget := maxGrowth
	unroll := pass.Pass{Name: "unroll", Does: "replaces short loops with a copy of their body for each iteration", Run: func(f *ir.Func) (changed bool) {
		for _, l := range find(f) {
			if changed && !l.isInner { // what is known of its blocks may be out of date
				continue
			}
			size, limit := l.weigh()
			most := min(limit, budget) / size
			if len(l.blocks) > 1 {
				most = min(most, (maxBlocks-len(f.Blocks))/len(l.blocks))
			}
			if n := l.iterations(most); n > 0 {
				l.peel(n)
				budget -= (n - 1) * size
				changed = true
			}
		}
		return changed
	}}
	for range maxNesting {
		if !r.Run(unroll, f) {
			break
		}
		opt.Func(r, f)
	}
}

// weigh returns the size of the loop's body, and the most that unrolling may make of it.
func (l *loop) weigh() (size, limit int) {
	const mathsSize, sidePathSize = 16, 3
	size = sidePathSize*(len(l.blocks)-1) + 1
	for v := range l.values {
		size++
		switch isAccess := v.Op == ir.Load || v.Op == ir.Store; {
		case v.Op == ir.Barrier && v.Imm == ir.ScopeGroup, v.Op.IsCall():
			return size, 0
		case v.Op == ir.Math && len(v.Args) < 3: // not a multiply-add
			size += mathsSize
		case isAccess && l.defines[v.Args[0]] && v.Args[0].Root().Op == ir.SlotAddr:
			limit = maxForPrivate
		case isAccess && l.defines[v.Args[0]] && l.isInner:
			limit = max(limit, maxUnrolled)
		}
	}
	return size, limit
}

// iterations returns how often the header runs at most, or zero if that is unknown or over the limit.
func (l *loop) iterations(limit int) int {
	if len(l.entries) != 1 {
		return 0
	}
	var known map[*ir.Value]*ir.Value // the constants of one iteration
	constant := func(v *ir.Value) *ir.Value {
		if v.Op == ir.Const {
			return v
		}
		return known[v]
	}
	args := l.entries[0].Args
	for n := 1; n <= min(limit, maxIterations); n++ {
		params := map[*ir.Value]*ir.Value{}
		for i, p := range l.header().Params {
			params[p] = constant(args[i])
		}
		known = params
		for v := range l.values {
			known[v] = foldWith(v, constant)
		}
		if slices.ContainsFunc(l.blocks, func(b *ir.Block) bool {
			if b.Exit.Kind != ir.Branch || !l.alwaysRuns(b) {
				return false
			}
			condition := constant(b.Exit.Args[0])
			return condition != nil && !l.contains(b.Exit.Edges[1-condition.Imm].To)
		}) {
			return n
		}
		args = l.back.Args
	}
	return 0
}

// foldWith returns the constant that v is, given those that its operands are. It returns nil if there is none.
func foldWith(v *ir.Value, constant func(*ir.Value) *ir.Value) *ir.Value {
	clone := *v
	clone.Args = make([]*ir.Value, len(v.Args))
	for i, arg := range v.Args {
		clone.Args[i] = constant(arg)
		if clone.Args[i] == nil {
			return nil
		}
	}
	return ir.Fold(&clone)
}

// peel runs the first n iterations in copies of the body.
func (l *loop) peel(n int) {
	l.passOutInVariables()
	into := l.entries[0]
	for range n {
		c, _ := l.copy()
		into.To = c.header()
		into = c.back
	}
	into.To = l.header()
}
