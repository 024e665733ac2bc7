package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A block that no lane wants is skipped. But where that depends on the lanes' data, the processor often mispredicts the
// skip, which costs more than a short block does. Such a block is predicated: it runs whenever the branch before
// it has, even with an empty mask. So it must have no effect then, and nothing in it may fault.

// findPredicated returns those blocks.
func (e *emitter) findPredicated() map[*ir.Block]bool {
	const longest = 32 // instructions
	predicated := map[*ir.Block]bool{}
	for _, b := range e.plan.Blocks {
		preds := e.plan.Graph.Preds[b]
		if len(preds) != 1 || !e.isErratic(preds[0]) || e.plan.Loops[preds[0]] != e.plan.Loops[b] || len(b.Values) > longest {
			continue
		}
		e.in = b
		groups := e.groupAccesses(b)
		needsLanes := func(v *ir.Value) bool { return !e.isFreeWhenIdle(v, groups[v]) }
		predicated[b] = e.onlyQueues(b) && !slices.ContainsFunc(b.Values, needsLanes)
	}
	return predicated
}

// onlyQueues reports whether b's exit does no more than have its lanes wait at later blocks, so that it passes no empty mask on.
func (a *analysis) onlyQueues(b *ir.Block) bool {
	if b.Exit.Kind != ir.Jump {
		return a.plan.Diverges(b)
	}
	to := b.Exit.Edges[0].To
	return !a.plan.Direct(b, to) && a.plan.Loops[to] == a.plan.Loops[b]
}

// isFreeWhenIdle reports whether an instruction is harmless and quick with an empty mask. g is its group, or nil.
func (e *emitter) isFreeWhenIdle(v *ir.Value, g *group) bool {
	if v.Op != ir.Load && v.Op != ir.Store {
		return v.Op.IsCheap() && !lacksVectorInstruction(v.Op) || v.Op == ir.Math && slices.Contains([]string{"fma", "zx_mad", "fabs", "copysign"}, v.Name)
	}
	p, size := v.Args[0], v.Accessed().Size()
	hasMask := e.target.Lanes >= avx512Lanes || e.target.Lanes == avx2Lanes && size >= 4
	isMasked := e.shape(p).Stride == int64(size) || g != nil && g.isMasked
	return hasMask && isMasked && !v.Volatile && (e.spaces.of(p)&global == 0 || e.wasJustAccessed(p))
}

// wasJustAccessed reports whether a block that dominates this one, in the same loop, accesses memory beside p.
// A masked access to other memory may miss the cache, or take long over a page that is not mapped.
func (e *emitter) wasJustAccessed(p *ir.Value) bool {
	at := addressOf(p)
	isBeside := func(v *ir.Value) bool {
		if v.Op != ir.Load && v.Op != ir.Store {
			return false
		}
		other := addressOf(v.Args[0])
		return other.terms == at.terms && max(other.constant-at.constant, at.constant-other.constant) < cacheLine
	}
	for b := e.in; b != e.plan.Blocks[0] && e.plan.Loops[b] == e.plan.Loops[e.in]; {
		b = e.plan.Graph.Dominator(b)
		if slices.ContainsFunc(b.Values, isBeside) {
			return true
		}
	}
	return false
}

// goOn ends the block in hand by going to the next one that may have lanes.
func (e *emitter) goOn(next *ir.Block) {
	t := e.blocks[next]
	if !e.predicated[next] || !e.plan.Graph.Dominates(e.plan.Graph.Preds[next][0], e.in) {
		e.Block.Exit = ir.JumpTo(t.resume)
		return
	}
	e.takeWaiting(t)
	e.Block.Exit = ir.JumpTo(t.body)
}

// needsNoMask reports whether whole vectors may be loaded at p. Work-group memory has abi.Margin around it, so one running lane is enough.
func (e *emitter) needsNoMask(p *ir.Value) bool {
	return e.spaces.of(p) == local && !e.predicated[e.in]
}
