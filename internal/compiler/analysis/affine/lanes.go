package affine

import (
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Shape says how a value changes from one lane to the next.
type Shape struct {
	Varying bool  // in no known way
	Stride  int64 // if it is not varying, and has no Pattern
	// Pattern has each lane's offset from lane 0, if those are constants but have no stride.
	Pattern ir.Pattern
	// A speculative stride depends on a Condition, its own or an operand's. It holds for
	// nearly all batches, such as those that are not at an edge, and each has to check it.
	Speculative bool
}

// The shapes at the two ends of the lattice.
var (
	Uniform = Shape{} // the same in every lane
	Varying = Shape{Varying: true}
)

// Meet returns the shape of a value that has one of two shapes, the same one in all lanes.
func (s Shape) Meet(other Shape) Shape {
	if s.Varying || other.Varying || s.Stride != other.Stride || s.Pattern != other.Pattern {
		return Varying
	}
	s.Speculative = s.Speculative || other.Speculative
	return s
}

// Batch describes the work-items that share a vector. They are neighbours along x,
// and the local id of the first is a multiple of Lanes.
type Batch struct {
	Lanes uint64
	// The back end promises that a launch whose batches have more than one
	// work-item stays within these. MaxID bounds its ids and sizes.
	MaxGroupSize, MaxID int64
}

// Lanes has the shape of each value of a function.
type Lanes struct {
	plan   *divergence.Plan
	batch  Batch
	shapes map[*ir.Value]Shape
	ranges map[*ir.Value]interval
}

// AcrossLanes finds the shapes, and marks the plan's divergent branches. It is optimistic:
// it starts with no branch divergent, and lowers its claims until they are consistent.
func AcrossLanes(plan *divergence.Plan, batch Batch) *Lanes {
	a := &Lanes{plan, batch, map[*ir.Value]Shape{}, map[*ir.Value]interval{}}
	changed := true
	note := func(v *ir.Value, s Shape) {
		old, known := a.shapes[v]
		if known {
			s = s.Meet(old)
		}
		a.shapes[v] = s
		changed = changed || !known || s != old
	}
	differs := func(condition *ir.Value, in *ir.Block) bool { return a.At(condition, in) != Uniform }
	for changed {
		changed = false
		for _, b := range plan.Blocks {
			for _, v := range b.Values {
				s, _ := a.derive(v, b)
				note(v, s)
			}
			for _, e := range b.Exit.Edges {
				for i, p := range e.To.Params {
					note(p, a.At(e.Args[i], b))
					if plan.Reconverges(e.To) { // each lane has the argument of its own edge
						note(p, Varying)
					}
				}
			}
		}
		if plan.Update(differs) {
			changed = true
		}
	}
	return a
}

// Shape returns the shape that v has where it is defined.
func (a *Lanes) Shape(v *ir.Value) Shape { return a.shapes[v] }

// At returns the shape that v has where a block uses it.
func (a *Lanes) At(v *ir.Value, in *ir.Block) Shape {
	if a.plan.TemporallyDivergent(v, in) {
		return Varying
	}
	return a.shapes[v]
}

// Rule returns the rule that gave an instruction its stride. Its Condition is
// Always if the stride needs no check besides those of the operands.
func (a *Lanes) Rule(v *ir.Value) Rule {
	_, rule := a.derive(v, a.plan.DefiningBlock(v))
	return rule
}

func (a *Lanes) derive(v *ir.Value, in *ir.Block) (Shape, Rule) {
	var operands [3]Shape
	var all Shape // has what any operand has
	for i, arg := range v.Args[:min(len(v.Args), len(operands))] {
		operands[i] = a.At(arg, in)
		all.Varying = all.Varying || operands[i].Varying
		all.Speculative = all.Speculative || operands[i].Speculative
		all.Stride |= operands[i].Stride
		all.Pattern = max(all.Pattern, operands[i].Pattern)
	}
	switch fact, dimension := v.Queried(); {
	case v.Op == ir.Query && dimension == 0 && (fact == ir.LocalID || fact == ir.GlobalID):
		return Shape{Stride: 1}, Rule{}
	case v.Op == ir.Iota:
		return Shape{Stride: int64(v.Imm)}, Rule{}
	case v.Op.IsAtomic() && v.Op.WritesMemory(): // each lane sees the update of the one before
		return Varying, Rule{}
	case v.Op.IsCollective():
		return a.collectiveShape(v, operands), Rule{}
	case all == Uniform:
		return Uniform, Rule{}
	case !v.Op.IsPure() || !v.Type.IsInt() && v.Type != ir.Ptr:
		return Varying, Rule{}
	case v.Op == ir.Select && operands[1].IsSame() && operands[2].IsSame() && a.changesOnce(v.Args[0], in):
		return Shape{Speculative: true}, Rule{}
	case v.Op == ir.Select:
		return selectShape(operands[0], operands[1], operands[2]), Rule{}
	case all.Varying || v.Op.IsDivision() && operands[1] != Uniform:
		return Varying, Rule{}
	case all.IsSame():
		return all, Rule{}
	case v.Op.IsDivision() && a.plan.Loops[a.plan.DefiningBlock(v.Args[1])] != nil:
		// A divisor that changes in a loop is not the length of a row, and is often small.
		return Varying, Rule{}
	}
	s, rule, ok := a.deriveStride(v, operands[0], operands[1])
	if !ok || rule.Condition != Always {
		if exact, other, found := a.derivePattern(v, operands[0], operands[1]); found && (!ok || other.Condition == Always) {
			s, rule = exact, other
		}
	}
	s.Speculative = !s.Varying && (all.Speculative || rule.Condition != Always)
	return s, rule
}

// deriveStride returns the shape of an instruction whose operands have strides, if it has one too.
func (a *Lanes) deriveStride(v *ir.Value, x, y Shape) (_ Shape, _ Rule, ok bool) {
	rule, ok := Derive(v, x.Stride, y.Stride, Run{Points: a.batch.Lanes, Odds: 4})
	if !ok || x.Pattern != "" || y.Pattern != "" {
		return Varying, Rule{}, false
	}
	if a.proves(rule.Condition, v, x) {
		rule.Condition = Always
	}
	return Shape{Stride: rule.Stride}, rule, true
}

// proves reports whether the range of v's first operand, whose shape is x, makes a condition certain.
func (a *Lanes) proves(c Condition, v *ir.Value, x Shape) bool {
	switch operand := v.Args[0]; {
	case x.Speculative:
		return false
	case c == NoWrap:
		return a.NeverWraps(operand, x.Stride, v.Op.IsSigned())
	case c == WithinMask:
		return a.NeverWraps(operand, x.Stride, false) && uint64(a.rangeOf(operand).high) <= v.Args[1].Imm
	}
	return false
}

// NeverWraps reports whether an integer that has the stride is sure not to wrap from one lane to the next.
func (a *Lanes) NeverWraps(v *ir.Value, stride int64, signed bool) bool {
	r := a.rangeOf(v)
	return r.narrow(v.Type, stride) && (signed || r.low >= 0)
}

// collectiveShape is for a batch that is one sub-group. Only the lanes that are running count.
func (a *Lanes) collectiveShape(v *ir.Value, operands [3]Shape) Shape {
	switch {
	case v.Op == ir.SubgroupBallot,
		v.Op == ir.SubgroupReduce && (v.Imm == 0 || v.Imm >= a.batch.Lanes),
		v.Op == ir.SubgroupShuffle && (operands[0] == Uniform || operands[1] == Uniform):
		return Uniform
	}
	return Varying
}

// changesOnce reports whether a condition tests an id for one value, or against a bound that is known only at run time. The lanes
// disagree on that in one batch of a row.
func (a *Lanes) changesOnce(condition *ir.Value, in *ir.Block) bool {
	if !condition.Op.IsIntComparison() || a.plan.TemporallyDivergent(condition, in) {
		return false
	}
	isIDAndBound := func(id, bound *ir.Value) bool {
		isEdge := bound.Op != ir.Const || condition.Op == ir.Eq || condition.Op == ir.Ne
		return isEdge && a.At(id, in).Stride != 0 && a.At(bound, in) == Uniform && a.plan.Loops[a.plan.DefiningBlock(bound)] == nil
	}
	return isIDAndBound(condition.Args[0], condition.Args[1]) || isIDAndBound(condition.Args[1], condition.Args[0])
}

// selectShape speculates that all lanes choose the same side. For a clamped
// index, that is the side with the stride. For one that is mirrored at an edge, it is the side that rises.
func selectShape(condition, yes, no Shape) Shape {
	s := yes.Meet(no)
	switch {
	case condition == Uniform && !s.Varying:
		return s
	case yes.Stride != 0 && (no.Varying || no.IsSame()), yes.Stride > 0 && no.Stride == -yes.Stride:
		s = yes
	case no.Stride != 0 && (yes.Varying || yes.IsSame()), no.Stride > 0 && yes.Stride == -no.Stride:
		s = no
	}
	if s.Stride == 0 {
		return Varying
	}
	s.Speculative = true
	return s
}
