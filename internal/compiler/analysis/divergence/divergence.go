// Package divergence finds where work-items that run in lockstep diverge, and where they reconverge.
//
// The blocks are put in an order in which every edge but a loop's back edge goes forwards. When
// a branch sends work-items different ways, the earliest block that any of them wants runs
// next, and the others wait at their own. Here, if %c differs between work-items:
//
//	b0:  branch %c, b1, b2     diverges
//	b1:  jump b3               runs while others may wait at b2
//	b2:  jump b3               runs while others may wait at b3
//	b3:  return                reconverges, and all work-items run it
//
// So the analysis keeps one fact for each block: the later blocks at which others may be
// waiting while it runs. Every query of a Plan follows from that. It needs no structured
// control flow, only loops that have one entry.
//
// Which conditions differ is the caller's knowledge, and depends in turn on where work-items
// reconverge. The caller therefore alternates its own analysis with Update, until neither changes.
package divergence

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Plan has the order of one function's blocks, and what is known so far of its divergence.
type Plan struct {
	Blocks []*ir.Block // in the order in which they run
	Graph  *ir.Graph
	Loops  map[*ir.Block]*ir.Loop // the innermost of each block

	position  map[*ir.Block]int // in Blocks
	latch     map[*ir.Loop]int  // the position of the loop's last block, which has its back edge
	definedIn map[*ir.Value]*ir.Block

	waiting       [][]int // for each position, those at which others may wait, in rising order
	diverges      map[*ir.Block]bool
	reconverges   map[*ir.Block]bool
	resumed       map[*ir.Block]bool // it may be reached only to see whether anybody waits there
	divergentExit map[*ir.Loop]bool
}

// New returns a plan in which no branch diverges yet. It changes f's control flow to
// a normal form, and fails if a loop has several entries.
func New(f *ir.Func) (*Plan, bool) {
	exit, ok := normalize(f)
	if !ok {
		return nil, false
	}
	p := &Plan{Graph: f.Graph(), definedIn: f.DefiningBlocks(), position: map[*ir.Block]int{}, latch: map[*ir.Loop]int{}}
	p.Loops, _ = p.Graph.Loops()
	p.order(f, exit)
	return p.Reset(), true
}

// Reset returns a copy of the plan in which no branch diverges.
func (p *Plan) Reset() *Plan {
	c := *p
	c.waiting = make([][]int, len(p.Blocks))
	c.divergentExit = map[*ir.Loop]bool{}
	c.diverges = map[*ir.Block]bool{}
	c.reconverges = map[*ir.Block]bool{}
	c.resumed = map[*ir.Block]bool{}
	return &c
}

