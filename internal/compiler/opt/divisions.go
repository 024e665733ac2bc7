package opt

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// PostponeFaults has a division by zero fail where its result is put to use, if
// that is in a later block. LLVM's back end takes a division to be harmless, and
// lifts one out of a loop and past the test of its divisor.
func PostponeFaults(f *ir.Func) {
	early := earlyDivisions(f)
	if len(early) == 0 {
		return
	}
	p := postponed{graph: f.Graph(), valid: map[*ir.Value]*ir.Value{}, checked: map[*ir.Value]*ir.Block{}}
	for _, block := range slices.Clone(f.Blocks) {
		b, values := &ir.Builder{Func: f, Block: block}, block.Values
		block.Values = nil
		for _, v := range values {
			if b.Pos = v.Pos; v.Op.IsPure() && (!v.Op.IsDivision() || early[v] || v.Args[1].Op == ir.Const) {
				p.inherit(b, v, early[v])
			} else {
				p.check(b, block, v.Args)
			}
			b.Append(v)
		}
		p.check(b, block, block.Exit.Args)
		for i, e := range block.Exit.Edges {
			on := &ir.Builder{Func: f, Block: &ir.Block{Exit: ir.JumpTo(e.To, e.Args...)}}
			if p.check(on, block, e.Args); len(on.Block.Values) > 0 {
				block.Exit.Edges[i] = ir.Edge{To: on.Block}
			}
		}
	}
	f.Order()
}

// earlyDivisions finds those whose own block does nothing but compute with their result.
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

// check comes before a use of some values, in a block or on an edge from it.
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
