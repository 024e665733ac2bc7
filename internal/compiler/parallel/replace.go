package parallel

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Version is a function that can run a loop.
type Version struct {
	Outlined
	// ShortestRow, unless it is zero, keeps the version for the launches whose rows are at least so long.
	ShortestRow uint64
}

// Replace has the first of the versions that suits run the loop. The loop itself stays for the case that none does. If
// the code after it needs more than its reductions, as for a lastprivate clause, the loop also runs its last iteration.
func (l *Loop) Replace(versions []Version) {
	b := &ir.Builder{Func: l.f, Block: l.f.NewBlock(), Pos: l.exiting.Exit.Pos}
	ahead := b.Block
	first := &firstIteration{l, b, map[*ir.Value]*ir.Value{}}
	count := first.repeats()
	var after *ir.Block
	if l.latch == l.exiting && !slices.ContainsFunc(l.liveOut, func(v *ir.Value) bool { return l.reductionOf(v) < 0 }) {
		count = b.DoImm(ir.Add, count, 1)
		after = l.splitExit()
	}
	// Where the iterations must keep their order, each is a run of its own, or else the loop itself runs them.
	allowed := b.DoImm(ir.Ne, l.allowed, 0)
	longest := b.Do(ir.Select, allowed, ir.Signed(ir.I64, -1), ir.Bits(ir.I64, 0))
	if after != nil && versions[len(versions)-1].ShortestRow == 0 {
		allowed = ir.Bits(ir.Bool, 1)
	}
	results := l.f.NewSlot(uint64(max(len(l.reductions), 1))*resultSize, resultSize)
	results.Slot.Shared = true // so that it doesn't keep other loops from being outlined
	for _, version := range versions {
		call := &ir.Builder{Func: l.f, Block: l.f.NewBlock(), Pos: b.Pos}
		suits := b.Do(ir.And, allowed, first.rowsReach(version.ShortestRow))
		next := l.f.NewBlock()
		b.Block.Exit = ir.BranchTo(suits, call.Block, next)
		b.Block = next
		call.Call(&ir.Value{Op: ir.Call, Func: version.Func, Args: append([]*ir.Value{count, longest, results}, version.args...)})
		call.Block.Exit = l.continuation(call, count, results, after)
	}
	b.Block.Exit = ir.JumpTo(l.Header(), l.entry.Args...)
	*l.entry = ir.Edge{To: ahead}
}

// reductionOf returns the number of the reduction whose result v is, or -1.
func (l *Loop) reductionOf(v *ir.Value) int {
	return slices.IndexFunc(l.reductions, func(r reduction) bool { return r.next == v })
}

// splitExit puts a block on the loop's exit, whose parameters stand for the live-out values from then on.
func (l *Loop) splitExit() *ir.Block {
	after := &ir.Block{}
	with := map[*ir.Value]*ir.Value{}
	for _, v := range l.liveOut {
		with[v] = after.AddParam(v.Type)
	}
	l.outsideOperands(func(operand **ir.Value) { ir.Follow(with, operand) })
	after.Exit = ir.JumpTo(l.exit().To, l.exit().Args...)
	*l.exit() = ir.Edge{To: after, Args: slices.Clone(l.liveOut)}
	l.f.Blocks = append(l.f.Blocks, after)
	return after
}

// continuation returns the jump that follows count iterations: to after, or if that is nil, into the loop.
func (l *Loop) continuation(b *ir.Builder, count, results *ir.Value, after *ir.Block) ir.Exit {
	result := func(i int) *ir.Value {
		return b.Emit(ir.Load, l.reductions[i].param.Type, b.Offset(results, uint64(i)*resultSize))
	}
	var args []*ir.Value
	if after != nil {
		for _, v := range l.liveOut {
			args = append(args, result(l.reductionOf(v)))
		}
		return ir.JumpTo(after, args...)
	}
	for _, p := range l.Header().Params {
		if step := l.counters[p]; step != nil {
			args = append(args, counterAfter(b, l.start(p), step, count))
		} else {
			args = append(args, result(slices.IndexFunc(l.reductions, func(r reduction) bool { return r.param == p })))
		}
	}
	return ir.JumpTo(l.Header(), args...)
}

// rowsReach emits the test that none of the loop's rows is shorter than a length.
func (t *firstIteration) rowsReach(length uint64) *ir.Value {
	ok := ir.Bits(ir.Bool, 1)
	if length == 0 {
		return ok
	}
	for _, row := range t.findTrends(true).rows() {
		ok = t.Do(ir.And, ok, t.Do(ir.ULe, ir.Bits(row.Type, length), t.of(row)))
	}
	return ok
}
