package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file estimates how long a batch takes, in units of one gather from the nearest cache.
// Nothing in it is needed for a right result.

const (
	// gatherLanes scales a work-item's cost to a batch's. It serves for any number of lanes, as a gather's time grows with that too.
	gatherLanes = 16
	vectorCost  = 1.0 / 40 // of an instruction
	// A scalar instruction is cheaper still, but a batch's work takes one for each lane.
	scalarCost        = 1.0 / 70
	itemCost          = 10 * scalarCost // of moving on to the next work-item
	mispredictionCost = 0.3             // of a branch on each work-item's own data, on average
	// A gather from a buffer may touch a cache line for each lane, and those lines may evict each other.
	farCost = 3
	// A window does a gather's work once in several iterations. A test for nearby elements often saves it.
	windowCost, nearbyCost = 0.25, 0.6
	lookupCost             = 0.3
	leastShare             = 0.2 // of the lanes that run a block, as nested conditions tend to agree
	loopIterations         = 8   // that a loop is taken to have
)

// estimate has the costs of a batch.
type estimate struct {
	vector float64 // of its instructions, if all the memory is in the nearest cache
	scalar float64 // the same, one work-item at a time
	// scattered is the cost of the accesses to elements that are not consecutive, and total is vector with that. Both allow for cache misses.
	scattered, total float64
}

func (a *analysis) estimateCosts(target Target) (e estimate) {
	shares, lookups := a.activeShares(), a.findLookups(target)
	e.scalar = itemCost * gatherLanes
	for _, b := range a.plan.Blocks {
		if a.isRare(b) {
			continue
		}
		weight := 1.0
		for l := a.plan.Loops[b]; l != nil; l = l.Parent {
			weight *= loopIterations
		}
		near, far := a.scatteredCost(b, target, lookups)
		instructions := float64(len(b.Values))
		each := scalarCost * scalarInstructions(b)
		if a.isErratic(b) {
			each += mispredictionCost
		}
		e.vector += weight * (vectorCost*instructions + near)
		e.scalar += weight * max(shares[b], leastShare) * each * gatherLanes
		e.scattered += weight * far
		e.total += weight * (vectorCost*instructions + far)
	}
	return e
}

// scalarInstructions counts those of a block. The arithmetic of an address is part of its access, and a division counts as several.
func scalarInstructions(b *ir.Block) (count float64) {
	const slow = 16
	for _, v := range b.Values {
		switch {
		case v.Op == ir.PtrAdd, v.Op == ir.Bitcast, v.Extends(), v.Op == ir.Mul && v.Type == ir.I64 && v.Args[1].Op == ir.Const:
		case v.Op == ir.FDiv, v.Op.IsDivision(), v.Op == ir.Math && len(v.Args) < 3 && v.Name != "fabs":
			count += slow
		default:
			count++
		}
	}
	return count
}

// activeShares estimates the share of the lanes that run each block. Half of them take each side
// of an erratic branch. In a loop that has such an exit, half are waiting for the slowest.
func (a *analysis) activeShares() map[*ir.Block]float64 {
	shares := map[*ir.Block]float64{a.plan.Blocks[0]: 1}
	leaves := func(from *ir.Block, e ir.Edge) bool { return !a.plan.Loops[from].Contains(a.plan.Loops[e.To]) }
	isExit := func(b *ir.Block) bool {
		return slices.ContainsFunc(b.Exit.Edges, func(e ir.Edge) bool { return leaves(b, e) })
	}
	entering := map[*ir.Loop]float64{}
	for _, b := range a.plan.Blocks {
		l := a.plan.Loops[b]
		if l != nil && l.Header == b {
			entering[l] = shares[b]
			if slices.ContainsFunc(a.plan.Within(l), func(in *ir.Block) bool { return a.plan.Loops[in] == l && isExit(in) && a.isErratic(in) }) {
				shares[b] /= 2
			}
		}
		for _, e := range b.Exit.Edges {
			share := shares[b]
			switch {
			case l != nil && e.To == l.Header:
				continue
			case leaves(b, e):
				share = entering[l]
			case a.isErratic(b) && !isExit(b):
				share /= 2
			}
			shares[e.To] = min(shares[e.To]+share, max(shares[a.plan.Graph.Dominator(e.To)], share))
		}
	}
	return shares
}

// scatteredCost is for a block's accesses to elements that are not consecutive, without and with cache misses.
func (a *analysis) scatteredCost(b *ir.Block, target Target, lookups map[*ir.Value]*lookup) (near, far float64) {
	planner := &emitter{analysis: a, target: target, in: b}
	groups := planner.groupAccesses(b)
	for _, v := range b.Values {
		if v.Op != ir.Load && v.Op != ir.Store || a.isConsecutive(v, b) {
			continue
		}
		cost := 1.0
		switch stride, isRegular := a.guessedStride(v.Args[0]); {
		case a.hasWindow(v):
			cost = windowCost
		case groups[v] != nil:
			cost = groups[v].cost / float64(len(groups[v].members))
		case lookups[v] != nil:
			near += lookupCost
			far += lookupCost
			continue
		case isRegular && uint64(stride) <= v.Accessed().Size():
			near -= 1 - nearbyCost
		}
		near += cost
		if a.apart(v) && a.spaces.of(v.Args[0])&global != 0 {
			cost *= farCost
		}
		far += cost
	}
	return near, far
}

// busyShare estimates the share of the lanes that have a work-item, if a batch stays within its group.
func (a *arrangement) busyShare(lanes uint64) float64 {
	row := a.groupSize[0]
	switch {
	case a.isFlat:
		row *= a.groupSize[1] * a.groupSize[2]
	case row != 0:
	case asksAlong(a.f, 1, ir.LocalID) && !asksAlong(a.f, 0, ir.LocalID): // its groups are likely to be columns
		row = 1
	default:
		return 1
	}
	return float64(row) / float64((row+lanes-1)/lanes*lanes)
}

// gainsByRegisters reports whether a loop with these loads and stores is worth a copy that accumulates in registers.
// A store of consecutive elements costs little, unless it is read back or keeps a load from having a window.
func (a *analysis) gainsByRegisters(accesses []*ir.Value) bool {
	return slices.ContainsFunc(accesses, func(v *ir.Value) bool {
		isReadBack := func(other *ir.Value) bool { return other.Op == ir.Store && other.Args[0] == v.Args[0] }
		return a.apart(v) || v.Op == ir.Load && slices.ContainsFunc(accesses, isReadBack)
	})
}
