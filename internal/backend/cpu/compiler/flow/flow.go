// Package flow works out where work-items that run in step part and meet again.
//
// Blocks are put in an order in which every edge but a loop's repeat goes
// forwards. Where a branch sends work-items different ways, the earliest block
// that any of them wants runs next, and the others wait at theirs. All that the
// later stages need follows from one fact about each block: at which later
// blocks others may be waiting while it runs.
package flow

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Plan is that order and those facts for one function.
type Plan struct {
	Blocks []*ir.Block
	Graph  *ir.Graph
	Loops  map[*ir.Block]*ir.Loop // the innermost of each block

	place    map[*ir.Block]int
	last     map[*ir.Loop]int // the place of the block that repeats it
	home     map[*ir.Value]*ir.Block
	waiting  [][]int // by place: rising places
	splits   map[*ir.Block]bool
	joins    map[*ir.Block]bool
	resumed  map[*ir.Block]bool
	straying map[*ir.Loop]bool // work-items may leave it in different turns
}

// New plans f, with no branch taken to split. It reshapes f's control flow, and
// fails if a loop has several entries.
func New(f *ir.Func) (*Plan, bool) {
	exit, ok := prepare(f)
	if !ok {
		return nil, false
	}
	p := &Plan{Graph: f.Graph(), home: f.Homes(), place: map[*ir.Block]int{}, last: map[*ir.Loop]int{}}
	p.Loops, _ = p.Graph.Loops()
	p.order(f, exit)
	return p.Afresh(), true
}

// Afresh returns a copy of the plan with no branch taken to split.
func (p *Plan) Afresh() *Plan {
	c := *p
	c.waiting, c.straying = make([][]int, len(p.Blocks)), map[*ir.Loop]bool{}
	c.splits, c.joins, c.resumed = map[*ir.Block]bool{}, map[*ir.Block]bool{}, map[*ir.Block]bool{}
	return &c
}

// order keeps each loop, and within it each subtree of dominators, together.
func (p *Plan) order(f *ir.Func, exit *ir.Block) {
	inside, after := map[*ir.Block][]*ir.Block{}, map[*ir.Block][]*ir.Block{}
	for _, b := range f.Blocks[1:] {
		parent, list := p.Graph.Dominator(b), inside
		if b.Exit.Kind == ir.Trap { // it ends the launch, so nobody should wait there for long
			p.Loops[b], inside[parent] = p.Loops[parent], slices.Insert(inside[parent], 0, b)
			continue
		}
		for l := p.Loops[parent]; !l.Holds(p.Loops[b]); l = l.Parent {
			parent, list = l.Header, after
		}
		if b != exit {
			list[parent] = append(list[parent], b)
		}
	}
	var add func(b *ir.Block)
	add = func(b *ir.Block) {
		p.place[b], p.Blocks = len(p.Blocks), append(p.Blocks, b)
		for _, child := range inside[b] {
			add(child)
		}
		if l := p.Loops[b]; l != nil && l.Header == b {
			p.last[l] = len(p.Blocks) - 1
		}
		for _, child := range after[b] {
			add(child)
		}
	}
	add(f.Blocks[0])
	if _, reached := p.Graph.Index[exit]; reached {
		add(exit)
	}
}

// Update takes each branch whose condition differs to split the work-items. It
// reports whether any was new.
func (p *Plan) Update(differs func(condition *ir.Value, in *ir.Block) bool) (changed bool) {
	for _, b := range p.Blocks {
		if b.Exit.Kind == ir.Branch && !p.splits[b] && differs(b.Exit.Args[0], b) {
			p.splits[b], changed = true, true
		}
	}
	for again := changed; again; {
		again = false
		for _, b := range p.Blocks {
			again = p.spread(b) || again
		}
	}
	return changed
}

// spread passes on what may be waiting at b. It reports whether a loop's header learnt more.
func (p *Plan) spread(b *ir.Block) (again bool) {
	waiting := p.waiting[p.place[b]]
	if p.resumed[b] && len(waiting) > 0 { // nobody may have come
		p.resume(waiting)
	}
	all := waiting
	for _, e := range b.Exit.Edges {
		to := p.place[e.To]
		if p.MayWait(b, e.To) {
			p.joins[e.To] = true
		}
		for l := p.Loops[b]; !l.Holds(p.Loops[e.To]); l = l.Parent {
			if p.splits[b] || len(waiting) > 0 && waiting[0] <= p.last[l] {
				p.straying[l] = true
			}
		}
		switch {
		case p.splits[b]:
			all = union(all, []int{to})
		case p.Direct(b, e.To):
			before := len(p.waiting[to])
			p.waiting[to] = union(p.waiting[to], waiting)
			again = again || to <= p.place[b] && len(p.waiting[to]) > before
		default:
			p.resume(union(waiting, []int{to}))
		}
	}
	if p.splits[b] {
		p.resume(all)
	}
	return again
}