// order keeps the blocks of each loop together, and within a loop, those of each subtree of the dominator tree.
func (p *Plan) order(f *ir.Func, exit *ir.Block) {
	inside := map[*ir.Block][]*ir.Block{}
	after := map[*ir.Block][]*ir.Block{}
	for _, b := range f.Blocks[1:] {
		parent, list := p.Graph.Dominator(b), inside
		if b.Exit.Kind == ir.Trap { // it ends the launch, so nobody should wait there for long
			p.Loops[b] = p.Loops[parent]
			inside[parent] = slices.Insert(inside[parent], 0, b)
			continue
		}
		for l := p.Loops[parent]; !l.Contains(p.Loops[b]); l = l.Parent {
			parent, list = l.Header, after
		}
		if b != exit {
			list[parent] = append(list[parent], b)
		}
	}
	var add func(b *ir.Block)
	add = func(b *ir.Block) {
		p.position[b] = len(p.Blocks)
		p.Blocks = append(p.Blocks, b)
		for _, child := range inside[b] {
			add(child)
		}
		if l := p.Loops[b]; l != nil && l.Header == b {
			p.latch[l] = len(p.Blocks) - 1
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

// Update marks each branch whose condition differs between work-items as divergent, and
// works out the consequences. It reports whether any of those branches was new.
func (p *Plan) Update(differs func(condition *ir.Value, in *ir.Block) bool) (changed bool) {
	for _, b := range p.Blocks {
		if b.Exit.Kind == ir.Branch && !p.diverges[b] && differs(b.Exit.Args[0], b) {
			p.diverges[b] = true
			changed = true
		}
	}
	for again := changed; again; {
		again = false
		for _, b := range p.Blocks {
			if p.propagate(b) {
				again = true
			}
		}
	}
	return changed
}

// propagate passes b's waiting set on to the blocks that can run next. It reports whether
// that of a loop's header grew, so that the loop has to be gone through again.
func (p *Plan) propagate(b *ir.Block) (again bool) {
	waiting := p.waiting[p.position[b]]
	if p.resumed[b] && len(waiting) > 0 { // if nobody waits at b, it is skipped
		p.resume(waiting)
	}
	all := waiting
	for _, e := range b.Exit.Edges {
		to := p.position[e.To]
		if p.MayWait(b, e.To) {
			p.reconverges[e.To] = true
		}
		for l := p.Loops[b]; !l.Contains(p.Loops[e.To]); l = l.Parent {
			if p.diverges[b] || len(waiting) > 0 && waiting[0] <= p.latch[l] {
				p.divergentExit[l] = true
			}
		}
		switch {
		case p.diverges[b]:
			all = union(all, []int{to})
		case p.Direct(b, e.To):
			before := len(p.waiting[to])
			p.waiting[to] = union(p.waiting[to], waiting)
			again = again || to <= p.position[b] && len(p.waiting[to]) > before
		default:
			p.resume(union(waiting, []int{to}))
		}
	}
	if p.diverges[b] {
		p.resume(all)
	}
	return again
}

// resume notes that the earliest of the waiting blocks runs next, while the rest go on waiting.
func (p *Plan) resume(waiting []int) {
	next := waiting[0]
	p.resumed[p.Blocks[next]] = true
	p.waiting[next] = union(p.waiting[next], waiting[1:])
}

func union(a, b []int) []int {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// Diverges reports whether work-items may leave b by different edges.
func (p *Plan) Diverges(b *ir.Block) bool { return p.diverges[b] }

// Reconverges reports whether the work-items that run b together may have come to it
// by different edges, or from different iterations of a loop.
func (p *Plan) Reconverges(b *ir.Block) bool { return p.reconverges[b] }

// Converged reports whether all work-items take part whenever b runs.
func (p *Plan) Converged(b *ir.Block) bool { return len(p.waiting[p.position[b]]) == 0 }

// MayWait reports whether work-items may be waiting at one block while another runs.
func (p *Plan) MayWait(while, at *ir.Block) bool {
	_, found := slices.BinarySearch(p.waiting[p.position[while]], p.position[at])
	return found
}

// Direct reports whether an edge can be an ordinary jump: all the work-items
// that are running take it, and none is waiting at or before its target.
func (p *Plan) Direct(from, to *ir.Block) bool {
	waiting := p.waiting[p.position[from]]
	return !p.diverges[from] && (len(waiting) == 0 || p.position[to] < waiting[0])
}

// Next returns the block to look at after b, once its work-items have gone to
// wait at the targets; nil if there is none.
func (p *Plan) Next(b *ir.Block, targets ...*ir.Block) *ir.Block {
	next := len(p.Blocks)
	if waiting := p.waiting[p.position[b]]; len(waiting) > 0 {
		next = waiting[0]
	}
	for _, to := range targets {
		next = min(next, p.position[to])
	}
	if next == len(p.Blocks) {
		return nil
	}
	return p.Blocks[next]
}

// DefiningBlock returns the block that defines v, or nil for a constant.
func (p *Plan) DefiningBlock(v *ir.Value) *ir.Block { return p.definedIn[v] }

// TemporallyDivergent reports whether a block uses v after a loop that defines it and has a
// divergent exit. Each work-item then has the v of the iteration in which it left, so v
// differs between them even if it was uniform inside the loop.
func (p *Plan) TemporallyDivergent(v *ir.Value, in *ir.Block) bool {
	for l := p.Loops[p.definedIn[v]]; !l.Contains(p.Loops[in]); l = l.Parent {
		if p.divergentExit[l] {
			return true
		}
	}
	return false
}

// HasDivergentExit reports whether work-items may leave l in different iterations.
func (p *Plan) HasDivergentExit(l *ir.Loop) bool { return p.divergentExit[l] }

// Within returns a loop's blocks.
func (p *Plan) Within(l *ir.Loop) []*ir.Block { return p.Blocks[p.position[l.Header] : p.latch[l]+1] }

// CommonExit returns the block at which all work-items wait after a divergent
// exit from l. It returns nil if there are several, or the exit is not divergent.
func (p *Plan) CommonExit(l *ir.Loop) (to *ir.Block) {
	for _, b := range p.Within(l) {
		for _, e := range b.Exit.Edges {
			if !l.Contains(p.Loops[e.To]) {
				if to != nil && to != e.To || !p.MayWait(l.Header, e.To) {
					return nil
				}
				to = e.To
			}
		}
	}
	return to
}

// Rejoins reports whether all the work-items that run b's immediate dominator go on to b, in the same iteration of any loop.
func (p *Plan) Rejoins(b *ir.Block) bool {
	if b == p.Blocks[0] || p.Loops[b] != p.Loops[p.Graph.Dominator(b)] {
		return false
	}
	first, last := p.position[p.Graph.Dominator(b)], p.position[b]
	for _, between := range p.Blocks[first:last] {
		for _, e := range between.Exit.Edges {
			if to := p.position[e.To]; to <= first || to > last {
				return false
			}
		}
	}
	return true
}

// Induction returns the first value of a loop header's parameter, and its value in the next
// iteration. If test is not nil, there is a next iteration only when test's value equals holds.
func (p *Plan) Induction(param *ir.Value) (start, next, test *ir.Value, holds bool) {
	header := p.definedIn[param]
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
	latch := p.Blocks[p.latch[p.Loops[header]]]
	start = argument(p.Graph.Dominator(header))
	next = argument(latch)
	for b := latch; b != header; b = p.Graph.Dominator(b) {
		if preds := p.Graph.Preds[b]; len(preds) == 1 && preds[0].Exit.Kind == ir.Branch {
			return start, next, preds[0].Exit.Args[0], preds[0].Exit.Edges[0].To == b
		}
	}
	return start, next, nil, false
}
