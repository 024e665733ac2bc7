package openmp

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// graph has the successors of each block of a function, by their places in it. Block 0 is the entry.
type graph [][]int

func (x *expander) graphOf(f *spirv.Function) graph {
	places := placesOf(f)
	g := make(graph, len(f.Blocks))
	for i := range f.Blocks {
		for _, label := range x.successors(&f.Blocks[i]) {
			g[i] = append(g[i], places[label])
		}
		if insts := f.Blocks[i].Insts; insts[len(insts)-1].Op == spirv.OpUnreachable {
			g[i] = []int{i} // like an endless loop, it never gets to the end
		}
	}
	return g
}

func placesOf(f *spirv.Function) map[spirv.ID]int {
	places := map[spirv.ID]int{}
	for i, block := range f.Blocks {
		places[block.Label] = i
	}
	return places
}

// postDominators returns each block's immediate post-dominator. That is len(g) for the function's
// end, and -1 if the block can't get there. Paths that never end are left out.
func (g graph) postDominators() []int {
	end := len(g)
	reversed := make(graph, end+1)
	for from, successors := range g {
		for _, to := range successors {
			reversed[to] = append(reversed[to], from)
		}
		if len(successors) == 0 {
			reversed[end] = append(reversed[end], from)
		}
	}
	return reversed.dominators(end).parent
}

// dominatorTree has the immediate dominator of each block, or -1 for one that can't be reached.
type dominatorTree struct {
	parent []int
	rank   []int // in postorder
}

// dominators is the algorithm of Cooper, Harvey and Kennedy.
func (g graph) dominators(entry int) dominatorTree {
	t := dominatorTree{parent: slices.Repeat([]int{-1}, len(g)), rank: make([]int, len(g))}
	var postorder []int
	visited := make([]bool, len(g))
	var visit func(block int)
	visit = func(block int) {
		visited[block] = true
		for _, next := range g[block] {
			if !visited[next] {
				visit(next)
			}
		}
		t.rank[block] = len(postorder)
		postorder = append(postorder, block)
	}
	visit(entry)

	t.parent[entry] = entry
	for changed := true; changed; {
		changed = false
		for _, from := range slices.Backward(postorder) {
			for _, to := range g[from] {
				parent := from
				if t.parent[to] >= 0 {
					parent = t.common(from, t.parent[to])
				}
				changed = changed || parent != t.parent[to]
				t.parent[to] = parent
			}
		}
	}
	return t
}

// common returns the nearest block that dominates both.
func (t dominatorTree) common(a, b int) int {
	for a != b {
		if t.rank[a] < t.rank[b] {
			a = t.parent[a]
		} else {
			b = t.parent[b]
		}
	}
	return a
}

func (t dominatorTree) dominates(a, b int) bool { return t.common(a, b) == a }
