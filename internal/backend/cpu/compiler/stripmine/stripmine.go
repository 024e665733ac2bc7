// Package stripmine strip-mines the inner loops of scalar functions into blocks of 32
// iterations, so that the C compiler can vectorize them.
//
// SPIR-V's integers wrap. For all that the C compiler knows, an index may jump in the middle
// of a loop, so it vectorizes nothing. One check before each block, or strip, shows that all 32
// iterations will run and that no index wraps among them. In C, the pass turns
//
//	for (; i < n; i++) a[(int64_t)i] = 0;
//
// into
//
//	for (;;)
//	  if (i + 31 < n, and i + 31 doesn't wrap) {
//	    p = &a[(int64_t)i];
//	    for (k = 0; k < 32; k++) p[k] = 0;
//	    i += 32;
//	  } else
//	    run up to 32 iterations of the original loop, which has the only exit;
//
// The iterations keep their order, so no result changes. Whether their accesses overlap is
// left to the C compiler. A strip also prefetches what a later one will access.
package stripmine

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

const (
	iterations = 32  // in a strip
	maxSize    = 200 // instructions in a loop; a longer one doesn't wait for memory
	cacheLine  = 64  // bytes
)

var stripMine = pass.Pass{Name: "strip-mine", Does: "gives inner loops a copy for 32 iterations at once", Run: mineLoops}

// Loops strip-mines those of f's innermost loops that step through memory.
func Loops(r *pass.Runner, f *ir.Func) {
	r.Run(splitExtrema, f)
	if r.Run(stripMine, f) {
		opt.Simplify(r, f)
	}
}

func mineLoops(f *ir.Func) (changed bool) {
	for _, innermost := range affine.InnermostLoops(f) {
		if l := candidate(innermost); l != nil {
			l.addStrips(f)
			changed = true
		}
	}
	return changed
}

// loop is one that can be strip-mined, and would gain by it.
type loop struct {
	*affine.Loop
	streams []*ir.Value // the loads and stores that step through memory
}

// candidate returns nil for a loop that is to be left alone.
func candidate(innermost *affine.Loop) *loop {
	size := 0
	for v := range innermost.Values {
		size++
		switch {
		case v.Op == ir.Call: // the C compiler may inline it
			size += v.Func.Size()
		case v.Volatile, !v.Op.IsPure() && v.Op != ir.Load && v.Op != ir.Store && v.Op != ir.Result && v.Op != ir.Divisible:
			return nil
		}
		if size > maxSize {
			return nil
		}
	}
	// One failed check sends a whole strip to the original loop. So only the conditions that indexes
	// need are checked: that of an extension, and that of a division, as in a collapsed loop.
	l := &loop{Loop: innermost}
	l.FindStrides(iterations, func(v *ir.Value) bool { return v.Extends() || v.Op.IsDivision() })
	for v := range l.Values {
		if v.Op != ir.Load && v.Op != ir.Store {
			continue
		}
		if stride, _ := l.Stride(v.Args[0]); stride != 0 && -cacheLine <= stride && stride <= cacheLine {
			l.streams = append(l.streams, v)
		}
	}
	if counter, _ := l.Counter(); counter == nil || len(l.streams) == 0 {
		return nil
	}
	return l
}

// addStrips puts the check and the copy in front of the loop. The original runs the strips
// that fail the check. The copy leads only back to the check, so the code after the
// loop still sees only the original's values.
func (l *loop) addStrips(f *ir.Func) {
	header := l.Blocks[0]
	check := f.NewBlock()
	start := f.NewBlock()
	for _, e := range l.Entries {
		e.To = check
	}
	first := &firstIteration{loop: l, Builder: ir.Builder{Func: f, Block: check}, values: map[*ir.Value]*ir.Value{}}
	for _, p := range header.Params {
		first.values[p] = check.AddParam(p.Type)
	}
	// The affine values are all computed for the first iteration now, in the block that dominates the copy.
	for v := range l.Values {
		if _, ok := l.Rule(v); ok {
			first.of(v)
		}
	}
	check.Exit = ir.BranchTo(first.wholeStrip(), start, header)
	state := append(slices.Clone(check.Params), ir.Bits(ir.I64, 0))
	check.Exit.Edges[1].Args = slices.Clone(state)

	first.Block = start
	first.prefetch()
	start.Exit = ir.JumpTo(l.copy(f, first, check), state...)
	_, l.BackEdge.To = count(f, header, check)
}

// count gives a header one more parameter, the iteration's number within its strip. It returns
// that, and a new latch, which starts the next iteration or, at the end of a strip, goes to after.
func count(f *ir.Func, header, after *ir.Block) (iteration *ir.Value, repeat *ir.Block) {
	repeat = f.NewBlock()
	for _, p := range header.Params {
		repeat.AddParam(p.Type)
	}
	iteration = header.AddParam(ir.I64)
	b := &ir.Builder{Func: f, Block: repeat}
	next := b.DoImm(ir.Add, iteration, 1)
	repeat.Exit = ir.BranchTo(b.DoImm(ir.Ne, next, iterations), header, after)
	repeat.Exit.Edges[0].Args = append(slices.Clone(repeat.Params), next)
	repeat.Exit.Edges[1].Args = slices.Clone(repeat.Params)
	return iteration, repeat
}

// copy makes the loop for a strip, and returns its header. The copy has no exit test, and
// computes each affine value as its first iteration's plus a multiple of its stride.
func (l *loop) copy(f *ir.Func, first *firstIteration, after *ir.Block) *ir.Block {
	blocks := map[*ir.Block]*ir.Block{}
	with := map[*ir.Value]*ir.Value{}
	for _, b := range l.Blocks {
		blocks[b] = f.NewBlock()
		for _, p := range b.Params {
			with[p] = blocks[b].AddParam(p.Type)
		}
	}
	header := blocks[l.Blocks[0]]
	iteration, repeat := count(f, header, after)
	copied := func(values []*ir.Value) []*ir.Value {
		values = slices.Clone(values)
		for i := range values {
			ir.Follow(with, &values[i])
		}
		return values
	}
	for _, block := range l.Blocks {
		b := &ir.Builder{Func: f, Block: blocks[block]}
		for _, v := range slices.Concat(block.Params, block.Values) {
			if rule, ok := l.Rule(v); ok {
				with[v] = advance(b, first.of(v), b.DoImm(ir.Mul, iteration, uint64(rule.Stride)))
			} else if v.Op != ir.Param && !l.checksAhead(v) {
				clone := *v
				clone.Args = copied(v.Args)
				with[v] = b.Append(&clone)
			}
		}
		exit := block.Exit
		if block == l.Exiting {
			exit = ir.JumpTo(exit.Edges[l.Stay].To, exit.Edges[l.Stay].Args...)
		}
		exit.Args = copied(exit.Args)
		exit.Edges = slices.Clone(exit.Edges)
		for i, e := range exit.Edges {
			exit.Edges[i] = (ir.Edge{To: blocks[e.To], Args: copied(e.Args)})
			if e.To == l.Blocks[0] {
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
