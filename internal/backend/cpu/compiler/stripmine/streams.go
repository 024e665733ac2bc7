package stripmine

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Stream describes a load or a store that steps through memory in an innermost loop.
type Stream struct {
	// Steady is set for a load that reads the next element in every iteration of a loop
	// that stores nothing, so long as none of the Extensions' operands wraps.
	Steady     bool
	Extensions []Extension
}

// Extension is a sign or zero extension whose operand rises in each iteration.
type Extension struct {
	*ir.Value
	Stride uint64
}

// Streams returns the accesses for whose sake f's loops would be strip-mined. The
// vectorizer uses them to judge whether a kernel does better as scalar code.
func Streams(f *ir.Func) map[*ir.Value]Stream {
	streams := map[*ir.Value]Stream{}
	for _, innermost := range affine.InnermostLoops(f) {
		l := candidate(innermost)
		if l == nil {
			continue
		}
		stores := slices.ContainsFunc(slices.Collect(l.Values), func(v *ir.Value) bool { return v.Op.WritesMemory() })
		for _, v := range l.streams {
			stride, _ := l.Stride(v.Args[0])
			everyIteration := slices.ContainsFunc(l.Always, func(b *ir.Block) bool { return slices.Contains(b.Values, v) })
			s := Stream{Steady: !stores && everyIteration && stride == int64(v.Accessed().Size())}
			l.trace(&s, v.Args[0], map[*ir.Value]bool{})
			streams[v] = s
		}
	}
	return streams
}

// trace finds what the stride of an address depends on.
func (l *loop) trace(s *Stream, v *ir.Value, seen map[*ir.Value]bool) {
	if !l.Defines(v) || seen[v] {
		return
	}
	switch stride, _ := l.Stride(v); {
	case v.Op.IsDivision(), v.Extends() && stride < 0:
		s.Steady = false
	case v.Extends() && stride > 0:
		s.Extensions = append(s.Extensions, Extension{v, uint64(stride)})
	}
	seen[v] = true
	for _, arg := range v.Args {
		l.trace(s, arg, seen)
	}
}
