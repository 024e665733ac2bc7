// Package vectorize runs neighbouring work-items along x in the lanes of vectors, as a SIMD batch.
//
// A C compiler won't vectorize an outer loop around a divergent inner one, which is the usual
// shape of a kernel. So this package does whole-function vectorization. A uniform value stays a
// scalar. So does an affine one: only lane 0's is computed, and an address whose stride is the
// size of its element needs no gather. For a[id] += 1:
//
//	%id:i64 = query[global_id x]        %id:i64 = query[global_id x]
//	%n:i64 = mul %id, 4:i64             %n:i64 = mul %id, 4:i64
//	%p:ptr = ptradd %a, %n              %p:ptr = ptradd %a, %n
//	%x:i32 = load %p                    %x:<i32> = load %p, %mask
//	%y:i32 = add %x, 1:i32              %y:<i32> = add %x, 1:<i32>
//	store %p, %y                        store %p, %y, %mask
//
// Where lanes disagree on a branch, each side runs under a mask, as package divergence plans it.
// Where a stride is speculative, the batch checks it, and falls back on a gather or a scatter.
//
// This is sound because work-items may run in any order between barriers, and so in lockstep.
// Whatever has an effect or may fault is masked. A kernel that could tell the difference, as by
// spinning on a lock, is left scalar.
package vectorize

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/stripmine"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/vectormath"
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Target describes the processor's vectors.
type Target struct {
	Lanes     uint64 // of 32 bits, in a register
	Registers int
	FMA       bool     // it has a fused multiply-add
	Maths     []string // the C library's functions that it has for vectors
	// RoughMaths are more of those, which are accurate enough only for a float that is computed as a double.
	RoughMaths []string
}

const (
	maxSize    = 1 << 15 // instructions after inlining
	maxBlocks  = 1 << 9  // the work grows with their square where branches nest
	maxPrivate = 1 << 20 // bytes of stack for all lanes' private memory
)

// Kernel gives k a vectorized function. Otherwise it leaves k alone, and the error says why.
func Kernel(r *pass.Runner, m *ir.Module, k *ir.Kernel, target Target) error {
	f, err := prepare(r, k, target)
	if err != nil {
		return err
	}
	// Only collectives have unshared accesses so far, and they rely on the order of the work-items.
	ordered := slices.ContainsFunc(slices.Collect(f.Values), func(v *ir.Value) bool { return v.Unshared })
	markUnshared(f, k.Args)
	streams := stripmine.Streams(f)
	// Slots may be about to be interleaved, which changes their strides.
	maps.DeleteFunc(streams, func(v *ir.Value, _ stripmine.Stream) bool { return v.Args[0].Root().Op == ir.SlotAddr })
	plan, err := planControlFlow(f)
	if err != nil {
		return err
	}

	// A trial analysis decides the axis, whether vectors pay, and how many lanes to take.
	trial := analyse(plan, target.Lanes, streams)
	transposed := false
	if !ordered {
		if other := trial.transposed(f); other != nil {
			trial, transposed = other, true
		}
	}
	hasBarrier := f.Has(ir.Barrier)
	if !hasBarrier && trial.writesApart() {
		return errors.New("each work-item fills a stretch of memory of its own, which lanes would have to scatter to")
	}
	lanes := target.Lanes
	fuses := !hasBarrier && !asks(f, ir.LocalID, ir.GroupID) && !usesLocalMemory(f, k)
	if fuses {
		lanes *= trial.interleaving(f, target)
	}
	if size := privateSize(f); size*lanes > maxPrivate {
		return fmt.Errorf("it has %d bytes of private memory", size)
	}

	replicateSlots(f, lanes)
	plan, _ = divergence.New(f) // it has succeeded once already
	r.Did("replicate-slots", "gives each lane its own private memory, and normalizes the loops", f)
	final := analyse(plan, lanes, streams)
	vectorized := m.AddFunc(emit(f, k.Args, final, target))
	vectorized.Order()
	r.Did("vectorize", "emits the function for a SIMD batch", vectorized)
	opt.Func(r, vectorized)
	k.Func = vectorized
	k.Transposed = transposed
	if fuses {
		k.Fuse = final.rowLength(f)
	}
	return nil
}

// prepare returns a copy of the kernel's function, with its calls, short copies and maths functions expanded.
func prepare(r *pass.Runner, k *ir.Kernel, target Target) (*ir.Func, error) {
	if k.SubgroupSize > 1 {
		return nil, fmt.Errorf("it requires sub-groups of %d", k.SubgroupSize)
	}
	if err := checkCallees(k.Func); err != nil {
		return nil, err
	}
	f := k.Func.Clone()
	fits := inline.Calls(f, maxSize, func(*ir.Func) bool { return true })
	if !fits {
		return nil, fmt.Errorf("it has over %d instructions with its calls inlined", maxSize)
	}
	r.Did("inline", "inlines every call into a copy of the kernel", f)
	opt.Func(r, f)
	r.Run(opt.ExpandSmallCopies, f)
	if target.FMA {
		r.Run(vectormath.Expand, f)
	}
	opt.Func(r, f)
	if !asks(f, ir.LocalID, ir.GlobalID) {
		return nil, errors.New("it doesn't ask for its work-item's id along x")
	}
	return f, nil
}

// analysis is what is known of a scalar function, for batches of some number of lanes.
type analysis struct {
	*affine.Lanes
	plan    *divergence.Plan
	lanes   uint64
	streams map[*ir.Value]stripmine.Stream
	hasRows bool // it asks for an id along y or z
}

func analyse(plan *divergence.Plan, lanes uint64, streams map[*ir.Value]stripmine.Stream) *analysis {
	batch := affine.Batch{Lanes: lanes, MaxGroupSize: abi.MaxGroupSize, MaxID: abi.MaxWideID}
	a := &analysis{Lanes: affine.AcrossLanes(plan, batch), plan: plan, lanes: lanes, streams: streams}
	for _, b := range plan.Blocks {
		for _, v := range b.Values {
			fact, dimension := v.Queried()
			if v.Op == ir.Query && dimension > 0 && (fact == ir.GlobalID || fact == ir.LocalID) {
				a.hasRows = true
			}
		}
	}
	return a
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
