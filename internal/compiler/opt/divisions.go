package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// LLVM's SPIR-V back end takes a division to be harmless. It hoists one out of a loop, and
// above the test that guards it, so a correct program can come to divide by zero.
//
// A division is early if its own block doesn't act on the result. Such a division gets a
// divisor that is never zero, and the launch fails only where the result is acted on:
//
//	b0:                          b0:
//	  %q = udiv %x, %y             %ok = ne %y, 0
//	  branch %c, b1, b2            %safe = select %ok, %y, 1
//	b1:                            %q = udiv %x, %safe
//	  store %p, %q                 branch %c, b1, b2
//	                             b1:
//	                               divisible %ok
//	                               store %p, %q
//
// Pure instructions pass the condition on to their own results. Every other use checks
// it first, so a made-up quotient never reaches memory, a call or a branch.

func postponeFaults(f *ir.Func) bool {
	early := earlyDivisions(f)
	if len(early) == 0 {
		return false
	}
	p := postponed{graph: f.Graph(), valid: map[*ir.Value]*ir.Value{}, checked: map[*ir.Value]*ir.Block{}}
	for _, block := range slices.Clone(f.Blocks) {
		b := &ir.Builder{Func: f, Block: block}
		values := block.Values
		block.Values = nil
		for _, v := range values {
			b.Pos = v.Pos
			if v.Op.IsPure() && (!v.Op.IsDivision() || early[v] || v.Args[1].Op == ir.Const) {
				p.inherit(b, v, early[v])
			} else {
				p.check(b, block, v.Args)
			}
			b.Append(v)
		}
		p.check(b, block, block.Exit.Args)
		for i, e := range block.Exit.Edges {
			on := &ir.Builder{Func: f, Block: &ir.Block{Exit: ir.JumpTo(e.To, e.Args...)}}
			p.check(on, block, e.Args)
			if len(on.Block.Values) > 0 {
				block.Exit.Edges[i] = ir.Edge{To: on.Block}
			}
		}
	}
	f.Order()
	return true
}

// earlyDivisions finds the divisions whose result feeds only pure instructions in their own block.
func earlyDivisions(f *ir.Func) map[*ir.Value]bool {
	early := map[*ir.Value]bool{}
	mayFail := func(v *ir.Value) bool { return v.Op.IsDivision() && v.Args[1].Op != ir.Const }
	for _, b := range f.Blocks {
		if !slices.ContainsFunc(b.Values, mayFail) {
			continue
		}
		used := map[*ir.Value]bool{}
		for _, arg := range b.Exit.Args {
			used[arg] = true
		}
		for _, v := range slices.Backward(b.Values) {
			if used[v] || !v.Op.IsPure() {
				for _, arg := range v.Args {
					used[arg] = true
				}
			} else if mayFail(v) {
				early[v] = true
			}
		}
	}
	return early
}

type postponed struct {
	graph   *ir.Graph
	valid   map[*ir.Value]*ir.Value // for what is computed from early divisions: whether no divisor was zero
	checked map[*ir.Value]*ir.Block // where each of those conditions was last checked
}

// inherit makes v valid only if its operands are, and if it is an early division, its divisor is not zero.
func (p *postponed) inherit(b *ir.Builder, v *ir.Value, early bool) {
	add := func(condition *ir.Value) {
		if old := p.valid[v]; old == nil {
			p.valid[v] = condition
		} else if condition != nil && condition != old {
			p.valid[v] = b.Do(ir.And, old, condition)
			p.valid[v].Pos = ir.Either(old.Pos, condition.Pos)
		}
	}
	for _, arg := range v.Args {
		add(p.valid[arg])
	}
	if early {
		safe, nonZero := b.SafeDivisor(v.Args[1])
		v.Args = []*ir.Value{v.Args[0], safe}
		add(nonZero)
	}
}

// check emits the tests that must come before a use of some values, in a block or on an edge from it.
func (p *postponed) check(b *ir.Builder, in *ir.Block, values []*ir.Value) {
	for _, v := range values {
		condition := p.valid[v]
		if before := p.checked[condition]; condition == nil || before != nil && p.graph.Dominates(before, in) {
			continue
		}
		b.Append(&ir.Value{Op: ir.Divisible, Args: []*ir.Value{condition}, Pos: condition.Pos})
		if b.Block == in {
			p.checked[condition] = in
		}
	}
}
