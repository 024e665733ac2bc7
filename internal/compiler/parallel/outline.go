package parallel

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Form says how a loop is to be outlined.
type Form struct {
	Lanes uint64
	// ByRows keeps each batch within one row of a collapsed loop; see runs.go.
	ByRows bool
	// Peels gives whole batches a copy of the body that needs no mask.
	Peels bool
}

// Outlined is a function that runs a loop's iterations. It is a function for one lane: a scalar ir.Iota is
// the lane's number, and a collective combines the lanes. With one lane it is only good for estimates.
type Outlined struct {
	Func *ir.Func
	// args are what it takes of the loop's function. They follow the three that all take: the number of iterations,
	// the most in a run less one, and the address for the results of the reductions.
	args []*ir.Value
}

// resultSize is the room for each reduction's result.
const resultSize = 8

// outliner writes an Outlined.
type outliner struct {
	*trends
	ir.Builder
	Outlined
	form          Form
	prologue, run ir.Builder              // for what is computed once, and at the start of each run
	early         map[*ir.Value]*ir.Value // what those have computed
	slots         map[*ir.Slot]*ir.Slot
	done          *ir.Value // the iterations before the run
	lane          *ir.Value
}

// Outline returns a copy of the loop as a function. It doesn't change the loop's own function.
func (l *Loop) Outline(form Form) Outlined {
	f := &ir.Func{Name: l.f.Name}
	o := &outliner{trends: l.findTrends(form.ByRows), form: form, early: map[*ir.Value]*ir.Value{}, slots: map[*ir.Slot]*ir.Slot{}}
	o.Outlined.Func = f
	o.prologue = ir.Builder{Func: f, Block: f.NewBlock(), Pos: l.exiting.Exit.Pos}
	o.Builder = ir.Builder{Func: f, Block: f.NewBlock(), Pos: l.exiting.Exit.Pos}
	entry := o.prologue.Block
	count, longest, results := entry.AddParam(ir.I64), entry.AddParam(ir.I64), entry.AddParam(ir.Ptr)
	entry.Exit = ir.JumpTo(o.Block)
	o.lane = o.prologue.With(ir.Iota, 1, ir.I64)

	state := []*ir.Value{ir.Bits(ir.I64, 0)}
	for _, r := range l.reductions {
		state = append(state, r.begin(&o.Builder, o.first(l.start(r.param)), o.lane))
	}
	state = o.While(state, func(s []*ir.Value) *ir.Value { return o.Do(ir.ULt, s[0], count) }, func(s []*ir.Value) []*ir.Value {
		length := o.startRun(s[0], least(&o.Builder, o.DoImm(ir.Add, o.Do(ir.Sub, count, s[0]), ^uint64(0)), longest))
		partials := o.batches(length, s[1:])
		return append([]*ir.Value{o.Do(ir.Add, s[0], length)}, partials...)
	})
	for i, r := range l.reductions {
		o.Store(o.Offset(results, uint64(i)*resultSize), r.finish(&o.Builder, o.first(l.start(r.param)), state[1+i]))
	}
	unmark(f)
	f.Order()
	return o.Outlined
}

// startRun returns the length of the run that starts after so many iterations. It has at most more+1 of them.
func (o *outliner) startRun(done, more *ir.Value) *ir.Value {
	o.done = done
	o.run = o.Builder
	o.Block = o.Builder.Func.NewBlock()
	o.run.Block.Exit = ir.JumpTo(o.Block)
	for _, cut := range o.cuts {
		more = least(&o.run, more, further(&o.run, cut, o.first))
	}
	return o.run.DoImm(ir.Add, more, 1)
}

// first returns what a value from outside the loop, a counter or a value with a trend is at the start of a run.
func (o *outliner) first(v *ir.Value) *ir.Value {
	if o.early[v] == nil {
		o.early[v] = o.computeFirst(v)
	}
	return o.early[v]
}

func (o *outliner) computeFirst(v *ir.Value) *ir.Value {
	// The vectorizer has to see constant offsets to group accesses, and constant factors to interleave private arrays.
	isOffset := slices.Contains([]ir.Op{ir.PtrAdd, ir.Add, ir.Mul, ir.And}, v.Op) && v.Args[1].Op == ir.Const
	switch {
	case v.Op == ir.SlotAddr && o.private[v.Slot]:
		if o.slots[v.Slot] == nil {
			o.slots[v.Slot] = o.prologue.Func.NewSlot(v.Slot.Size, v.Slot.Align).Slot
		}
		return &ir.Value{Op: ir.SlotAddr, Type: v.Type, Slot: o.slots[v.Slot], Imm: v.Imm}
	case v.Op.IsConstant() && v.Op != ir.SlotAddr:
		return v
	case o.counters[v] != nil:
		return counterAfter(&o.run, o.first(o.start(v)), o.first(o.counters[v]), o.done)
	case o.defines[v] && o.of(v) != invariant:
		return computeEarly(&o.run, v, o.first)
	case o.defines[v], o.isOwn(v), isOffset, unconverted(v).Op == ir.Independent:
		return computeEarly(&o.prologue, v, o.first)
	}
	o.args = append(o.args, v)
	return o.prologue.Block.AddParam(v.Type)
}

