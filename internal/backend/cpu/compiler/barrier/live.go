package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// liveAt returns, for each pause, the values that are used after it. The
// function's parameters don't count, as they are passed again at each call.
func liveAt(f *ir.Func, pauses []pause) [][]*ir.Value {
	definedIn := f.DefiningBlocks()
	users := map[*ir.Value][]*ir.Block{}
	var values []*ir.Value
	for _, b := range f.Blocks {
		b.Operands(func(operand **ir.Value) {
			v := *operand
			if from := definedIn[v]; from != nil && from != b && from != f.Blocks[0] {
				if users[v] == nil {
					values = append(values, v)
				}
				users[v] = append(users[v], b)
			}
		})
	}
	live := make([][]*ir.Value, len(pauses))
	resumes := map[*ir.Block]*[]*ir.Value{}
	for i, p := range pauses {
		resumes[p.after] = &live[i]
	}
	// A value is live in every block from a use back to its definition.
	preds := f.Predecessors()
	visitedBy := map[*ir.Block]*ir.Value{}
	for _, v := range values {
		walkBack(preds, users[v], func(b *ir.Block) bool {
			if b == definedIn[v] || visitedBy[b] == v {
				return false
			}
			visitedBy[b] = v
			if resumes[b] != nil {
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
		work = work[:len(work)-1]
		if visit(b) {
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
