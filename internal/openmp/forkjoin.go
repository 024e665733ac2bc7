package openmp

// In a fork-join kernel, only the serial code is a coroutine. The initial thread runs it up to a parallel region,
// and then the whole group runs that region together, with real barriers:
//
//	A; parallel { B; barrier; C }; D      =>       point = 0
//	                                          top:  if (is_initial()) switch (point) { case 0: A; fork(1); break;
//	                                                                                   case 1: D; fork(0); }
//	                                                point = await_fork()              // a barrier
//	                                                switch (point) { case 0: return; case 1: B; barrier; C }
//	                                                barrier; goto top
//
// A region is thus the same code as a kernel that is written by hand, and is as fast.
// It must be known that every work-item reaches each of its barriers; see convergence.go.

import (
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// forkJoin is a writer's record of a fork-join kernel.
type forkJoin struct {
	forked, joined spirv.ID   // the labels that the serial code and the regions end at
	regionStarts   []spirv.ID // the label of region i+1
	regionEnds     []spirv.ID // the label of the serial code that follows it
}

// mayForkAndJoin reports whether a kernel's regions can have real barriers. If its team
// then has to be of one size, that is the second result, which is otherwise mostThreads.
func (x *expander) mayForkAndJoin(kernel spirv.ID, regions []region) (may bool, maxThreads uint32) {
	if !x.target.Managed || x.factsOf(kernel).has(polls) { // anyone else may launch a group that is larger than the team
		return false, 0
	}
	maxThreads = mostThreads
	for _, r := range regions {
		if !x.factsOf(r.function).has(waits | reduces) {
			continue
		}
		count, isConstant := x.Literal(r.threads)
		isWhole := isConstant && x.isConstant(r.condition, 1) && !x.factsOf(kernel).has(resizesTeams)
		if isWhole && count <= math.MaxInt32 { // else it is -1
			maxThreads = uint32(min(count, mostThreads))
			isWhole = count > 0 && !slices.ContainsFunc(regions, func(other region) bool { return !x.isConstant(other.threads, count) })
		}
		if !isWhole || !x.waitsTogether(r.function) {
			return false, 0
		}
	}
	return true, maxThreads
}

// forkAndJoin writes the loop over the regions, around the code that body writes.
func (w *writer) forkAndJoin(body func()) {
	b := w.b
	zero := w.Constant(32, 0)
	point := b.Variable(w.Int(32))
	top, serial, start, done := w.NewID(), w.NewID(), w.NewID(), w.NewID()
	w.forked = w.NewID()
	w.joined = w.NewID()
	b.Emit(spirv.OpStore, 0, point, zero)
	b.Emit(spirv.OpBranch, 0, top)

	b.Label(start)
	body()
	w.callRuntime("fork", zero)
	b.Emit(spirv.OpBranch, 0, w.forked)

	b.Label(top)
	b.Emit(spirv.OpBranchConditional, 0, w.isTrue(w.callRuntime("is_initial")), serial, w.forked)
	b.Label(serial)
	w.switchTo(b.Emit(spirv.OpLoad, w.Int(32), point), start, w.regionEnds)

	b.Label(w.forked)
	next := w.callRuntime("await_fork")
	b.Emit(spirv.OpStore, 0, point, next)
	w.switchTo(next, done, w.regionStarts)

	b.Label(w.joined)
	w.callRuntime("barrier")
	b.Emit(spirv.OpBranch, 0, top)
	b.Label(done)
	b.Emit(spirv.OpReturn, 0)
}

// forkRegion ends the serial code, writes a region that the group is to run, and starts the serial code that follows.
func (w *writer) forkRegion(function spirv.ID, region func()) {
	b := w.b
	start, inside, end := w.NewID(), w.NewID(), w.NewID()
	w.regionStarts = append(w.regionStarts, start)
	w.regionEnds = append(w.regionEnds, end)
	w.callRuntime("fork", w.Constant(32, uint64(len(w.regionStarts))))
	b.Emit(spirv.OpBranch, 0, w.forked)

	b.Label(start)
	w.callRuntime("enter_posted")
	if w.factsOf(function).has(waits | reduces) {
		w.callRuntime("take_whole_group")
	} else {
		b.Emit(spirv.OpBranchConditional, 0, w.isTrue(w.callRuntime("is_in_team")), inside, w.joined)
		b.Label(inside)
	}
	region()
	b.Emit(spirv.OpBranch, 0, w.joined)
	b.Label(end)
}

// switchTo branches to the label that a number from one up selects, or else to otherwise.
func (w *writer) switchTo(number, otherwise spirv.ID, labels []spirv.ID) {
	operands := []spirv.ID{number, otherwise}
	for i, label := range labels {
		operands = append(operands, spirv.ID(i+1), label)
	}
	w.b.Emit(spirv.OpSwitch, 0, operands...)
}

func (w *writer) isTrue(word spirv.ID) spirv.ID {
	return w.b.Emit(spirv.OpINotEqual, w.Bool(), word, w.Constant(32, 0))
}
