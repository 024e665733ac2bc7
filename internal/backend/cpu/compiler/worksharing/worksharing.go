// Package worksharing vectorizes OpenMP's loops, in kernels whose teams are one work-item.
//
// Package parallel outlines a loop, and package vectorize puts its iterations in lanes. This package chooses among
// the ways to do that, by an estimate of what each costs (cost.go):
//
//	scalar     the loop stays as it is, and strip-mining may still help it
//	inner      the same, but a simd loop that is nested in it gets the lanes
//	flat       a batch is any consecutive iterations
//	by rows    a batch lies within one row of a collapsed loop, so it divides nothing
//
// Short rows leave most lanes idle. So a launch tests their length, and may take one of the other ways.
package worksharing

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/vectorize"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/loops"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/parallel"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

const (
	maxSize   = 1 << 15 // instructions in a kernel, with its calls inlined
	maxPeeled = 150     // instructions in a loop that gets a copy for whole batches
)

// Outcome says what has become of a loop.
type Outcome struct {
	Lanes     uint64
	WhyScalar error
}

func (o Outcome) String() string {
	if o.WhyScalar != nil {
		return fmt.Sprintf("a loop that runs one iteration at a time: %v", o.WhyScalar)
	}
	return fmt.Sprintf("a loop that runs %d iterations at a time", o.Lanes)
}

// Module vectorizes the marked loops of m's kernels. It returns their outcomes, for each kernel that has any.
func Module(r *pass.Runner, m *ir.Module, target vectorize.Target) map[*ir.Kernel][]Outcome {
	outcomes := map[*ir.Kernel][]Outcome{}
	if !slices.ContainsFunc(m.Funcs, func(f *ir.Func) bool { return f.Has(ir.Independent) }) {
		return outcomes
	}
	for _, k := range m.Kernels {
		if !reaches(k.Func, isMark) || reaches(k.Func, hasOtherWorkItems) {
			continue
		}
		c := &chooser{runner: r, module: m, target: target, f: prepare(r, k.Func)}
		outcomes[k] = c.vectorizeLoops()
		r.Run(parallel.Unmark, c.f)
		opt.Func(r, c.f)
		if !slices.ContainsFunc(outcomes[k], func(o Outcome) bool { return o.WhyScalar == nil }) {
			c.f = withoutMarks(r, k.Func) // the C compiler chooses better what to inline
		}
		k.Func = m.AddFunc(c.f)
	}
	return outcomes
}

func isMark(v *ir.Value) bool { return v.Op == ir.Independent }

func hasOtherWorkItems(v *ir.Value) bool {
	fact, _ := v.Queried()
	return v.Op == ir.Barrier || v.Op.IsCollective() || v.Op == ir.Query && fact != ir.GroupID && fact != ir.GroupCount
}

// reaches reports whether f, or a function that it calls directly or not, has a wanted instruction.
func reaches(f *ir.Func, wanted func(*ir.Value) bool) bool {
	found := []*ir.Func{f}
	seen := map[*ir.Func]bool{}
	for i := 0; i < len(found); i++ {
		for v := range found[i].Values {
			if wanted(v) {
				return true
			}
			if v.Op == ir.Call && !seen[v.Func] {
				seen[v.Func] = true
				found = append(found, v.Func)
			}
		}
	}
	return false
}

// prepare returns a copy of a kernel's function, with all the calls inlined that lanes could run.
func prepare(r *pass.Runner, kernel *ir.Func) *ir.Func {
	f := kernel.Clone()
	verdicts := map[*ir.Func]bool{}
	inline.Calls(f, maxSize, func(callee *ir.Func) bool {
		if _, known := verdicts[callee]; !known {
			verdicts[callee] = !reaches(callee, func(v *ir.Value) bool { return v.Op == ir.Call && v.Func == callee || v.Op == ir.Host })
		}
		return verdicts[callee]
	})
	r.Did("inline", "inlines calls into a copy of the kernel", f)
	opt.Func(r, f)
	r.Run(opt.ExpandSmallCopies, f)
	r.Run(loops.RebasePointers, f)
	opt.Func(r, f)
	return f
}

// withoutMarks returns a copy of a kernel's function, in which the bounds of loops are in plain sight.
func withoutMarks(r *pass.Runner, kernel *ir.Func) *ir.Func {
	f := kernel.Clone()
	inline.Calls(f, math.MaxInt, func(callee *ir.Func) bool { return callee.Supplied && callee.Has(ir.Independent) })
	r.Run(parallel.Unmark, f)
	opt.Func(r, f)
	return f
}

