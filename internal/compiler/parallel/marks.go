package parallel

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// A mark is on a value and not on a loop, so no optimiser can move it to another loop. A program can't
// see the bounds that OpenMP's runtime gives it, so only the worksharing loop counts from a marked one.

// mark is what a loop's marks say.
type mark struct {
	allowed *ir.Value // an I64, which is zero if the iterations must run in order after all
	// ownsSlots says that a private variable can't bring a value from an earlier run of the same loop.
	ownsSlots bool
	isSimd    bool
}

// Unmark is the pass that removes a function's marks.
var Unmark = pass.Pass{Name: "unmark", Does: "removes the marks on parallel loops", Run: unmark}

func unmark(f *ir.Func) (changed bool) {
	if !f.Has(ir.Independent) {
		return false
	}
	f.Rewrite(func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.Independent {
			return v.Args[0]
		}
		return nil
	})
	return true
}

// findMark reports whether one of l's counters starts at a mark.
func (s *survey) findMark(l *Loop) bool {
	l.findCounters()
	for _, p := range l.Header().Params {
		if step := l.counters[p]; step == nil || !step.Is(1) {
			continue
		}
		around := l.natural.Parent
		start := unconverted(l.start(p))
		if first := s.onEntry(start, around); first != nil {
			start = unconverted(first)
			if !isMark(start, ir.ChunkStart) || !s.endsAtChunk(l) {
				continue
			}
			around = around.Parent
		} else if !isMark(start, ir.LoopStart) && !isMark(start, ir.SimdStart) {
			continue
		}
		region := start.Args[1]
		if isMark(start, ir.SimdStart) {
			l.mark = mark{allowed: region, isSimd: true}
			return true
		}
		if isMark(region, ir.RegionStart) && !region.Args[0].Is(0) {
			l.mark = mark{allowed: region, ownsSlots: around.Contains(s.loopOf[s.definedIn[region]])}
			return true
		}
	}
	return false
}

func isMark(v *ir.Value, kind uint64) bool { return v.Op == ir.Independent && v.Imm == kind }

// unconverted looks through changes of an integer's width.
func unconverted(v *ir.Value) *ir.Value {
	for v.Op == ir.UConvert || v.Op == ir.SConvert || v.Op == ir.And && v.Args[1].Is(1<<32-1) {
		v = v.Args[0]
	}
	return v
}

// onEntry returns the first value of a parameter of a loop's header. It returns nil for any other value.
func (s *survey) onEntry(v *ir.Value, natural *ir.Loop) *ir.Value {
	if natural == nil || !slices.Contains(natural.Header.Params, v) {
		return nil
	}
	if l := s.loop(natural); l != nil {
		return l.start(v)
	}
	return nil
}

// endsAtChunk reports whether a test that leaves l depends on the end of a chunk.
func (s *survey) endsAtChunk(l *Loop) bool {
	seen := map[*ir.Value]bool{}
	var depends func(*ir.Value) bool
	depends = func(v *ir.Value) bool {
		if seen[v] || !v.Op.IsPure() {
			return false
		}
		seen[v] = true
		if first := s.onEntry(v, l.natural.Parent); first != nil {
			return depends(first)
		}
		return isMark(v, ir.ChunkEnd) || slices.ContainsFunc(v.Args, depends)
	}
	return s.findExit(l) == nil && depends(l.exiting.Exit.Args[0])
}
