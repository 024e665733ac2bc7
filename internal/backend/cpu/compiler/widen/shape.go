package widen

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/flow"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/strip"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// shape says how a value goes from lane to lane. The zero shape is a value that
// is the same in all of them.
type shape struct {
	varies bool  // in no known way
	stride int64 // else by so much, wrapping as its type does
	// A guessed stride holds for nearly all strands, such as those that are not
	// at an edge. Each strand checks it.
	guessed bool
}

var uniform, varying = shape{}, shape{varies: true}

func (s shape) meet(other shape) shape {
	if s.varies || other.varies || s.stride != other.stride {
		return varying
	}
	s.guessed = s.guessed || other.guessed
	return s
}

type analysis struct {
	plan    *flow.Plan
	lanes   uint64
	shapes  map[*ir.Value]shape
	ranges  map[*ir.Value]interval
	streams map[*ir.Value]strip.Stream
	hasRows bool // it asks for an id along y or z
}

// analyse starts from the hope that no branch splits the lanes, and gives up
// what it must.
func analyse(plan *flow.Plan, lanes uint64, streams map[*ir.Value]strip.Stream) *analysis {
	a := &analysis{plan, lanes, map[*ir.Value]shape{}, map[*ir.Value]interval{}, streams, false}
	changed := true
	note := func(v *ir.Value, s shape) {
		old, known := a.shapes[v]
		if known {
			s = s.meet(old)
		}
		a.shapes[v], changed = s, changed || !known || s != old
	}
	for changed {
		changed = false
		for _, b := range plan.Blocks {
			for _, v := range b.Values {
				s, _ := a.derive(v, b)
				note(v, s)
				fact, dimension := v.Queried()
				a.hasRows = a.hasRows || v.Op == ir.Query && dimension > 0 && (fact == ir.GlobalID || fact == ir.LocalID)
			}
			for _, e := range b.Exit.Edges {
				for i, p := range e.To.Params {
					if note(p, a.of(e.Args[i], b)); plan.Joins(e.To) {
						note(p, varying)
					}
				}
			}
		}
		changed = plan.Update(func(condition *ir.Value, in *ir.Block) bool { return a.of(condition, in) != uniform }) || changed
	}
	return a
}

// of returns the shape that v has where a block uses it.
func (a *analysis) of(v *ir.Value, in *ir.Block) shape {
	if a.plan.Stale(v, in) {
		return varying
	}
	return a.shapes[v]
}

// derive returns the shape of an instruction's result, and for one that is
// guessed here, the check of that guess.
func (a *analysis) derive(v *ir.Value, in *ir.Block) (shape, check) {
	var operands [3]shape
	var all shape
	for i, arg := range v.Args[:min(len(v.Args), len(operands))] {
		s := a.of(arg, in)
		operands[i], all = s, shape{varies: all.varies || s.varies, stride: all.stride | s.stride, guessed: all.guessed || s.guessed}
	}
	switch fact, dimension := v.Queried(); {
	case v.Op == ir.Query && dimension == 0 && (fact == ir.LocalID || fact == ir.GlobalID):
		return shape{stride: 1}, nil
	case v.Op == ir.Iota:
		return shape{stride: int64(v.Imm)}, nil
	case all == uniform && v.Op != ir.AtomicRMW && v.Op != ir.AtomicCAS:
		return uniform, nil
	case !v.Op.IsPure() || !v.Type.IsInt() && v.Type != ir.Ptr:
		return varying, nil
	case v.Op == ir.Select:
		return selectShape(operands[0], operands[1], operands[2]), nil
	case all.varies || v.Op.IsDivision() && operands[1] != uniform:
		return varying, nil
	case all.stride == 0:
		return all, nil
	}
	stride, guess, ok := a.stride(v, operands[0], operands[1])
	if !ok {
		return varying, nil
	}
	return shape{stride: v.Type.Signed(uint64(stride)), guessed: all.guessed || guess != nil}, guess
}

// selectShape guesses that a clamped index is not clamped.
func selectShape(condition, yes, no shape) shape {
	s := yes.meet(no)
	switch {
	case condition == uniform && !s.varies:
		return s
	case yes.stride != 0 && no.stride == 0:
		s = yes
	case no.stride != 0 && yes.stride == 0:
		s = no
	}
	if s.stride == 0 {
		return varying
	}
	s.guessed = true
	return s
}
