// Package widen puts neighbouring work-items along x in the lanes of vectors.
//
// A value that is the same in every lane stays a scalar. So does one that rises
// by a constant from lane to lane: only lane 0's is computed, and an address of
// that shape is loaded from without a gather. Where lanes disagree on a branch,
// each side runs under a mask, as package flow plans it.
package widen

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/flow"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/strip"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
)

// Target describes the processor's vectors.
type Target struct {
	Lanes     uint64 // of 32 bits, in a register
	Registers int
	FMA       bool     // it multiplies and adds in one step
	Maths     []string // the C library's functions that it has for vectors
	// RoughMaths are more of those, which are accurate enough only for a float that is computed as a double.
	RoughMaths []string
}

const (
	maxSize    = 1 << 15 // instructions after inlining
	maxBlocks  = 1 << 9  // as the work grows with their square where branches nest
	maxPrivate = 1 << 20 // bytes of stack for all lanes' private memory
)

// Kernel gives k a widened function, or leaves it alone and says why.
func Kernel(m *ir.Module, k *ir.Kernel, target Target) error {
	if k.SubgroupSize > 1 {
		return fmt.Errorf("it requires sub-groups of %d", k.SubgroupSize)
	}
	if err := checkCallees(k.Func); err != nil {
		return err
	}
	f := k.Func.Clone()
	if !inline.Calls(f, maxSize, func(*ir.Func) bool { return true }) {
		return fmt.Errorf("it has over %d instructions with its calls inlined", maxSize)
	}
	opt.Func(f)
	opt.ExpandSmallBlocks(f)
	if target.FMA {
		expandMaths(f)
	}
	opt.Func(f)
	// Collectives count on the order of the work-items.
	ordered := slices.ContainsFunc(slices.Collect(f.Values), func(v *ir.Value) bool { return v.Unshared })
	opt.MarkUnshared(f, k.Args)
	if !asks(f, ir.LocalID, ir.GlobalID) {
		return errors.New("it doesn't ask for its work-item's id along x")
	}
	streams := strip.Streams(f)
	maps.DeleteFunc(streams, func(v *ir.Value, _ strip.Stream) bool { return v.Args[0].Root().Op == ir.SlotAddr }) // which may be interleaved
	plan, ok := flow.New(f)
	if !ok {
		return errors.New("it has a loop with several entries")
	}
	barriers := slices.DeleteFunc(slices.Collect(f.Values), func(v *ir.Value) bool { return v.Op != ir.Barrier })
	if len(plan.Blocks)+len(barriers) > maxBlocks {
		return fmt.Errorf("it has over %d blocks and barriers with its calls inlined", maxBlocks)
	}
	if spins(f, plan) {
		return errors.New("a loop waits on atomic or volatile memory, which could hold up the lane that is to write it")
	}
	lanes, trial, transposed := target.Lanes, analyse(plan, target.Lanes, streams), false
	if !ordered {
		if other := trial.transposed(f); other != nil {
			trial, transposed = other, true
		}
	}
	fuses := !f.Has(ir.Barrier) && !asks(f, ir.LocalID, ir.GroupID) && !usesLocalMemory(f, k)
	if len(barriers) == 0 && trial.writesApart() {
		return errors.New("each work-item fills a stretch of memory of its own, which lanes would have to scatter to")
	}
	if fuses {
		lanes *= trial.interleaving(f, target)
	}
	if size := privateSize(f); size*lanes > maxPrivate {
		return fmt.Errorf("it has %d bytes of private memory", size)
	}
	spreadPrivateMemory(f, lanes)
	plan, _ = flow.New(f)
	a := analyse(plan, lanes, streams)
	wide := emit(f, k.Args, a, target)
	opt.Func(wide)
	k.Func, k.Transposed = m.AddFunc(wide), transposed
	if fuses {
		k.Fuse = a.rowLength(f)
	}
	return nil
}

// checkCallees refuses what has to be done for one work-item at a time.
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
			switch {
			case v.Op == ir.Call:
				if err := visit(v.Func); err != nil {
					return err
				}
			case v.Op == ir.CallIndirect:
				return errors.New("it calls through a function pointer")
			case v.Op == ir.Host:
				return errors.New("it calls " + v.Name)
			case v.Op == ir.OpenMP:
				return errors.New("it calls OpenMP's runtime")
			case v.Op == ir.Barrier && v.Imm == ir.ScopeSubgroup:
				return errors.New("it uses sub-groups, in an image that requires some to be larger than one")
			}
		}
		state[f] = done
		return nil
	}
	return visit(root)
}

// asks reports whether f asks for any of the facts along x.
func asks(f *ir.Func, facts ...ir.Fact) bool {
	for v := range f.Values {
		if fact, dimension := v.Queried(); v.Op == ir.Query && dimension == 0 && slices.Contains(facts, fact) {
			return true
		}
	}
	return false
}

func usesLocalMemory(f *ir.Func, k *ir.Kernel) (uses bool) {
	local := f.ParamsOf(k.Args, ir.ArgLocal)
	for _, b := range f.Blocks {
		b.Operands(func(v **ir.Value) { uses = uses || (*v).Op == ir.LocalAddr || local[*v] })
	}
	return uses
}

// spins reports whether a loop branches on what it reads from memory that
// others may be changing.
func spins(f *ir.Func, plan *flow.Plan) bool {
	watched := map[*ir.Value]bool{}
	for before := -1; before < len(watched); {
		before = len(watched)
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				reads := v.Op >= ir.AtomicLoad && v.Op <= ir.AtomicCAS || v.Op == ir.Load && v.Volatile
				if reads && plan.Loops[b] != nil || v.Op.IsPure() && slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return watched[x] }) {
					watched[v] = true
				}
			}
			for _, e := range b.Exit.Edges {
				for i, arg := range e.Args {
					if watched[arg] {
						watched[e.To.Params[i]] = true
					}
				}
			}
		}
	}
	return slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool {
		return b.Exit.Kind == ir.Branch && plan.Loops[b] != nil && watched[b.Exit.Args[0]]
	})
}