// batches emits the loop over a run, and returns the partial results after it.
func (o *outliner) batches(length *ir.Value, partials []*ir.Value) []*ir.Value {
	state := append([]*ir.Value{ir.Bits(ir.I64, 0)}, partials...)
	loop := func(end *ir.Value, batch func(at *ir.Value, partials []*ir.Value) []*ir.Value) {
		state = o.While(state, func(s []*ir.Value) *ir.Value { return o.Do(ir.ULt, s[0], end) }, func(s []*ir.Value) []*ir.Value {
			partials := batch(s[0], s[1:])
			return append([]*ir.Value{o.DoImm(ir.Add, s[0], o.form.Lanes)}, partials...)
		})
	}
	masked := func(at *ir.Value, partials []*ir.Value) []*ir.Value {
		return o.where(o.Do(ir.ULt, o.lane, o.Do(ir.Sub, length, at)), partials, func() []*ir.Value { return o.body(at, partials) })
	}
	switch {
	case o.form.Lanes == 1:
		loop(length, o.body)
	case o.form.Peels:
		whole := o.DoImm(ir.And, length, -o.form.Lanes)
		loop(whole, o.body)
		return masked(whole, state[1:])
	default:
		loop(length, masked)
	}
	return state[1:]
}

// where returns the results of body if the condition holds, and otherwise the others.
func (o *outliner) where(condition *ir.Value, otherwise []*ir.Value, body func() []*ir.Value) []*ir.Value {
	then, after := o.Builder.Func.NewBlock(), o.Builder.Func.NewBlock()
	o.Block.Exit = ir.BranchTo(condition, then, after)
	o.Block.Exit.Edges[1].Args = slices.Clone(otherwise)
	for _, v := range otherwise {
		after.AddParam(v.Type)
	}
	o.Block = then
	results := body()
	o.Block.Exit = ir.JumpTo(after, results...)
	o.Block = after
	return slices.Clone(after.Params)
}

// body emits one iteration for each lane, from iteration number at of the run on. It returns the new partial results.
func (o *outliner) body(at *ir.Value, partials []*ir.Value) []*ir.Value {
	f := o.Builder.Func
	offset := o.Do(ir.Add, at, o.lane)
	var args []*ir.Value
	for _, p := range o.Header().Params {
		if step := o.counters[p]; step != nil {
			args = append(args, counterAfter(&o.Builder, o.first(p), o.first(step), offset))
		} else {
			args = append(args, partials[0])
			partials = partials[1:]
		}
	}
	blocks, copyOf := ir.CopyBlocks(o.blocks)
	f.Blocks = append(f.Blocks, blocks...)
	with := map[*ir.Value]*ir.Value{}
	for i, original := range o.blocks {
		if original == o.exiting {
			stay := blocks[i].Exit.Edges[o.stay]
			blocks[i].Exit = ir.JumpTo(stay.To, stay.Args...)
		}
		b := &ir.Builder{Func: f, Block: blocks[i]}
		b.Block.Values = nil
		for _, v := range original.Values {
			b.Pos = v.Pos
			if simpler := o.linear(b, v, offset); simpler != nil {
				with[copyOf[v]] = simpler
			} else {
				b.Append(copyOf[v])
			}
		}
	}
	o.connect(blocks, with)

	after := f.NewBlock()
	latch := blocks[slices.Index(o.blocks, o.latch)]
	latch.Exit.Edges[slices.IndexFunc(latch.Exit.Edges, func(e ir.Edge) bool { return e.To == blocks[0] })].To = after
	var next []*ir.Value
	for _, p := range o.Header().Params {
		if param := after.AddParam(p.Type); o.counters[p] == nil {
			next = append(next, param)
		}
	}
	o.Block.Exit = ir.JumpTo(blocks[0], args...)
	o.Block = after
	return next
}

// linear returns v in terms of its value at the run's start, or nil if it is best computed as it is.
func (o *outliner) linear(b *ir.Builder, v, offset *ir.Value) *ir.Value {
	if !o.of(v).isFlat() && !slices.Contains(o.cuts, v) {
		return nil
	}
	if v.Op.IsDivision() && !isSafeDivisor(v.Args[1]) {
		b.Emit(ir.Divisible, ir.Void, b.DoImm(ir.Ne, o.first(v.Args[1]), 0))
	}
	if o.of(v) == rising {
		return b.Do(ir.Add, o.first(v), b.Emit(ir.UConvert, v.Type, offset))
	}
	return o.first(v)
}

// isSafeDivisor recognises a constant other than zero, and what ir.Builder.SafeDivisor makes.
func isSafeDivisor(v *ir.Value) bool {
	if v.Op != ir.Select {
		return v.Op == ir.Const && v.Imm != 0
	}
	test := v.Args[0]
	return test.Op == ir.Ne && test.Args[0] == v.Args[1] && test.Args[1].Is(0) && v.Args[2].Is(1)
}

// connect gives a copy of the body its operands from the outlined function, in place of the loop's own function.
func (o *outliner) connect(blocks []*ir.Block, with map[*ir.Value]*ir.Value) {
	for _, b := range o.blocks {
		b.Operands(func(operand **ir.Value) {
			if v := *operand; !o.defines[v] && o.first(v) != v {
				with[v] = o.first(v)
			}
		})
	}
	for _, b := range blocks {
		b.Operands(func(operand **ir.Value) { ir.Follow(with, operand) })
	}
}