func (p *Plan) resume(waiting []int) {
	next := waiting[0]
	p.resumed[p.Blocks[next]], p.waiting[next] = true, union(p.waiting[next], waiting[1:])
}

func union(a, b []int) []int {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// Splits reports whether work-items may leave b by different edges.
func (p *Plan) Splits(b *ir.Block) bool { return p.splits[b] }

// Joins reports whether work-items may come to one run of b by different edges,
// or in different turns of a loop.
func (p *Plan) Joins(b *ir.Block) bool { return p.joins[b] }

// Together reports whether all work-items take part whenever b runs.
func (p *Plan) Together(b *ir.Block) bool { return len(p.waiting[p.place[b]]) == 0 }

// MayWait reports whether some may be waiting at one block while another runs.
func (p *Plan) MayWait(while, at *ir.Block) bool {
	_, found := slices.BinarySearch(p.waiting[p.place[while]], p.place[at])
	return found
}

// Direct reports whether an edge can simply be taken: it is taken by all who
// are there, and nobody waits at or before its target.
func (p *Plan) Direct(from, to *ir.Block) bool {
	waiting := p.waiting[p.place[from]]
	return !p.splits[from] && (len(waiting) == 0 || p.place[to] < waiting[0])
}

// Next returns the block to look at after b, once its work-items have gone to
// wait at the targets; nil if there is none.
func (p *Plan) Next(b *ir.Block, targets ...*ir.Block) *ir.Block {
	next := len(p.Blocks)
	if waiting := p.waiting[p.place[b]]; len(waiting) > 0 {
		next = waiting[0]
	}
	for _, to := range targets {
		next = min(next, p.place[to])
	}
	if next == len(p.Blocks) {
		return nil
	}
	return p.Blocks[next]
}

// Home returns the block that defines v, or nil for a constant.
func (p *Plan) Home(v *ir.Value) *ir.Block { return p.home[v] }

// Stale reports whether work-items in a block may hold v from different turns
// of a loop that they have left.
func (p *Plan) Stale(v *ir.Value, in *ir.Block) bool {
	for l := p.Loops[p.home[v]]; !l.Holds(p.Loops[in]); l = l.Parent {
		if p.straying[l] {
			return true
		}
	}
	return false
}

// Strays reports whether work-items may leave l in different turns.
func (p *Plan) Strays(l *ir.Loop) bool { return p.straying[l] }

// Within returns a loop's blocks.
func (p *Plan) Within(l *ir.Loop) []*ir.Block { return p.Blocks[p.place[l.Header] : p.last[l]+1] }

// Destination returns the block at which work-items that leave l in different
// turns all come to wait, or nil if there is no such one.
func (p *Plan) Destination(l *ir.Loop) (to *ir.Block) {
	for _, b := range p.Within(l) {
		for _, e := range b.Exit.Edges {
			if !l.Holds(p.Loops[e.To]) {
				if to != nil && to != e.To || !p.MayWait(l.Header, e.To) {
					return nil
				}
				to = e.To
			}
		}
	}
	return to
}

// Induction returns the first value of a loop header's parameter, and its value
// for the next turn. Unless test is nil, there is a next turn only if test is holds.
func (p *Plan) Induction(param *ir.Value) (start, next, test *ir.Value, holds bool) {
	header := p.home[param]
	i := slices.Index(header.Params, param)
	argument := func(relay *ir.Block) *ir.Value {
		v, preds := relay.Exit.Edges[0].Args[i], p.Graph.Preds[relay]
		for _, e := range preds[0].Exit.Edges {
			if len(preds) == 1 && e.To == relay {
				v = e.Args[i]
			}
		}
		return v
	}
	repeat := p.Blocks[p.last[p.Loops[header]]]
	start, next = argument(p.Graph.Dominator(header)), argument(repeat)
	for b := repeat; b != header; b = p.Graph.Dominator(b) {
		if preds := p.Graph.Preds[b]; len(preds) == 1 && preds[0].Exit.Kind == ir.Branch {
			return start, next, preds[0].Exit.Args[0], preds[0].Exit.Edges[0].To == b
		}
	}
	return start, next, nil, false
}
