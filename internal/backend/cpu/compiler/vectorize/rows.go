package vectorize

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
)

// A kernel without sub-group collectives may have any neighbours in a batch. This file chooses
// them by their cost: along x or along y, one row or several narrow ones, and how many.

// arrangement is a kernel's function, rewritten for one way to put its work-items in batches.
type arrangement struct {
	*analysis
	f                    *ir.Func
	groupSize            [3]uint64 // that the kernel requires, with the lanes' axis first
	isTransposed, isFlat bool
	estimate             // for as many work-items as a batch has lanes
}

// byRows vectorizes such a kernel.
func (j *job) byRows(k *ir.Kernel, f *ir.Func) error {
	best, err := j.arrange(k, f.Clone(), false)
	if err != nil {
		return err
	}
	// Only a group's collectives have unshared accesses so far, and they rely on the order of the work-items.
	isOrdered := f.HasAny(func(v *ir.Value) bool { return v.Unshared })
	isNarrow := best.busyShare(j.target.Lanes) < 1
	if !isOrdered && (best.scattered > 0 || isNarrow) && asksAlong(f, 1, ir.LocalID, ir.GlobalID) {
		const margin = 1.5 // as a launch may well have few work-items along y
		other, err := j.arrange(k, f, true)
		if err == nil && other.total*margin < best.total && (other.scattered*margin < best.scattered || isNarrow) {
			best = other
		}
	}
	switch {
	case best.f.Has(ir.Barrier): // which costs scalar code far more
	case best.writesApart():
		return errors.New("each work-item fills a stretch of memory of its own, which lanes would have to scatter to")
	case best.scalar < best.vector:
		return errors.New("it mostly gathers and scatters, which would take longer in lanes")
	}
	fuses := !best.isFlat && !needsWholeGroups(best.f, k)
	k.Reshapable = !fuses && k.GroupSize[0] == 0 && isSelfContained(best.f)
	final := j.finish(k, best.f, best.analysis, j.width(best, fuses))
	k.Transposed = best.isTransposed
	k.Flat = best.isFlat
	if fuses {
		k.Fuse = final.rowLength(best.f)
	}
	return nil
}

// arrange rewrites f for lanes along x, or along y. The driver then exchanges the two in each launch.
func (j *job) arrange(k *ir.Kernel, f *ir.Func, isTransposed bool) (*arrangement, error) {
	a := &arrangement{f: f, groupSize: k.GroupSize, isTransposed: isTransposed}
	if isTransposed {
		exchangeAxes(f)
		a.groupSize[0], a.groupSize[1] = a.groupSize[1], a.groupSize[0]
	}
	fuses := !needsWholeGroups(f, k)
	a.isFlat = !fuses && hasNarrowRows(a.groupSize, j.target.Lanes)
	if a.isFlat {
		flatten(f)
		specialize(f, a.groupSize, k.SubgroupSize)
		j.runner.Did("flatten", "runs the narrow rows of a group as one", f)
		opt.Func(j.runner, f)
	}
	var err error
	a.analysis, err = j.analyseFirst(f, k, j.target.Lanes, abi.MaxWideID)
	if err != nil {
		return nil, err
	}
	a.estimate = a.estimateCosts(j.target)
	if !fuses {
		share := a.busyShare(j.target.Lanes)
		a.total /= share
		a.scattered /= share
	}
	return a, nil
}

// width returns how many work-items a batch is to have. Fused groups fill any number of lanes. Otherwise a batch
// has to fit in a row: one of the required size, or that of a group of one dimension, which is seldom under 32.
func (j *job) width(a *arrangement, fuses bool) uint64 {
	const usualRow = 32
	lanes := j.target.Lanes * a.interleaving(a.f, j.target, len(j.outlined) > 0)
	if fuses || lanes == j.target.Lanes {
		return lanes
	}
	row := a.groupSize[0]
	if row == 0 && !a.hasRows {
		row = usualRow
	}
	for ; lanes > j.target.Lanes && row > 0; lanes /= 2 {
		// With more lanes, a part of the local id may no longer be uniform.
		if row%lanes == 0 && analyse(a.plan.Reset(), lanes, a.facts).estimateCosts(j.target).scattered == 0 {
			return lanes
		}
	}
	return j.target.Lanes
}

// needsWholeGroups reports whether f can tell neighbouring groups along x apart.
func needsWholeGroups(f *ir.Func, k *ir.Kernel) bool {
	return f.Has(ir.Barrier) || asksAlong(f, 0, ir.LocalID, ir.GroupID) || usesLocalMemory(f, k)
}

func usesLocalMemory(f *ir.Func, k *ir.Kernel) (uses bool) {
	local := f.ParamsOf(k.Args, ir.ArgLocal)
	for _, b := range f.Blocks {
		b.Operands(func(v **ir.Value) { uses = uses || (*v).Op == ir.LocalAddr || local[*v] })
	}
	return uses
}

// isSelfContained reports whether a function that calls no other would do the same in a binary of its own. It would
// if all that it does with the module's variables is to load from plain tables.
func isSelfContained(f *ir.Func) bool {
	contained := true
	check := func(operand *ir.Value, isLoadedFrom bool) {
		switch root := operand.Root(); root.Op {
		case ir.FuncAddr:
			contained = false
		case ir.GlobalAddr:
			contained = contained && isLoadedFrom && root.Global.IsPlainTable()
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for i, arg := range v.Args {
				check(arg, i == 0 && (v.Op == ir.PtrAdd || v.Op == ir.Load))
			}
		}
		b.Exit.Operands(func(operand **ir.Value) { check(*operand, false) })
	}
	return contained
}
