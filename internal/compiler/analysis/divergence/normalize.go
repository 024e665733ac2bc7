package divergence

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// normalize gives f the form that a Plan relies on:
//   - there is one return, in the block exit, and no switch;
//   - the two edges of a branch lead to different blocks;
//   - each edge to a trap has a copy of that block to itself;
//   - each loop has a preheader and one latch, which do nothing but jump to its header.
func normalize(f *ir.Func) (exit *ir.Block, ok bool) {
	exit = &ir.Block{}
	for _, t := range f.Results {
		exit.AddParam(t)
	}
	exit.Exit.Args = slices.Clone(exit.Params)
	for i := 0; i < len(f.Blocks); i++ {
		switch b := f.Blocks[i]; b.Exit.Kind {
		case ir.Return:
			b.Exit = ir.JumpTo(exit, b.Exit.Args...)
		case ir.Switch:
			peelCase(f, b)
		}
	}
	f.Order()
	for _, b := range f.Blocks {
		for i, e := range b.Exit.Edges {
			if i == 1 && e.To == b.Exit.Edges[0].To {
				b.Exit.Edges[1] = ir.Edge{To: &ir.Block{Exit: ir.JumpTo(e.To, e.Args...)}}
			} else if e.To.Exit.Kind == ir.Trap {
				b.Exit.Edges[i].To = (&ir.Func{Blocks: []*ir.Block{e.To}}).Clone().Blocks[0]
			}
		}
	}
	g := f.Graph()
	loops, ok := g.Loops()
	for _, header := range f.Blocks {
		if l := loops[header]; l != nil && l.Header == header {
			preheader, latch := relay(header), relay(header)
			for _, pred := range g.Preds[header] {
				for i, e := range pred.Exit.Edges {
					if e.To == header && l.Contains(loops[pred]) {
						pred.Exit.Edges[i].To = latch
					} else if e.To == header {
						pred.Exit.Edges[i].To = preheader
					}
				}
			}
		}
	}
	return exit, ok
}

// relay returns a block that passes its arguments on.
func relay(to *ir.Block) *ir.Block {
	b := &ir.Block{}
	for _, p := range to.Params {
		b.AddParam(p.Type)
	}
	b.Exit = ir.JumpTo(to, slices.Clone(b.Params)...)
	return b
}

// peelCase makes a branch of a switch's first case, and leaves the rest to a new block.
func peelCase(f *ir.Func, block *ir.Block) {
	e := block.Exit
	if len(e.Cases) == 0 {
		block.Exit = ir.JumpTo(e.Edges[0].To, e.Edges[0].Args...)
		return
	}
	rest := f.NewBlock()
	b := ir.Builder{Func: f, Block: block}
	block.Exit = ir.Exit{Kind: ir.Branch, Args: []*ir.Value{b.DoImm(ir.Eq, e.Args[0], e.Cases[0])}, Edges: []ir.Edge{e.Edges[1], {To: rest}}}
	e.Edges[1] = e.Edges[0]
	e.Cases = e.Cases[1:]
	e.Edges = e.Edges[1:]
	rest.Exit = e
}
