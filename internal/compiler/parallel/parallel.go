// Package parallel finds the loops whose iterations are independent, and outlines them for a vectorizer.
//
// OpenMP's worksharing and simd loops are such loops. The runtime and the clang plugin mark them with ir.Independent.
// Outlining moves a loop to a function of its own, in which each lane of a batch takes one iteration:
//
//	for (i = first; i <= last; i++)        for (k = 0; k < count; k += lanes)
//	  sum += a[i];                           if (lane < count - k)
//	                                           partial += a[first + k + lane];
//	                                       *result = the sum of all lanes' partial
//
// This is sound because the program allows different threads to run the iterations, and a lane is as good as a
// thread. A lane needs its own copy of whatever a thread would have to itself. So a loop is left alone unless all that
// it carries is counters (count.go) and reductions (reductions.go), and its private memory can be copied (private.go).
package parallel

import (
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Loop is a marked loop. It is valid until its function changes.
type Loop struct {
	// Refusal is the reason, if there is one, for which it can't be outlined.
	Refusal error

	f       *ir.Func
	natural *ir.Loop
	// blocks are in reverse postorder, so the header is first. They include those that only lead to a trap.
	blocks      []*ir.Block
	defines     map[*ir.Value]bool
	entry, back *ir.Edge
	latch       *ir.Block
	exiting     *ir.Block // ends in the branch that leaves the loop
	stay        int       // the edge of that branch that doesn't

	mark
	counters   map[*ir.Value]*ir.Value // the header's parameters that gain the same in each iteration, and how much
	test       exitTest
	reductions []reduction
	liveOut    []*ir.Value // what the code after the loop uses of it
	private    map[*ir.Slot]bool
}

// Find returns f's marked loops, each before those that are nested in it.
func Find(f *ir.Func) (loops []*Loop) {
	graph := f.Graph()
	loopOf, _ := graph.Loops() // an irreducible function has none
	s := &survey{f: f, graph: graph, loopOf: loopOf, definedIn: f.DefiningBlocks()}
	for _, b := range f.Blocks {
		natural := loopOf[b]
		if natural == nil || natural.Header != b {
			continue
		}
		l := s.loop(natural)
		if l == nil || !s.findMark(l) {
			continue
		}
		l.Refusal = s.analyse(l)
		loops = append(loops, l)
	}
	return loops
}

// Header identifies the loop, also after other loops have been replaced.
func (l *Loop) Header() *ir.Block { return l.blocks[0] }

// Contains reports whether another loop is nested in l.
func (l *Loop) Contains(other *Loop) bool { return l != other && l.natural.Contains(other.natural) }

// values visits the loop's instructions, each before its uses.
func (l *Loop) values(visit func(*ir.Value) bool) { (&ir.Func{Blocks: l.blocks}).Values(visit) }

// start returns the first value of one of the header's parameters.
func (l *Loop) start(p *ir.Value) *ir.Value { return l.entry.Args[slices.Index(l.Header().Params, p)] }

// survey is what is known of a function's control flow.
type survey struct {
	f         *ir.Func
	graph     *ir.Graph
	loopOf    map[*ir.Block]*ir.Loop
	definedIn map[*ir.Value]*ir.Block
}

// loop returns nil unless one edge enters the loop, and one repeats it.
func (s *survey) loop(natural *ir.Loop) *Loop {
	preds := s.graph.Preds[natural.Header]
	if len(preds) != 2 {
		return nil
	}
	l := &Loop{f: s.f, natural: natural, defines: map[*ir.Value]bool{}}
	for _, pred := range preds {
		edge := &pred.Exit.Edges[slices.IndexFunc(pred.Exit.Edges, func(e ir.Edge) bool { return e.To == natural.Header })]
		if natural.Contains(s.loopOf[pred]) {
			l.latch, l.back = pred, edge
		} else {
			l.entry = edge
		}
	}
	if l.entry == nil {
		return nil
	}
	for _, b := range s.f.Blocks {
		if natural.Contains(s.loopOf[b]) || s.isDeadEnd(l, b) {
			l.blocks = append(l.blocks, b)
			for _, v := range slices.Concat(b.Params, b.Values) {
				l.defines[v] = true
			}
		}
	}
	return l
}

// isDeadEnd reports whether b is a trap that can be copied with the loop.
func (s *survey) isDeadEnd(l *Loop, b *ir.Block) bool {
	if b.Exit.Kind != ir.Trap {
		return false
	}
	isInside := func(pred *ir.Block) bool { return l.natural.Contains(s.loopOf[pred]) }
	isOutside := func(pred *ir.Block) bool { return !isInside(pred) }
	isBare := len(b.Params)+len(b.Values)+len(b.Exit.Args) == 0
	return slices.ContainsFunc(s.graph.Preds[b], isInside) && (isBare || !slices.ContainsFunc(s.graph.Preds[b], isOutside))
}

func (s *survey) analyse(l *Loop) error {
	if err := s.findExit(l); err != nil {
		return err
	}
	if err := l.findTest(); err != nil {
		return err
	}
	for v := range l.values {
		if v.Op.IsCall() || v.Op.IsCollective() || v.Op == ir.Barrier {
			return errors.New("it has a call that can't be inlined, or waits for other threads")
		}
	}
	if err := l.findReductions(); err != nil {
		return err
	}
	l.outsideOperands(func(operand **ir.Value) {
		if l.defines[*operand] && !slices.Contains(l.liveOut, *operand) {
			l.liveOut = append(l.liveOut, *operand)
		}
	})
	return l.findPrivate()
}

func (s *survey) findExit(l *Loop) error {
	exits := 0
	for _, b := range l.blocks {
		for i, e := range b.Exit.Edges {
			if !slices.Contains(l.blocks, e.To) {
				l.exiting, l.stay = b, 1-i
				exits++
			}
		}
	}
	if exits != 1 || l.exiting.Exit.Kind != ir.Branch || s.loopOf[l.exiting] != l.natural || !s.graph.Dominates(l.exiting, l.latch) {
		return errors.New("it doesn't have one exit that every iteration passes")
	}
	return nil
}

func (l *Loop) exit() *ir.Edge { return &l.exiting.Exit.Edges[1-l.stay] }

// outsideOperands visits the operands of the rest of the function, and the arguments of the loop's exit.
func (l *Loop) outsideOperands(visit func(**ir.Value)) {
	for i := range l.exit().Args {
		visit(&l.exit().Args[i])
	}
	for _, b := range l.f.Blocks {
		if !slices.Contains(l.blocks, b) {
			b.Operands(visit)
		}
	}
}
