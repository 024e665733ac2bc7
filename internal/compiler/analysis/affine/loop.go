package affine

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Loop is an innermost loop with one back edge and one exit, which every iteration passes.
type Loop struct {
	Blocks   []*ir.Block // in reverse postorder, so the header is first
	Always   []*ir.Block // those that each whole iteration goes through
	Entries  []*ir.Edge  // to the header, from outside
	BackEdge *ir.Edge
	Exiting  *ir.Block // ends in the branch that can leave the loop
	Stay     int       // the edge of that branch that doesn't

	// FindStrides sets these.
	run     Run
	defines map[*ir.Value]bool
	rules   map[*ir.Value]Rule
}

// InnermostLoops returns f's loops that have that form.
func InnermostLoops(f *ir.Func) (loops []*Loop) {
	type candidate struct {
		Loop
		exits   int
		latches []*ir.Block
	}
	graph := f.Graph()
	loopOf, _ := graph.Loops() // an irreducible function has none
	found := map[*ir.Loop]*candidate{}
	for _, b := range f.Blocks {
		if l := loopOf[b]; l != nil && l.Header == b {
			found[l] = &candidate{}
			delete(found, l.Parent)
		}
		if l := found[loopOf[b]]; l != nil {
			l.Blocks = append(l.Blocks, b)
		}
	}
	for _, b := range f.Blocks {
		for i := range b.Exit.Edges {
			e := &b.Exit.Edges[i]
			from, to := found[loopOf[b]], found[loopOf[e.To]]
			if from != nil && from != to {
				from.Exiting = b
				from.Stay = 1 - i
				from.exits++
			}
			switch {
			case to == nil || e.To != to.Blocks[0]:
			case from == to:
				to.BackEdge = e
				to.latches = append(to.latches, b)
			default:
				to.Entries = append(to.Entries, e)
			}
		}
	}
	for _, b := range f.Blocks {
		l := found[loopOf[b]]
		if l == nil || l.Exiting != b || l.exits != 1 || b.Exit.Kind != ir.Branch || len(l.latches) != 1 {
			continue
		}
		maySkip := func(b *ir.Block) bool { return !graph.Dominates(b, l.latches[0]) }
		if !maySkip(b) {
			l.Always = slices.DeleteFunc(slices.Clone(l.Blocks), maySkip)
			loops = append(loops, &l.Loop)
		}
	}
	return loops
}

// Values visits the loop's parameters and instructions, each before its uses.
func (l *Loop) Values(visit func(*ir.Value) bool) {
	for _, b := range l.Blocks {
		for _, v := range slices.Concat(b.Params, b.Values) {
			if !visit(v) {
				return
			}
		}
	}
}

// FindStrides finds the induction variables and what follows from them, over runs of so many
// iterations. It uses a rule with a condition only where the caller is willing to check it.
func (l *Loop) FindStrides(iterations uint64, willCheck func(*ir.Value) bool) {
	l.run = Run{Points: iterations, Odds: 2} // a check that fails costs little beside so many iterations
	l.defines = map[*ir.Value]bool{}
	l.rules = map[*ir.Value]Rule{}
	for v := range l.Values {
		l.defines[v] = true
	}
	for i, p := range l.Blocks[0].Params {
		next := l.BackEdge.Args[i]
		if (next.Op == ir.Add || next.Op == ir.PtrAdd) && next.Args[0] == p && next.Args[1].Op == ir.Const {
			l.rules[p] = Rule{Stride: next.Args[1].Int()}
		}
	}
	for v := range l.Values {
		rule, ok := l.derive(v)
		if ok && (rule.Condition == Always || willCheck(v)) {
			l.rules[v] = rule
		}
	}
}

func (l *Loop) derive(v *ir.Value) (Rule, bool) {
	// An invariant maths function is not worth a call ahead of each run.
	if v.Op == ir.Param || !v.Op.IsPure() || v.Op == ir.Math {
		return Rule{}, false
	}
	var strides [3]int64
	for i, arg := range v.Args {
		stride, ok := l.Stride(arg)
		if !ok {
			return Rule{}, false
		}
		strides[i] = stride
	}
	if strides == [3]int64{} {
		return Rule{}, true
	}
	return Derive(v, strides[0], strides[1], l.run)
}

// Defines reports whether v is one of the loop's parameters or instructions.
func (l *Loop) Defines(v *ir.Value) bool { return l.defines[v] }

// Rule returns the rule for a value of the loop, if it is affine.
func (l *Loop) Rule(v *ir.Value) (rule Rule, ok bool) {
	rule, ok = l.rules[v]
	return rule, ok
}

// Stride returns what each iteration adds to v, which is zero for a value from outside the loop.
func (l *Loop) Stride(v *ir.Value) (stride int64, ok bool) {
	rule, ok := l.rules[v]
	return rule.Stride, ok || !l.defines[v]
}

// Counter returns the operands of the loop's exit test, if one has a stride and the other is invariant.
// Otherwise it returns nil.
func (l *Loop) Counter() (counter, bound *ir.Value) {
	test := l.Exiting.Exit.Args[0]
	staysWhileEqual := test.Op == ir.Eq && l.Stay == 0 || test.Op == ir.Ne && l.Stay == 1 // for two iterations at most
	if !test.Op.IsIntComparison() || staysWhileEqual {
		return nil, nil
	}
	for i, counter := range test.Args {
		step, _ := l.Stride(counter)
		other, ok := l.Stride(test.Args[1-i])
		if ok && other == 0 && step != 0 && l.run.seldomWraps(counter.Type, step) {
			return counter, test.Args[1-i]
		}
	}
	return nil, nil
}
