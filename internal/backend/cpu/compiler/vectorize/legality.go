package vectorize

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// checkCallees refuses a kernel that can reach what has to run for one work-item at a time.
func checkCallees(root *ir.Func) error {
	const active, done = 1, 2
	state := map[*ir.Func]int{}
	var visit func(f *ir.Func) error
	visit = func(f *ir.Func) error {
		if state[f] == active {
			return fmt.Errorf("%s is recursive", f.Name)
		}
		if state[f] == done {
			return nil
		}
		state[f] = active
		for v := range f.Values {
			switch v.Op {
			case ir.Call:
				if err := visit(v.Func); err != nil {
					return err
				}
			case ir.CallIndirect:
				return errors.New("it calls through a function pointer")
			case ir.Host:
				return errors.New("it calls " + v.Name)
			}
		}
		state[f] = done
		return nil
	}
	return visit(root)
}

// planControlFlow refuses control flow that lanes can't follow in lockstep.
func planControlFlow(f *ir.Func) (*divergence.Plan, error) {
	plan, ok := divergence.New(f)
	if !ok {
		return nil, errors.New("it has a loop with several entries")
	}
	barriers := slices.DeleteFunc(slices.Collect(f.Values), func(v *ir.Value) bool { return v.Op != ir.Barrier || isSubgroupBarrier(v) })
	if len(plan.Blocks)+len(barriers) > maxBlocks {
		return nil, fmt.Errorf("it has over %d blocks and barriers with its calls inlined", maxBlocks)
	}
	if spins(f, plan) {
		return nil, errors.New("a loop waits on atomic or volatile memory, which could hold up the lane that is to write it")
	}
	return plan, nil
}

// spins reports whether a loop branches on what it reads from memory that others may be
// changing. In lockstep, a lane that holds a lock would wait for those that spin on it.
func spins(f *ir.Func, plan *divergence.Plan) bool {
	polled := map[*ir.Value]bool{} // such reads, and what is computed from them
	isPolled := func(v *ir.Value) bool { return polled[v] }
	for before := -1; before < len(polled); {
		before = len(polled)
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				polls := v.Op.IsAtomic() || v.Op == ir.Load && v.Volatile
				if polls && plan.Loops[b] != nil || v.Op.IsPure() && slices.ContainsFunc(v.Args, isPolled) {
					polled[v] = true
				}
			}
			for _, e := range b.Exit.Edges {
				for i, arg := range e.Args {
					if polled[arg] {
						polled[e.To.Params[i]] = true
					}
				}
			}
		}
	}
	return slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool {
		return b.Exit.Kind == ir.Branch && plan.Loops[b] != nil && polled[b.Exit.Args[0]]
	})
}
