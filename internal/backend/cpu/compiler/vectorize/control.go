package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file emits the control flow. Each scalar block becomes a body, which runs under a mask,
// and has a variable for the lanes that wait to run it. A divergent branch adds its lanes to
// the variables of both targets, and goes on to the earliest block that may have any.

// emitter writes the vectorized function. A block that no lane wants is skipped, so a definition no
// longer dominates its uses. Values therefore go between blocks in variables, which mem2reg removes.
type emitter struct {
	*analysis
	ir.Builder
	values
	dependence
	target     Target
	hasBarrier bool
	outlined   map[mathsFunction]*ir.Func

	in        *ir.Block   // the block being vectorized
	mask      *ir.Value   // the lanes that are running it
	entryMask *ir.Value   // the lanes that have a work-item
	running   ir.Variable // carries the mask from one block to the next
	blocks    map[*ir.Block]*vectorBlock
	// commonExits has the plan's CommonExit of each loop that has been entered.
	commonExits map[*ir.Loop]*ir.Block
	entries     map[*ir.Loop]*ir.Block    // the block that was emitted in front of each
	windows     map[*ir.Value]ir.Variable // for each load that has a window, the column to read next
	sweeps      map[*ir.Value]ir.Variable // see prefetchNextBatch

	lookups    map[*ir.Value]*lookup
	predicated map[*ir.Block]bool
	joins      map[*ir.Block]*ir.Block // see expectAtJoin
	shares     map[*ir.Block]float64   // see activeShares
	bypassing  map[*ir.Value]bool      // the stores that may bypass the caches
	isHuge     *ir.Value               // whether they should
	prefetched []address               // the streams that have a prefetch
	operands   *ir.Value               // memory for those of an outlined function, or nil
	copies     *ir.Value               // memory for copies of records, or nil
	spare      *ir.Value               // memory for the lanes that are not running to access, or nil
}

// vectorBlock is the counterpart of a scalar block.
type vectorBlock struct {
	body    *ir.Block
	resume  *ir.Block   // runs the body if any lane waits for it
	waiting ir.Variable // the mask of those lanes
}

// emit returns the vectorized counterpart of f.
func emit(f *ir.Func, a *analysis, target Target, outlined map[mathsFunction]*ir.Func, entryMask func(*ir.Builder) *ir.Value) *ir.Func {
	vectorized := &ir.Func{Name: f.Name, Slots: f.Slots, Lanes: a.lanes}
	e := &emitter{analysis: a, target: target, outlined: outlined, Builder: ir.Builder{Func: vectorized, Block: vectorized.NewBlock()}}
	e.blocks = map[*ir.Block]*vectorBlock{}
	e.commonExits = map[*ir.Loop]*ir.Block{}
	e.entries = map[*ir.Loop]*ir.Block{}
	e.windows = map[*ir.Value]ir.Variable{}
	e.sweeps = map[*ir.Value]ir.Variable{}
	e.hasBarrier = hasGroupBarrier(f)
	e.findUses()
	e.running = vectorized.NewVariable(ir.LaneMask)
	for _, b := range a.plan.Blocks {
		e.blocks[b] = &vectorBlock{vectorized.NewBlock(), vectorized.NewBlock(), vectorized.NewVariable(ir.LaneMask)}
	}
	e.dependence = findDependence(f)
	e.shares = a.activeShares()
	e.lookups = a.findLookups(target)
	e.joins = a.findJoins()
	e.predicated = e.findPredicated()
	for _, p := range f.Params() {
		e.Set(e.variable(p, laneZero), e.Block.AddParam(p.Type))
	}
	var bytesEach uint64
	e.bypassing, bytesEach = e.findBypassing(f)
	if len(e.bypassing) > 0 {
		e.isHuge = e.exceedsCaches(f, bytesEach)
	}
	e.entryMask = entryMask(&e.Builder)
	e.Set(e.running, e.entryMask)
	e.Block.Exit = ir.JumpTo(e.blocks[a.plan.Blocks[0]].body)
	for _, b := range a.plan.Blocks {
		e.resume(b)
		e.block(b)
	}
	return vectorized
}

