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
// A kernel with sub-group collectives gets one sub-group in each batch; see collective.go.
// Whatever has an effect or may fault is masked. A kernel that could tell the difference, as by
// spinning on a lock, is left scalar.
package vectorize

import (
	"errors"
	"fmt"
	"maps"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/stripmine"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/subgroup"
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/loops"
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

// avx512Lanes is the Lanes of a target that has masks for every type, and shifts of halves.
const avx512Lanes = 16

// avx2Lanes is that of one that has masked loads and stores only for 32 and 64 bits. A narrower one has none.
const avx2Lanes = 8

const (
	maxSize    = 1 << 15 // instructions after inlining
	maxBlocks  = 1 << 9  // the work grows with their square where branches nest
	maxPrivate = 1 << 20 // bytes of stack for all lanes' private memory
)

// Kernel gives k a vectorized function. Otherwise it leaves k alone, and the error says why.
func Kernel(r *pass.Runner, m *ir.Module, k *ir.Kernel, target Target) error {
	f, err := prepare(r, k)
	if err != nil {
		return err
	}
	job := &job{runner: r, module: m, target: target}
	if isLockstep(f) {
		return job.bySubgroups(k, f)
	}
	r.Run(subgroup.DeriveIDs, f)
	job.simplify(k, f)
	if !asksAlong(f, 0, ir.LocalID, ir.GlobalID) {
		return errors.New("it doesn't ask for its work-item's id along x")
	}
	return job.byRows(k, f)
}

// prepare returns a copy of the kernel's function, with its calls and short copies expanded.
func prepare(r *pass.Runner, k *ir.Kernel) (*ir.Func, error) {
	if err := checkCallees(k.Func); err != nil {
		return nil, err
	}
	f := k.Func.Clone()
	fits := inline.Calls(f, maxSize, func(*ir.Func) bool { return true })
	if !fits {
		return nil, fmt.Errorf("it has over %d instructions with its calls inlined", maxSize)
	}
	if k.SubgroupSize == 1 {
		dropCollectives(f)
	}
	r.Did("inline", "inlines every call into a copy of the kernel", f)
	opt.Func(r, f)
	r.Run(loops.RecognizeAtomicAdds, f)
	r.Run(loops.RebasePointers, f)
	r.Run(expandPrivateBlocks, f)
	r.Run(opt.ExpandSmallCopies, f)
	opt.Func(r, f)
	return f, nil
}

// job has what is the same for all the versions of a kernel.
type job struct {
	runner *pass.Runner
	module *ir.Module
	target Target
	// outlined has the maths functions that the version in hand calls, and doesn't expand.
	outlined   map[mathsFunction]bool
	batchDepth int // as in facts
}

// simplify does what is left to do to the scalar function, once its ids are settled.
func (j *job) simplify(k *ir.Kernel, f *ir.Func) {
	specialize(f, k.GroupSize, k.SubgroupSize)
	j.runner.Did("specialize", "makes constants of the sizes that the kernel requires", f)
	opt.Func(j.runner, f)
	loops.Unroll(j.runner, f)
	j.outlined = j.expandMaths(f)
}

// bySubgroups vectorizes a kernel so that each batch is one sub-group. In most launches a sub-group lies within
// a row of its group, so its ids along y and z are uniform. The other launches need a flat version.
func (j *job) bySubgroups(k *ir.Kernel, f *ir.Func) error {
	const fewestLanes = 4
	size := k.GroupSize
	switch {
	case k.SubgroupSize < fewestLanes:
		return fmt.Errorf("its sub-groups of %d are narrower than a vector", k.SubgroupSize)
	case !asksAlongAnAxis(f), size[0]%k.SubgroupSize != 0 && size[1]*size[2] > 1:
		return j.subgroupVersion(k, f, true, anyID)
	case size[0] != 0:
		return j.subgroupVersion(k, f, false, anyID)
	}
	flat := *k
	if err := j.subgroupVersion(&flat, f.Clone(), true, anyID); err != nil {
		return err
	}
	if err := j.subgroupVersion(k, f, false, abi.MaxWideID); err != nil {
		return err
	}
	k.Fallback = uint64(len(j.module.Kernels))
	j.module.Kernels = append(j.module.Kernels, &flat)
	return nil
}

// anyID bounds the ids of every launch: 32 bits of groups, each of abi.MaxGroupSize, and an offset.
const anyID = 1 << 46

func (j *job) subgroupVersion(k *ir.Kernel, f *ir.Func, isFlat bool, maxID int64) error {
	if isFlat {
		flatten(f)
	}
	numberLanes(f)
	j.simplify(k, f)
	trial, err := j.analyseFirst(f, k, k.SubgroupSize, maxID)
	if err != nil {
		return err
	}
	j.finish(k, f, trial, k.SubgroupSize)
	k.Flat = isFlat
	k.TakesAnyID = maxID == anyID
	return nil
}

// analyseFirst makes a trial analysis of f, once it has private memory for so many lanes, and its costly accumulators are in registers.
func (j *job) analyseFirst(f *ir.Func, k *ir.Kernel, lanes uint64, maxID int64) (*analysis, error) {
	if size := privateSize(f); size*lanes > maxPrivate {
		return nil, fmt.Errorf("it has %d bytes of private memory", size)
	}
	replicateSlots(f, lanes)
	j.runner.Did("replicate-slots", "gives each lane its own private memory", f)
	trial, err := j.analyseAsItIs(f, k, lanes, maxID)
	if err != nil {
		return nil, err
	}
	fused := j.runner.Run(pass.Pass{Name: "fuse-updates", Does: "has each lane update a scattered byte in one step", Run: trial.fuseUpdates}, f)
	promoted := loops.PromoteAccumulators(f, trial.gainsByRegisters)
	if promoted {
		j.runner.Did("promote-accumulators", "gives loops a copy that accumulates in registers", f)
	}
	if !fused && !promoted {
		return trial, nil
	}
	opt.Func(j.runner, f)
	return j.analyseAsItIs(f, k, lanes, maxID)
}

// analyseAsItIs refuses control flow that can't be vectorized.
func (j *job) analyseAsItIs(f *ir.Func, k *ir.Kernel, lanes uint64, maxID int64) (*analysis, error) {
	spaces := findSpaces(f, k.Args)
	spaces.markUnshared(f)
	streams := stripmine.Streams(f)
	// Private memory is in the cache, and interleaved if it can be.
	maps.DeleteFunc(streams, func(v *ir.Value, _ stripmine.Stream) bool { return v.Args[0].Root().Op == ir.SlotAddr })
	plan, err := planControlFlow(f)
	if err != nil {
		return nil, err
	}
	return analyse(plan, lanes, facts{maxID, streams, spaces, j.batchDepth}), nil
}

// finish emits the function for batches of so many lanes, and gives it to k. If f has private memory, the lanes must be the trial's.
func (j *job) finish(k *ir.Kernel, f *ir.Func, trial *analysis, lanes uint64) *analysis {
	final := trial
	if lanes != trial.lanes {
		final = analyse(trial.plan.Reset(), lanes, trial.facts)
	}
	callees := map[mathsFunction]*ir.Func{}
	for v := range f.Values {
		if name := calledBy(v); v.Op == ir.Math && j.outlined[name] && callees[name] == nil {
			callees[name] = j.outline(v, lanes)
		}
	}
	vectorized := j.module.AddFunc(emit(f, final, j.target, callees, lanesInRow))
	vectorized.Order()
	j.runner.Did("vectorize", "emits the function for a SIMD batch", vectorized)
	j.runner.Run(subgroup.DeriveIDs, vectorized)
	opt.Func(j.runner, vectorized)
	if j.runner.Run(keepRecords, vectorized) {
		opt.Simplify(j.runner, vectorized)
	}
	k.Func = vectorized
	return final
}

// analysis is what is known of a scalar function, for batches of some number of lanes.
type analysis struct {
	*affine.Lanes
	facts
	plan    *divergence.Plan
	lanes   uint64
	hasRows bool                // it asks for an id along y or z
	guesses map[*ir.Value]int64 // see guessStrides
}

// facts are what is known of it for any number.
type facts struct {
	maxID   int64
	streams map[*ir.Value]stripmine.Stream
	spaces  spaces
	// batchDepth is zero for a kernel. An outlined function runs its own batches, in loops that are nested so deep.
	batchDepth int
}

func analyse(plan *divergence.Plan, lanes uint64, known facts) *analysis {
	batch := affine.Batch{Lanes: lanes, MaxGroupSize: abi.MaxGroupSize, MaxID: known.maxID}
	a := &analysis{Lanes: affine.AcrossLanes(plan, batch), facts: known, plan: plan, lanes: lanes}
	for _, b := range plan.Blocks {
		for _, v := range b.Values {
			fact, dimension := v.Queried()
			if v.Op == ir.Query && dimension > 0 && (fact == ir.GlobalID || fact == ir.LocalID) {
				a.hasRows = true
			}
		}
	}
	a.guessStrides()
	return a
}
