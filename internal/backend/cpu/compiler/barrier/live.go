package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// liveAt returns, for each pause, the values that are used after it. The
// function's parameters don't count, as each call brings them anew.
func liveAt(f *ir.Func, pauses []pause) [][]*ir.Value {
	home, users := f.Homes(), map[*ir.Value][]*ir.Block{}
	var values []*ir.Value
	for _, b := range f.Blocks {
		b.Operands(func(operand **ir.Value) {
			v := *operand
			if from := home[v]; from != nil && from != b && from != f.Blocks[0] {
				if users[v] == nil {
					values = append(values, v)
				}
				users[v] = append(users[v], b)
			}
		})
	}
	live, resumes := make([][]*ir.Value, len(pauses)), map[*ir.Block]*[]*ir.Value{}
	for i, p := range pauses {
		resumes[p.after] = &live[i]
	}
	// A value is live in every block from a use back to its home.
	preds, visitedBy := f.Predecessors(), map[*ir.Block]*ir.Value{}
	for _, v := range values {
		walkBack(preds, users[v], func(b *ir.Block) bool {
			if b == home[v] || visitedBy[b] == v {
				return false
			}
			if visitedBy[b] = v; resumes[b] != nil {
				*resumes[b] = append(*resumes[b], v)
			}
			return true
		})
	}
	return live
}

// walkBack visits blocks, and the predecessors of those that visit approves.
func walkBack(preds map[*ir.Block][]*ir.Block, from []*ir.Block, visit func(*ir.Block) bool) {
	for work := slices.Clone(from); len(work) > 0; {
		b := work[len(work)-1]
		if work = work[:len(work)-1]; visit(b) {
			work = append(work, preds[b]...)
		}
	}
}

// predecessorsWithin leaves out the edges that are pauses.
func predecessorsWithin(f *ir.Func, pauses []pause) map[*ir.Block][]*ir.Block {
	preds := f.Predecessors()
	for _, p := range pauses {
		delete(preds, p.after)
	}
	return preds
}