// lanesInRow emits the mask of the lanes that have a work-item.
func lanesInRow(b *ir.Builder) *ir.Value {
	left := b.Do(ir.Sub, b.Query(ir.Row, 0), b.Query(ir.LocalID, 0))
	step := b.Query(ir.Row, 1)
	return b.Emit(ir.FirstLanes, ir.LaneMask, b.Do(ir.Select, b.Do(ir.ULt, left, step), left, step))
}

func allLanesRun(*ir.Builder) *ir.Value { return ir.Bits(ir.LaneMask, 1) }

// resume takes up the lanes that wait at b, or moves on if there are none.
func (e *emitter) resume(b *ir.Block) {
	t := e.blocks[b]
	e.Block = t.resume
	e.Pos = nil
	mask := e.takeWaiting(t)
	e.Block.Exit = ir.JumpTo(t.body)
	if e.plan.Converged(b) {
		return
	}
	isWanted := e.Emit(ir.Any, ir.Bool, mask)
	next := e.blocks[e.plan.Next(b)].resume
	e.Block.Exit = ir.BranchTo(isWanted, t.body, next)
	if e.isRare(b) {
		e.Block.Exit = ir.BranchTo(e.Not(isWanted), next, t.body)
		e.Block.Exit.Likely = true
	}
}

// takeWaiting has the lanes that wait at a block run, and returns them.
func (e *emitter) takeWaiting(t *vectorBlock) *ir.Value {
	mask := e.Get(t.waiting)
	e.Set(t.waiting, ir.Bits(ir.LaneMask, 0))
	e.Set(e.running, mask)
	return mask
}

// isRare reports whether only the unlikely edge of a branch leads to b.
func (a *analysis) isRare(b *ir.Block) bool {
	preds := a.plan.Graph.Preds[b]
	return len(preds) == 1 && preds[0].Exit.Likely && preds[0].Exit.Edges[1].To == b
}

// block emits the body of b.
func (e *emitter) block(b *ir.Block) {
	e.Block = e.blocks[b].body
	e.in = b
	e.mask = e.entryMask
	if !e.plan.Converged(b) {
		e.mask = e.Get(e.running)
	}
	e.Set(e.running, e.mask)
	e.expectAtJoin(b)
	e.known = map[form]*ir.Value{}
	for _, p := range b.Params {
		e.keep(p)
	}
	groups := e.groupAccesses(b)
	for _, v := range b.Values {
		e.Pos = v.Pos
		switch {
		case groups[v] != nil:
			e.accessGroup(groups[v], v)
		case !e.emitted[v]:
			e.instruction(v)
		}
		e.emitted[v] = true
		e.keep(v)
	}
	e.Pos = b.Exit.Pos
	e.exit(b)
}

func (e *emitter) exit(b *ir.Block) {
	switch exit := b.Exit; {
	case exit.Kind == ir.Return:
		e.Block.Exit = ir.Exit{}
	case exit.Kind == ir.Trap:
		args := make([]*ir.Value, len(exit.Args))
		for i, v := range exit.Args {
			if e.shape(v) == affine.Uniform {
				args[i] = e.base(v)
			} else {
				args[i] = e.Emit(ir.Pick, v.Type, e.vector(v), e.mask)
			}
		}
		e.Block.Exit = ir.Exit{Kind: ir.Trap, Text: exit.Text, Args: args, Pos: exit.Pos}
	case exit.Kind == ir.Jump:
		if l := e.plan.Loops[exit.Edges[0].To]; !l.Contains(e.plan.Loops[b]) {
			e.enter(l)
			e.closeWindows(l)
			e.startSweeps(l)
		}
		e.leave(exit.Edges[0])
	case e.plan.Diverges(b):
		condition := e.vector(exit.Args[0])
		e.wait(exit.Edges[0], e.Do(ir.And, e.mask, condition))
		e.wait(exit.Edges[1], e.Do(ir.And, e.mask, e.Not(condition)))
		e.goOn(e.plan.Next(b, exit.Edges[0].To, exit.Edges[1].To))
	default:
		arms := []*ir.Block{e.Func.NewBlock(), e.Func.NewBlock()}
		e.Block.Exit = ir.BranchTo(e.base(exit.Args[0]), arms[0], arms[1])
		e.Block.Exit.Likely = exit.Likely
		for i, arm := range arms {
			e.Block = arm
			e.inArm(func() { e.leave(exit.Edges[i]) })
		}
	}
}

