package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// noteIdleness gives a region a second result: that this batch did nothing, and
// that the later ones in its row would do the same. The loop over the row then
// ends early. In a tree reduction, most batches fail a test such as "local id < step".
//
// A batch is idle so long as it changes no memory, and each branch that it takes
// is one that later batches would take too.
func noteIdleness(f *ir.Func, frame, sharedIn, sharedOut, x *ir.Value) {
	s := &sameness{x: x, same: map[*ir.Value]bool{}}
	for _, p := range f.Params() {
		s.same[p] = p != x && p != frame
	}
	idle := f.NewVariable(ir.Bool)
	differs := map[*ir.Value]bool{}
	f.Order()
	preds := f.Predecessors()
	seen := map[*ir.Block]bool{}
	for i, block := range f.Blocks {
		b := &ir.Builder{Func: f, Block: block}
		forwards := !slices.ContainsFunc(preds[block], func(pred *ir.Block) bool { return !seen[pred] })
		seen[block] = true
		holds := ir.Bits(ir.Bool, 1)
		for _, p := range block.Params {
			if i > 0 {
				s.same[p] = forwards && !differs[p]
			}
		}
		for _, v := range block.Values {
			switch {
			case v.Op == ir.Load && !v.Volatile:
				s.same[v] = v.Args[0].Root() == sharedIn
			case v.Op.IsPure():
				s.same[v] = !slices.ContainsFunc(v.Args, s.differs)
			case v.Op != ir.Prefetch && (v.Op != ir.Store || v.Args[0].Root() != sharedOut):
				holds = ir.Bits(ir.Bool, 0)
			}
		}
		if exit := &block.Exit; exit.Kind == ir.Branch || exit.Kind == ir.Switch {
			holds = b.Do(ir.And, holds, s.settled(b, exit.Args[0]))
		}
		if i > 0 {
			holds = b.Do(ir.And, b.Get(idle), holds)
		}
		b.Set(idle, holds)
		if block.Exit.Kind == ir.Return {
			block.Exit.Args = append(slices.Clone(block.Exit.Args), holds)
		}
		for _, e := range block.Exit.Edges {
			for n, p := range e.To.Params {
				differs[p] = differs[p] || s.differs(e.Args[n])
			}
		}
	}
	f.Results = append(slices.Clone(f.Results), ir.Bool)
}

// sameness knows the values that are the same for the batches of a row, if they take one path.
type sameness struct {
	x    *ir.Value // the local id of the first lane
	same map[*ir.Value]bool
}

func (s *sameness) differs(v *ir.Value) bool { return !v.Op.IsConstant() && !s.same[v] }

// settled emits the test that a condition is sure to be the same for later batches.
func (s *sameness) settled(b *ir.Builder, condition *ir.Value) *ir.Value {
	switch {
	case !s.differs(condition):
		return ir.Bits(ir.Bool, 1)
	case condition.Op == ir.Any:
		return s.staysEmpty(b, condition.Args[0], 6)
	}
	return ir.Bits(ir.Bool, 0)
}

// staysEmpty emits the test that a mask is sure to be empty for this batch and all later ones.
func (s *sameness) staysEmpty(b *ir.Builder, lanes *ir.Value, depth int) *ir.Value {
	of := func(i int) *ir.Value { return s.staysEmpty(b, lanes.Args[i], depth-1) }
	switch op := lanes.Op; {
	case depth == 0:
	case op == ir.And:
		return b.Do(ir.Or, of(0), of(1))
	case op == ir.Or, op == ir.Xor:
		return b.Do(ir.And, of(0), of(1))
	case op == ir.FirstLanes && lanes.Args[0].Op == ir.Select && lanes.Args[0].Args[1].Is(0):
		if beyond := lanes.Args[0].Args[0]; (beyond.Op == ir.ULt || beyond.Op == ir.SLt) && !s.differs(beyond.Args[0]) && s.isID(beyond.Args[1]) {
			return beyond
		}
	}
	return ir.Bits(ir.Bool, 0)
}

func (s *sameness) isID(v *ir.Value) bool {
	for (v.Op == ir.UConvert || v.Op == ir.SConvert) && v.Type >= ir.I16 {
		v = v.Args[0]
	}
	return v == s.x
}
