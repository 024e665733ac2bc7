package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// This file guesses how far each varying value moves from lane to lane. Nothing in it is needed for a right result.

// wild is the guess for a value that is unlikely to have a small stride, such as one that each lane has loaded.
const wild = 1 << 20

// guessedStride returns the guess for v, unless that is wild.
func (a *analysis) guessedStride(v *ir.Value) (stride int64, ok bool) {
	stride = a.guesses[v]
	if s := a.Shape(v); !s.Varying {
		least, greatest := s.Span(a.lanes)
		stride = min((greatest-least)/int64(a.lanes-1), wild)
	}
	return stride, stride < wild
}

// isErratic reports whether the lanes often disagree on b's branch, and in no regular way.
func (a *analysis) isErratic(b *ir.Block) bool {
	if !a.plan.Diverges(b) || b.Exit.Likely {
		return false
	}
	_, isRegular := a.guessedStride(b.Exit.Args[0])
	return !isRegular
}

// guessStrides makes the guesses.
func (a *analysis) guessStrides() {
	a.guesses = map[*ir.Value]int64{}
	hasErraticExit := map[*ir.Loop]bool{}
	for changed := true; changed; {
		changed = false
		raise := func(v *ir.Value, stride int64) {
			if stride < 0 || stride > 64 {
				stride = wild
			}
			changed = changed || stride > a.guesses[v]
			a.guesses[v] = max(a.guesses[v], stride)
		}
		for _, b := range a.plan.Blocks {
			of := func(v *ir.Value) int64 {
				if l := a.plan.Loops[a.plan.DefiningBlock(v)]; hasErraticExit[l] && !l.Contains(a.plan.Loops[b]) {
					return wild // each lane has the value of another iteration
				}
				stride, _ := a.guessedStride(v)
				return stride
			}
			for _, v := range b.Values {
				if a.Shape(v).Varying {
					raise(v, guessStride(v, of))
				}
			}
			for _, e := range b.Exit.Edges {
				leaves := !a.plan.Loops[b].Contains(a.plan.Loops[e.To]) && a.isErratic(b)
				hasErraticExit[a.plan.Loops[b]] = hasErraticExit[a.plan.Loops[b]] || leaves
				for i, p := range e.To.Params {
					raise(p, of(e.Args[i]))
					if leaves && slices.Contains(a.plan.Within(a.plan.Loops[b]), a.plan.DefiningBlock(e.Args[i])) {
						raise(p, wild)
					}
				}
			}
		}
	}
}

func guessStride(v *ir.Value, of func(*ir.Value) int64) (stride int64) {
	for _, arg := range v.Args {
		if arg.Type != ir.Bool || v.Type == ir.Bool {
			stride = max(stride, of(arg))
		}
	}
	switch {
	case stride >= wild, !v.Op.IsPure() && (v.Op != ir.Load || stride > 0):
		return wild
	case v.Op == ir.Mul && v.Args[1].Op == ir.Const:
		return stride * min(max(v.Args[1].Int(), -v.Args[1].Int()), wild)
	case v.Op == ir.UDiv, v.Op == ir.SDiv, v.Op == ir.LShr, v.Op == ir.AShr:
		return 0
	}
	return stride
}

// stepOf returns what v usually gains in each iteration of l, if that is a constant.
func (a *analysis) stepOf(v *ir.Value, l *ir.Loop) (step int64, ok bool) {
	const deepest = 10
	var of func(v *ir.Value, depth int) int64
	of = func(v *ir.Value, depth int) int64 {
		switch {
		case !l.Contains(a.plan.Loops[a.plan.DefiningBlock(v)]), v.Op == ir.Query:
			return 0
		case slices.Contains(l.Header.Params, v):
			if _, next, _, _ := a.plan.Induction(v); next.Op == ir.Add && next.Args[0] == v && next.Args[1].Op == ir.Const {
				return next.Args[1].Int()
			}
		case depth == deepest:
		case v.Op == ir.PtrAdd, v.IsSum():
			return of(v.Args[0], depth+1) + of(v.Args[1], depth+1)
		case v.Op == ir.Sub:
			return of(v.Args[0], depth+1) - of(v.Args[1], depth+1)
		case v.Op == ir.Mul && v.Args[1].Op == ir.Const:
			return of(v.Args[0], depth+1) * v.Args[1].Int()
		case v.Op == ir.UConvert, v.Op == ir.SConvert:
			return of(v.Args[0], depth+1)
		case v.Op == ir.Mul && of(v.Args[0], depth+1) == 0 && of(v.Args[1], depth+1) == 0:
			return 0
		}
		ok = false
		return 0
	}
	ok = true
	step = of(v, 0)
	return step, ok
}
