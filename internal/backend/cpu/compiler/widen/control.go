package widen

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// emitter writes the widened function. What goes from block to block is kept in
// variables, as skipping a block that no lane wants breaks SSA's rules.
type emitter struct {
	*analysis
	ir.Builder
	values
	target Target
	waits  bool // the kernel has a barrier

	in       *ir.Block // the block being widened
	mask     *ir.Value // the lanes that are running it
	everyone *ir.Value // the lanes that have a work-item
	running  ir.Variable
	blocks   map[*ir.Block]*twin
	// destinations has the plan's, for the loops that have been entered.
	destinations map[*ir.Loop]*ir.Block
	windows      map[*ir.Value]ir.Variable

	locals, buffers map[*ir.Value]bool // the parameters that point to work-group memory, and to global memory
	ahead           []*ir.Value        // the addresses that are read ahead of
}

// twin is what stands for a block.
type twin struct {
	body, resume *ir.Block
	waiting      ir.Variable
}

func emit(f *ir.Func, args []ir.Arg, a *analysis, target Target) *ir.Func {
	wide := &ir.Func{Name: f.Name, Slots: f.Slots, Lanes: a.lanes}
	e := &emitter{analysis: a, target: target, Builder: ir.Builder{Func: wide, Block: wide.NewBlock()}, blocks: map[*ir.Block]*twin{}}
	e.destinations, e.windows = map[*ir.Loop]*ir.Block{}, map[*ir.Value]ir.Variable{}
	e.waits = f.Has(ir.Barrier)
	e.survey()
	e.running = wide.NewVariable(ir.Lanes)
	for _, b := range a.plan.Blocks {
		e.blocks[b] = &twin{wide.NewBlock(), wide.NewBlock(), wide.NewVariable(ir.Lanes)}
	}
	e.buffers, e.locals = f.ParamsOf(args, ir.ArgValue), f.ParamsOf(args, ir.ArgLocal)
	for _, p := range f.Params() {
		e.Set(e.variable(p, laneZero), e.Block.AddParam(p.Type))
	}
	left, step := e.Do(ir.Sub, e.Query(ir.Row, 0), e.Query(ir.LocalID, 0)), e.Query(ir.Row, 1)
	e.everyone = e.Emit(ir.FirstLanes, ir.Lanes, e.Do(ir.Select, e.Do(ir.ULt, left, step), left, step))
	e.Set(e.running, e.everyone)
	e.Block.Exit = ir.JumpTo(e.blocks[a.plan.Blocks[0]].body)
	for _, b := range a.plan.Blocks {
		e.resume(b)
		e.block(b)
	}
	return wide
}

// resume takes up the lanes that wait at b, or moves on if there are none.
func (e *emitter) resume(b *ir.Block) {
	t := e.blocks[b]
	e.Block, e.Pos = t.resume, nil
	mask := e.Get(t.waiting)
	e.Set(t.waiting, ir.Bits(ir.Lanes, 0))
	e.Set(e.running, mask)
	if e.Block.Exit = ir.JumpTo(t.body); !e.plan.Together(b) {
		e.Block.Exit = ir.BranchTo(e.Emit(ir.Any, ir.Bool, mask), t.body, e.blocks[e.plan.Next(b)].resume)
	}
}

func (e *emitter) block(b *ir.Block) {
	e.Block, e.in, e.mask = e.blocks[b].body, b, e.everyone
	if !e.plan.Together(b) {
		e.mask = e.Get(e.running)
	}
	e.Set(e.running, e.mask)
	e.known = map[form]*ir.Value{}
	for _, p := range b.Params {
		e.keep(p)
	}
	groups := e.groupAccesses(b)
	for _, v := range b.Values {
		if e.Pos = v.Pos; groups[v] != nil {
			e.accessGroup(groups[v], v)
		} else {
			e.instruction(v)
		}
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
			if e.shape(v) == uniform {
				args[i] = e.base(v)
			} else {
				args[i] = e.Emit(ir.Pick, v.Type, e.vector(v), e.mask)
			}
		}
		e.Block.Exit = ir.Exit{Kind: ir.Trap, Text: exit.Text, Args: args, Pos: exit.Pos}
	case exit.Kind == ir.Jump:
		if l := e.plan.Loops[exit.Edges[0].To]; !l.Holds(e.plan.Loops[b]) {
			e.enter(l)
			e.closeWindows(l)
		}
		e.leave(exit.Edges[0])
	case e.plan.Splits(b):
		condition := e.vector(exit.Args[0])
		e.wait(exit.Edges[0], e.Do(ir.And, e.mask, condition))
		e.wait(exit.Edges[1], e.Do(ir.And, e.mask, e.Not(condition)))
		e.Block.Exit = ir.JumpTo(e.blocks[e.plan.Next(b, exit.Edges[0].To, exit.Edges[1].To)].resume)
	default:
		arms := []*ir.Block{e.Func.NewBlock(), e.Func.NewBlock()}
		e.Block.Exit = ir.BranchTo(e.base(exit.Args[0]), arms[0], arms[1])
		for i, arm := range arms {
			e.Block = arm
			e.aside(func() { e.leave(exit.Edges[i]) })
		}
	}
}

// enter has the lanes wait after a loop from the start, if they can't go anywhere
// else. The loop then needn't note which of them leave in each turn.
func (e *emitter) enter(l *ir.Loop) {
	if e.destinations[l] = e.plan.Destination(l); e.destinations[l] != nil {
		e.queue(e.destinations[l], e.mask)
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
	e.Block.Exit = ir.JumpTo(e.blocks[e.plan.Next(e.in, edge.To)].resume)
}

// wait leaves some lanes at the end of an edge.
func (e *emitter) wait(edge ir.Edge, lanes *ir.Value) {
	if e.destinations[e.plan.Loops[e.in]] == edge.To {
		e.pass(edge, e.mask) // those that stay will pass again
		return
	}
	e.pass(edge, lanes)
	e.queue(edge.To, lanes)
}

func (e *emitter) queue(at *ir.Block, lanes *ir.Value) {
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
		s, arg := e.shapes[p], edge.Args[i]
		if !s.varies {
			writes = append(writes, write{e.variable(p, laneZero), e.base(arg)})
		}
		if s.guessed {
			writes = append(writes, write{e.variable(p, holds), e.holds(arg)})
		}
		if s.varies || s.guessed {
			to, value := e.variable(p, allLanes), e.vector(arg)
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
