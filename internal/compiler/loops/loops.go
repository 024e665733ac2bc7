// Package loops has the passes that restructure loops, for any target.
//
// They are there for a vectorizer. It runs many work-items together, so a private array in memory or
// a store that is repeated costs it far more than they cost scalar code, which the back end's own compiler mends.
package loops

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// loop is a natural loop with one back edge.
type loop struct {
	f       *ir.Func
	graph   *ir.Graph
	blocks  []*ir.Block // in reverse postorder, so the header is first
	latch   *ir.Block
	back    *ir.Edge
	entries []*ir.Edge
	defines map[*ir.Value]bool
	isInner bool // no other loop is nested in it
}

// find returns f's loops that have one back edge, each before those that it is nested in.
func find(f *ir.Func) (loops []*loop) {
	graph := f.Graph()
	loopOf, _ := graph.Loops() // an irreducible function has none
	found := map[*ir.Loop]*loop{}
	for _, b := range f.Blocks {
		if l := loopOf[b]; l != nil && l.Header == b {
			found[l] = &loop{f: f, graph: graph, defines: map[*ir.Value]bool{}, isInner: true}
			loops = append(loops, found[l])
		}
		for l := loopOf[b]; l != nil; l = l.Parent {
			found[l].add(b)
			found[l].isInner = found[l].isInner && l == loopOf[b]
		}
	}
	backEdges := map[*loop]int{}
	for _, b := range f.Blocks {
		for i, e := range b.Exit.Edges {
			switch l := found[loopOf[e.To]]; {
			case l == nil || l.header() != e.To:
			case loopOf[e.To].Contains(loopOf[b]):
				l.latch = b
				l.back = &b.Exit.Edges[i]
				backEdges[l]++
			default:
				l.entries = append(l.entries, &b.Exit.Edges[i])
			}
		}
	}
	slices.Reverse(loops)
	return slices.DeleteFunc(loops, func(l *loop) bool { return backEdges[l] != 1 })
}

func (l *loop) add(b *ir.Block) {
	l.blocks = append(l.blocks, b)
	for _, v := range slices.Concat(b.Params, b.Values) {
		l.defines[v] = true
	}
}

func (l *loop) header() *ir.Block { return l.blocks[0] }

func (l *loop) contains(b *ir.Block) bool { return slices.Contains(l.blocks, b) }

// values visits the loop's instructions, each before its uses.
func (l *loop) values(visit func(*ir.Value) bool) { (&ir.Func{Blocks: l.blocks}).Values(visit) }

// alwaysRuns reports whether each whole iteration goes through b.
func (l *loop) alwaysRuns(b *ir.Block) bool { return l.graph.Dominates(b, l.latch) }

// preheader puts a block in front of the loop, which takes the header's arguments and passes them on.
func (l *loop) preheader() *ir.Block {
	b := l.f.NewBlock()
	for _, p := range l.header().Params {
		b.AddParam(p.Type)
	}
	for _, e := range l.entries {
		e.To = b
	}
	b.Exit = ir.JumpTo(l.header(), slices.Clone(b.Params)...)
	l.entries = []*ir.Edge{&b.Exit.Edges[0]}
	return b
}

// passOutInVariables has the code after the loop read the loop's values from variables, so that any
// copy of the loop may lead there. mem2reg removes the variables again.
func (l *loop) passOutInVariables() {
	variables := map[*ir.Value]ir.Variable{}
	for _, block := range l.f.Blocks {
		if l.contains(block) {
			continue
		}
		reads := &ir.Builder{Func: l.f, Block: &ir.Block{}}
		block.Operands(func(operand **ir.Value) {
			v := *operand
			if !l.defines[v] {
				return
			}
			if _, known := variables[v]; !known {
				variables[v] = l.f.NewVariable(v.Type)
			}
			*operand = reads.Get(variables[v])
		})
		block.Values = append(reads.Block.Values, block.Values...)
	}
	for _, block := range l.blocks {
		writes := &ir.Builder{Func: l.f, Block: block}
		for _, v := range slices.Concat(block.Params, block.Values) {
			if variable, isUsed := variables[v]; isUsed {
				writes.Set(variable, v)
			}
		}
	}
}

// copy adds a copy of the loop that nothing leads to yet. It returns the counterpart of each value too.
func (l *loop) copy() (*loop, map[*ir.Value]*ir.Value) {
	blocks, values := ir.CopyBlocks(l.blocks)
	l.f.Blocks = append(l.f.Blocks, blocks...)
	c := &loop{f: l.f, blocks: blocks, latch: blocks[slices.Index(l.blocks, l.latch)]}
	c.back = &c.latch.Exit.Edges[slices.IndexFunc(c.latch.Exit.Edges, func(e ir.Edge) bool { return e.To == c.header() })]
	return c, values
}
