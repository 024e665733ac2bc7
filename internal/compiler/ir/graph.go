package ir

import (
	"cmp"
	"slices"
)

// Graph is a function's control-flow graph and dominator tree. It is valid until an edge changes.
type Graph struct {
	Index    map[*Block]int // in reverse postorder
	Preds    map[*Block][]*Block
	Children map[*Block][]*Block // in the dominator tree, in reverse postorder

	blocks       []*Block
	idom         []int
	enter, leave []int // when a depth-first walk of the dominator tree enters and leaves each block
}

// Graph orders f's blocks and finds their dominators, by the iterative algorithm of Cooper, Harvey and Kennedy.
func (f *Func) Graph() *Graph {
	f.Order()
	n := len(f.Blocks)
	g := &Graph{
		Index: make(map[*Block]int, n), Preds: f.Predecessors(), Children: make(map[*Block][]*Block, n),
		blocks: f.Blocks, idom: make([]int, n), enter: make([]int, n), leave: make([]int, n),
	}
	for i, b := range f.Blocks {
		g.Index[b] = i
		g.idom[i] = -min(i, 1)
	}
	for changed := true; changed; {
		changed = false
		for i := 1; i < n; i++ {
			common := -1
			for _, pred := range g.Preds[f.Blocks[i]] {
				if p := g.Index[pred]; g.idom[p] >= 0 {
					common = g.commonDominator(p, common)
				}
			}
			changed = changed || common != g.idom[i]
			g.idom[i] = common
		}
	}
	for _, b := range f.Blocks[1:] {
		g.Children[g.Dominator(b)] = append(g.Children[g.Dominator(b)], b)
	}
	g.number(f.Blocks[0], 0)
	return g
}

func (g *Graph) commonDominator(a, b int) int {
	for b >= 0 && a != b {
		if a > b {
			a = g.idom[a]
		} else {
			b = g.idom[b]
		}
	}
	return a
}

func (g *Graph) number(b *Block, now int) int {
	g.enter[g.Index[b]] = now
	for _, child := range g.Children[b] {
		now = g.number(child, now+1)
	}
	g.leave[g.Index[b]] = now
	return now
}

// Dominator returns b's immediate dominator.
func (g *Graph) Dominator(b *Block) *Block { return g.blocks[g.idom[g.Index[b]]] }

// Dominates reports whether every path to b goes through a, which may be b.
func (g *Graph) Dominates(a, b *Block) bool {
	i, at := g.Index[a], g.enter[g.Index[b]]
	return g.enter[i] <= at && at <= g.leave[i]
}

// Frontiers returns the dominance frontier of each block.
func (g *Graph) Frontiers() map[*Block][]*Block {
	frontiers := map[*Block][]*Block{}
	for _, join := range g.blocks {
		for _, b := range g.Preds[join] {
			for ; b != g.Dominator(join); b = g.Dominator(b) {
				if known := frontiers[b]; len(known) > 0 && known[len(known)-1] == join {
					break
				}
				frontiers[b] = append(frontiers[b], join)
			}
		}
	}
	return frontiers
}

// Dominators is a set of blocks, in which the nearest dominator of any block can be looked up.
type Dominators struct {
	graph  *Graph
	blocks []*Block
	above  []int // the nearest of them that dominates each, or -1
}

// Among makes such a set. It keeps the slice, and sorts it.
func (g *Graph) Among(blocks []*Block) Dominators {
	slices.SortFunc(blocks, g.compare)
	d := Dominators{g, blocks, make([]int, len(blocks))}
	for i, b := range blocks {
		d.above[i] = d.climb(i-1, b)
	}
	return d
}

func (g *Graph) compare(a, b *Block) int {
	return cmp.Compare(g.enter[g.Index[a]], g.enter[g.Index[b]])
}

func (d Dominators) climb(i int, b *Block) int {
	for i >= 0 && !d.graph.Dominates(d.blocks[i], b) {
		i = d.above[i]
	}
	return i
}

// Nearest returns the member that dominates b most closely, or nil.
func (d Dominators) Nearest(b *Block) *Block {
	i, found := slices.BinarySearchFunc(d.blocks, b, d.graph.compare)
	if !found {
		i = d.climb(i-1, b)
	}
	if i < 0 {
		return nil
	}
	return d.blocks[i]
}

// Loop is a natural loop.
type Loop struct {
	Header *Block
	Parent *Loop
}

// Contains reports whether inner is l or nested in it. The nil loop is the whole function.
func (l *Loop) Contains(inner *Loop) bool {
	for inner != nil && inner != l {
		inner = inner.Parent
	}
	return inner == l
}

// Loops returns the innermost loop of each block. It fails if the graph is irreducible,
// which is when a cycle can be entered in more than one place.
func (g *Graph) Loops() (loopOf map[*Block]*Loop, ok bool) {
	loopOf = map[*Block]*Loop{}
	for i, header := range g.blocks { // outer loops first
		var work []*Block
		for _, pred := range g.Preds[header] {
			if g.Index[pred] >= i {
				if !g.Dominates(header, pred) {
					return nil, false
				}
				work = append(work, pred)
			}
		}
		if work == nil {
			continue
		}
		l := &Loop{header, loopOf[header]}
		loopOf[header] = l
		for len(work) > 0 {
			b := work[len(work)-1]
			work = work[:len(work)-1]
			if loopOf[b] != l {
				loopOf[b] = l
				work = append(work, g.Preds[b]...)
			}
		}
	}
	return loopOf, true
}