// chooser works on one kernel.
type chooser struct {
	runner *pass.Runner
	module *ir.Module
	target vectorize.Target
	f      *ir.Func
}

func (c *chooser) vectorizeLoops() (outcomes []Outcome) {
	// The lanes of an inner loop must be this much better, as it may be short.
	const margin = 1.5
	done := map[*ir.Block]bool{}
	for {
		left := slices.DeleteFunc(parallel.Find(c.f), func(l *parallel.Loop) bool { return done[l.Header()] })
		if len(left) == 0 {
			return outcomes
		}
		l := left[0]
		done[l.Header()] = true
		inner := slices.DeleteFunc(left, func(other *parallel.Loop) bool { return !l.Contains(other) })
		best, err := c.choose(l)
		if err == nil && slices.ContainsFunc(inner, func(l *parallel.Loop) bool {
			other, err := c.choose(l)
			return err == nil && other.gain > margin*best.gain
		}) {
			err = errors.New("a loop inside it makes better use of the lanes")
		}
		if err != nil {
			outcomes = append(outcomes, Outcome{WhyScalar: err})
			continue
		}
		l.Replace(best.versions)
		c.f.Order()
		c.runner.Did("outline", "calls a vectorized function in place of a loop", c.f)
		outcomes = append(outcomes, Outcome{Lanes: best.versions[0].Func.Lanes})
		for _, l := range inner {
			done[l.Header()] = true
		}
	}
}

// choice is the best way to vectorize a loop.
type choice struct {
	versions []parallel.Version
	gain     float64 // how many times as fast as scalar code it is expected to be
}

func (c *chooser) choose(l *parallel.Loop) (choice, error) {
	const leastGain = 1.1
	if l.Refusal != nil {
		return choice{}, l.Refusal
	}
	plain := l.Outline(parallel.Form{Lanes: 1}).Func
	opt.Func(c.runner, plain)
	scalar := c.cost(plain, never)
	form := parallel.Form{Lanes: c.target.Lanes, ByRows: l.HasRows(), Peels: plain.Size() <= maxPeeled}
	version, batch, err := c.vectorize(l, form, never)
	if err != nil {
		return choice{}, err
	}
	lanes := float64(version.Func.Lanes)
	best := choice{[]parallel.Version{version}, scalar * lanes / batch}
	if best.gain < leastGain {
		return choice{}, errors.New("lanes would gather and scatter too much to be faster")
	}
	if !form.ByRows {
		return best, nil
	}
	// Where rows are short, the flat version's guesses at its addresses fail.
	other := scalar
	flat, flatBatch, err := c.vectorize(l, parallel.Form{Lanes: c.target.Lanes}, always)
	if each := flatBatch / lanes; err == nil && each*leastGain*leastGain < scalar {
		other = flatBatch / float64(flat.Func.Lanes)
		best.versions = append(best.versions, flat)
	}
	best.versions[0].ShortestRow = shortestRow(lanes, batch, other)
	if best.versions[0].ShortestRow > longRow && len(best.versions) > 1 {
		best.versions = best.versions[1:]
	}
	return best, nil
}

// longRow is a length that few rows have. If only those gain by a version of their own, it is not worth building.
const longRow = 256

// shortestRow returns the length from which all rows are faster in batches than with another cost for each iteration.
func shortestRow(lanes, batch, other float64) uint64 {
	length := float64(longRow)
	for length > 0 && math.Ceil(length/lanes)*batch+rowCost <= length*other {
		length--
	}
	return uint64(length) + 1
}

// vectorize returns a version of a loop, and the cost of one batch. It may take more lanes than the form has.
func (c *chooser) vectorize(l *parallel.Loop, form parallel.Form, missed float64) (_ parallel.Version, batch float64, _ error) {
	const mostInterleaved = 2 // a short loop or a short row would waste more
	outlined := l.Outline(form)
	f, interleave, err := vectorize.Outlined(c.runner, c.module, outlined.Func, form.Lanes, c.target)
	if err == nil && interleave > 1 && !l.HasRows() {
		form.Lanes *= min(interleave, mostInterleaved)
		outlined = l.Outline(form)
		f, _, err = vectorize.Outlined(c.runner, c.module, outlined.Func, form.Lanes, c.target)
	}
	if err != nil {
		return parallel.Version{}, 0, err
	}
	outlined.Func = f
	return parallel.Version{Outlined: outlined}, c.cost(f, missed), nil
}
