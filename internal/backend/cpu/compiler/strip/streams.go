package strip

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Stream describes a load or a store that steps through memory in an innermost loop.
type Stream struct {
	// Steady is set for a load that reads the next element in every turn of a loop
	// that stores nothing, so long as none of the Extensions' operands wraps.
	Steady     bool
	Extensions []Extension
}

// Extension is one whose operand rises in each turn.
type Extension struct {
	*ir.Value
	Stride uint64
}

// Streams returns those of the accesses that would give a loop of f strips.
func Streams(f *ir.Func) map[*ir.Value]Stream {
	streams := map[*ir.Value]Stream{}
	for _, l := range innermost(f) {
		if !l.analyse() {
			continue
		}
		stores := slices.ContainsFunc(slices.Collect(l.values), func(v *ir.Value) bool { return v.Op == ir.Store || v.Op == ir.Call })
		for _, v := range l.streams {
			everyTurn := slices.ContainsFunc(l.always, func(b *ir.Block) bool { return slices.Contains(b.Values, v) })
			s := Stream{Steady: !stores && everyTurn && l.strides[v.Args[0]] == int64(v.Accessed().Size())}
			l.trace(&s, v.Args[0], map[*ir.Value]bool{})
			streams[v] = s
		}
	}
	return streams
}

// trace finds what the stride of an address depends on.
func (l *loop) trace(s *Stream, v *ir.Value, seen map[*ir.Value]bool) {
	if !l.own[v] || seen[v] {
		return
	}
	switch stride := l.strides[v]; {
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
