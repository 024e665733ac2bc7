// Package strip helps the C compiler with the loops of code that runs one
// work-item at a time, as all of OpenMP's does.
//
// SPIR-V's integers wrap, so for all that the C compiler knows, an index may jump
// in mid-loop, and it vectorises nothing. Here a loop gets a copy that runs a
// strip of turns at once, whenever a check shows that they will all be taken and
// that no index wraps among them. The copy's addresses rise plainly with its
// count, and it reads ahead. Its turns keep their order, so no result changes.
package strip

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
)

const (
	turns   = 32  // in a strip
	maxSize = 200 // instructions in a loop; a longer one doesn't wait for memory
	line    = 64  // bytes of cache
)

// Loops gives strips to those of f's innermost loops that step through memory.
func Loops(f *ir.Func) {
	changed := false
	for _, l := range innermost(f) {
		if l.analyse() {
			l.addStrips(f)
			changed = true
		}
	}
	if changed {
		opt.Simplify(f)
	}
}

// addStrips puts the check and the copy in front of the loop, which is left with
// the strips that fail it. The copy leads only back to the check, so that nothing
// after the loop has to know of it.
func (l *loop) addStrips(f *ir.Func) {
	header, check, start := l.blocks[0], f.NewBlock(), f.NewBlock()
	for _, e := range l.entries {
		e.To = check
	}
	first := &firstTurn{loop: l, Builder: ir.Builder{Func: f, Block: check}, values: map[*ir.Value]*ir.Value{}}
	for _, p := range header.Params {
		first.values[p] = check.AddParam(p.Type)
	}
	// The copy's values are all found now, in the block that dominates it.
	for v := range l.values {
		if _, ok := l.strides[v]; ok {
			first.of(v)
		}
	}
	check.Exit = ir.BranchTo(first.wholeStrip(), start, header)
	state := append(slices.Clone(check.Params), ir.Bits(ir.I64, 0))
	check.Exit.Edges[1].Args = slices.Clone(state)

	first.Block = start
	first.readAhead()
	start.Exit = ir.JumpTo(l.copy(f, first, check), state...)
	_, l.repeats[0].To = count(f, header, check)
}

// count gives a header the turn's number as its last parameter. Going to repeat
// with the others starts the next turn, or after a strip of them, leads to after.
func count(f *ir.Func, header, after *ir.Block) (turn *ir.Value, repeat *ir.Block) {
	repeat = f.NewBlock()
	for _, p := range header.Params {
		repeat.AddParam(p.Type)
	}
	turn = header.AddParam(ir.I64)
	b := &ir.Builder{Func: f, Block: repeat}
	next := b.DoImm(ir.Add, turn, 1)
	repeat.Exit = ir.BranchTo(b.DoImm(ir.Ne, next, turns), header, after)
	repeat.Exit.Edges[0].Args, repeat.Exit.Edges[1].Args = append(slices.Clone(repeat.Params), next), slices.Clone(repeat.Params)
	return turn, repeat
}

// copy returns the header of a strip.
func (l *loop) copy(f *ir.Func, first *firstTurn, after *ir.Block) *ir.Block {
	blocks, with := map[*ir.Block]*ir.Block{}, map[*ir.Value]*ir.Value{}
	for _, b := range l.blocks {
		blocks[b] = f.NewBlock()
		for _, p := range b.Params {
			with[p] = blocks[b].AddParam(p.Type)
		}
	}
	header := blocks[l.blocks[0]]
	turn, repeat := count(f, header, after)
	copied := func(values []*ir.Value) []*ir.Value {
		values = slices.Clone(values)
		for i := range values {
			ir.Follow(with, &values[i])
		}
		return values
	}
	for _, block := range l.blocks {
		b := &ir.Builder{Func: f, Block: blocks[block]}
		for _, v := range slices.Concat(block.Params, block.Values) {
			if stride, ok := l.strides[v]; ok {
				with[v] = advance(b, first.of(v), b.DoImm(ir.Mul, turn, uint64(stride)))
			} else if v.Op != ir.Param && !l.checksAhead(v) {
				twin := *v
				twin.Args = copied(v.Args)
				with[v] = b.Append(&twin)
			}
		}
		exit := block.Exit
		if block == l.test {
			exit = ir.JumpTo(exit.Edges[l.stay].To, exit.Edges[l.stay].Args...)
		}
		exit.Args, exit.Edges = copied(exit.Args), slices.Clone(exit.Edges)
		for i, e := range exit.Edges {
			if exit.Edges[i] = (ir.Edge{To: blocks[e.To], Args: copied(e.Args)}); e.To == l.blocks[0] {
				exit.Edges[i].To = repeat
			}
		}
		b.Block.Exit = exit
	}
	return header
}

// advance adds an I64 to an integer or a pointer.
func advance(b *ir.Builder, v, by *ir.Value) *ir.Value {
	switch {
	case by.Is(0):
		return v
	case v.Type == ir.Ptr:
		return b.Do(ir.PtrAdd, v, by)
	}
	return b.Do(ir.Add, v, b.Emit(ir.UConvert, v.Type, by))
}