// enter has all the lanes wait at a loop's exit from the start, if there is only one.
// The loop then needn't record which of them leave in each iteration.
func (e *emitter) enter(l *ir.Loop) {
	e.entries[l] = e.Block
	e.commonExits[l] = e.plan.CommonExit(l)
	if e.commonExits[l] != nil {
		e.queue(e.commonExits[l], e.mask)
	}
}

// findJoins returns, for each block whose lanes part and all meet again, the block at which they do.
func (a *analysis) findJoins() map[*ir.Block]*ir.Block {
	joins := map[*ir.Block]*ir.Block{}
	for _, b := range a.plan.Blocks {
		if a.plan.Reconverges(b) && a.plan.Rejoins(b) {
			joins[a.plan.Graph.Dominator(b)] = b
		}
	}
	return joins
}

func (e *emitter) isJoin(b *ir.Block) bool { return e.joins[e.plan.Graph.Dominator(b)] == b }

// expectAtJoin has b's lanes wait at their join from the start. If that mask were put together from those of the branches, it would
// depend on their conditions. So would every access after it, and the iterations of a loop could not overlap.
func (e *emitter) expectAtJoin(b *ir.Block) {
	if e.isJoin(b) { // a uniform branch may have come straight here
		e.Set(e.blocks[b].waiting, ir.Bits(ir.LaneMask, 0))
	}
	if join := e.joins[b]; join != nil {
		e.Set(e.blocks[join].waiting, e.mask)
	}
}

// leave sends all the running lanes along an edge.
func (e *emitter) leave(edge ir.Edge) {
	if e.plan.Direct(e.in, edge.To) {
		e.pass(edge, e.mask)
		e.Block.Exit = ir.JumpTo(e.blocks[edge.To].body)
		return
	}
	e.wait(edge, e.mask)
	e.goOn(e.plan.Next(e.in, edge.To))
}

// wait sends some lanes along an edge, to wait at its target.
func (e *emitter) wait(edge ir.Edge, lanes *ir.Value) {
	if e.commonExits[e.plan.Loops[e.in]] == edge.To {
		e.pass(edge, e.mask) // those that stay will pass again
		return
	}
	e.pass(edge, lanes)
	e.queue(edge.To, lanes)
}

// queue adds lanes to those that wait at a block. A join has them all already.
func (e *emitter) queue(at *ir.Block, lanes *ir.Value) {
	if e.isJoin(at) {
		return
	}
	waiting := e.blocks[at].waiting
	if e.plan.MayWait(e.in, at) {
		lanes = e.Do(ir.Or, e.Get(waiting), lanes)
	}
	e.Set(waiting, lanes)
}

// pass sets the parameters of an edge's target, for the lanes that take it.
func (e *emitter) pass(edge ir.Edge, lanes *ir.Value) {
	type write struct {
		to    ir.Variable
		value *ir.Value
	}
	var writes []write // after all the reads, as parameters may swap
	for i, p := range edge.To.Params {
		s, arg := e.Shape(p), edge.Args[i]
		if !s.Varying {
			writes = append(writes, write{e.variable(p, laneZero), e.base(arg)})
		}
		if s.Speculative {
			writes = append(writes, write{e.variable(p, holds), e.holds(arg)})
		}
		if s.Varying || s.Speculative {
			to := e.variable(p, allLanes)
			value := e.vector(arg)
			if e.plan.MayWait(e.in, edge.To) {
				value = e.choose(lanes, value, e.Get(to))
			}
			writes = append(writes, write{to, value})
		}
	}
	for _, w := range writes {
		e.Set(w.to, w.value)
	}
}
