package barrier

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

const (
	maxSize = 1 << 18 // instructions of a kernel after inlining
	// Only a kernel can pause, so a recursion that has a barrier is unrolled, as
	// deep as these allow.
	maxDepth, maxUnrolled = 64, 1 << 13
)

// calls knows which functions may reach a barrier.
type calls struct {
	waits     map[*ir.Func]bool
	recursive map[*ir.Func]bool // those of them that may call a recursion that does
}

// findWaiting finds the functions that may reach a barrier. Indirect calls that may
// lead to one get a direct call beside them, which can be inlined.
func findWaiting(m *ir.Module) calls {
	c := calls{map[*ir.Func]bool{}, map[*ir.Func]bool{}}
	if !slices.ContainsFunc(m.Funcs, func(f *ir.Func) bool { return f.Has(ir.Barrier) }) {
		return c
	}
	addressTaken := m.Prune()
	callers := map[*ir.Func][]*ir.Func{}
	indirect := []*ir.Func(nil)
	var work []*ir.Func
	wait := func(f *ir.Func) {
		if !c.waits[f] {
			c.waits[f] = true
			work = append(work, f)
		}
	}
	for _, f := range m.Funcs {
		for v := range f.Values {
			if v.Op == ir.Call {
				callers[v.Func] = append(callers[v.Func], f)
			}
		}
		if f.Has(ir.CallIndirect) {
			indirect = append(indirect, f)
		}
		if f.Has(ir.Barrier) {
			wait(f)
		}
	}
	waitingCalls := map[*ir.Func]int{} // that each function makes
	for i := 0; i < len(work); i++ {
		f := work[i]
		for _, caller := range indirect {
			if !addressTaken[f] {
				break
			}
			mayCall := devirtualize(caller, f)
			if mayCall {
				callers[f] = append(callers[f], caller)
			}
		}
		for _, caller := range callers[f] {
			waitingCalls[caller]++
			wait(caller)
		}
	}
	// Remove the functions from the leaves up. Those that remain reach a recursion.
	ends := slices.DeleteFunc(slices.Clone(work), func(f *ir.Func) bool { return waitingCalls[f] > 0 })
	for i := 0; i < len(ends); i++ {
		for _, caller := range callers[ends[i]] {
			waitingCalls[caller]--
			if waitingCalls[caller] == 0 {
				ends = append(ends, caller)
			}
		}
	}
	for _, f := range work {
		c.recursive[f] = waitingCalls[f] > 0
	}
	return c
}

// devirtualize turns each of f's indirect calls that has callee's type into
// "if the pointer is callee, call that directly, and else call the pointer".
func devirtualize(f, callee *ir.Func) (found bool) {
	sameType := func(a, b *ir.Value) bool { return a.Type == b.Type }
	results := map[*ir.Value][]ir.Variable{}
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.Result && results[v.Args[0]] != nil {
			return b.Get(results[v.Args[0]][v.Imm])
		}
		if v.Op != ir.CallIndirect || !slices.EqualFunc(v.Args[1:], callee.Params(), sameType) || !slices.Equal(v.Results, callee.Results) {
			return nil
		}
		found = true
		for _, t := range v.Results {
			results[v] = append(results[v], f.NewVariable(t))
		}
		call := func(call ir.Value) func() *ir.Value {
			return func() *ir.Value {
				call.Args = slices.Clone(call.Args)
				for i, result := range b.Call(&call) {
					b.Set(results[v][i], result)
				}
				return nil
			}
		}
		b.Choose(b.Do(ir.Eq, v.Args[0], &ir.Value{Op: ir.FuncAddr, Type: ir.Ptr, Func: callee}),
			call(ir.Value{Op: ir.Call, Func: callee, Args: v.Args[1:], Results: v.Results}), call(*v))
		return v
	})
	f.Order()
	return found
}

// inline brings every barrier that f can reach into it.
func (c calls) inline(f *ir.Func) error {
	depth := map[*ir.Func]int{}
	inline.Calls(f, f.Size()+maxUnrolled, func(callee *ir.Func) bool {
		depth[callee]++
		return c.recursive[callee] && depth[callee] <= maxDepth
	})
	fits := inline.Calls(f, maxSize, func(callee *ir.Func) bool { return c.waits[callee] && !c.recursive[callee] })
	if !fits {
		return fmt.Errorf("OpControlBarrier under more than %d inlined instructions is not supported by the CPU device", maxSize)
	}
	return nil
}

// trapRemaining makes the barriers that are still behind a call fail the launch.
func (calls) trapRemaining(m *ir.Module) {
	for _, f := range m.Funcs {
		for _, b := range f.Blocks {
			if at := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Barrier }); at >= 0 {
				b.Exit = ir.Exit{Kind: ir.Trap, Text: "a barrier is deeper in a recursion than the CPU device supports", Pos: b.Values[at].Pos}
				b.Values = b.Values[:at]
			}
		}
		f.Order()
	}
	m.Prune()
}
