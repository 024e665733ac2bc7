package vectorize

import (
	"maps"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// aspect is one of the forms that a scalar value can have in the vectorized function.
type aspect uint8

const (
	laneZero aspect = iota // its value in lane 0, if it is uniform or affine
	holds                  // a Bool: whether its speculative stride is right for this batch
	allLanes               // a vector
	lastSeen               // a vector of what each lane had when it left the value's loop
)

type form struct {
	value  *ir.Value
	aspect aspect
}

// values maps the values of the scalar function to their forms.
type values struct {
	variables map[form]ir.Variable
	known     map[form]*ir.Value // those that the block being vectorized has at hand
	emitted   map[*ir.Value]bool
	used      map[*ir.Value]bool
	liveOut   map[*ir.Value]bool // it is used after a divergent exit from its loop
	// The vector of a speculative value is computed only where it is needed, which is
	// mostly on rare paths. depth is the length of the chain of instructions that this takes.
	depth map[*ir.Value]int
}

func (e *emitter) findUses() {
	e.values = values{map[form]ir.Variable{}, nil, map[*ir.Value]bool{}, map[*ir.Value]bool{}, map[*ir.Value]bool{}, map[*ir.Value]int{}}
	for _, b := range e.plan.Blocks {
		b.Operands(func(operand **ir.Value) {
			v := *operand
			e.used[v] = true
			e.liveOut[v] = e.liveOut[v] || e.plan.TemporallyDivergent(v, b)
		})
	}
}

func (e *emitter) variable(v *ir.Value, a aspect) ir.Variable {
	found, ok := e.variables[form{v, a}]
	if !ok {
		found = e.Func.NewVariable([]ir.Type{laneZero: v.Type, holds: ir.Bool, allLanes: v.Type | ir.Vector, lastSeen: v.Type | ir.Vector}[a])
		e.variables[form{v, a}] = found
	}
	return found
}

func (e *emitter) define(v *ir.Value, a aspect, as *ir.Value) {
	if v.Type != ir.Void {
		e.known[form{v, a}] = as
		e.Set(e.variable(v, a), as)
	}
}

func (e *emitter) find(v *ir.Value, a aspect) *ir.Value {
	if found := e.known[form{v, a}]; found != nil {
		return found
	}
	return e.Get(e.variable(v, a))
}

// keep saves v for the running lanes, if they will need it after its loop.
func (e *emitter) keep(v *ir.Value) {
	if e.liveOut[v] {
		last := e.variable(v, lastSeen)
		e.Set(last, e.choose(e.mask, e.vector(v), e.Get(last)))
	}
}

// inArm runs work, which emits one arm of a branch. The code after the branch won't reuse what it computes.
func (e *emitter) inArm(work func()) {
	known := e.known
	e.known = maps.Clone(known)
	work()
	e.known = known
}

func (e *emitter) shape(v *ir.Value) affine.Shape { return e.At(v, e.in) }

// base returns v in lane 0, or what it would be there if that lane were running.
func (e *emitter) base(v *ir.Value) *ir.Value {
	if v.Op.IsConstant() {
		return v
	}
	return e.find(v, laneZero)
}

// holds returns the Bool that says whether v has its stride in this batch.
func (e *emitter) holds(v *ir.Value) *ir.Value {
	if !e.shape(v).Speculative {
		return ir.Bits(ir.Bool, 1)
	}
	return e.find(v, holds)
}

// vector returns v in every lane.
func (e *emitter) vector(v *ir.Value) *ir.Value {
	if e.plan.TemporallyDivergent(v, e.in) {
		return e.Get(e.variable(v, lastSeen))
	}
	found := e.known[form{v, allLanes}]
	s := e.Shape(v)
	switch {
	case found != nil:
	case !s.Varying && !s.Speculative:
		found = e.fromBase(e.base(v), s)
	case e.depth[v] > 0:
		found = e.compute(v)
	default:
		found = e.Get(e.variable(v, allLanes))
	}
	e.known[form{v, allLanes}] = found
	return found
}

func (e *emitter) splat(x *ir.Value) *ir.Value { return e.Emit(ir.Splat, x.Type|ir.Vector, x) }

// fromBase returns the vector that has base in lane 0, and the shape s.
func (e *emitter) fromBase(base *ir.Value, s affine.Shape) *ir.Value {
	switch all := e.splat(base); {
	case s.IsSame():
		return all
	case base.Type == ir.Ptr:
		return e.Do(ir.PtrAdd, all, e.offsets(s, vectorI64))
	default:
		return e.Do(ir.Add, all, e.offsets(s, all.Type))
	}
}

// offsets returns the vector of a shape's offsets from lane 0.
func (e *emitter) offsets(s affine.Shape, t ir.Type) *ir.Value {
	if s.Pattern != "" {
		return e.Literal(t, s.Offset)
	}
	return e.With(ir.Iota, uint64(s.Stride)&t.Mask(), t)
}

// instruction emits v in the form that its shape calls for.
func (e *emitter) instruction(v *ir.Value) {
	switch s := e.Shape(v); {
	case v.Op == ir.Iota:
		e.define(v, laneZero, ir.Bits(v.Type, 0))
	case isSubgroupBarrier(v): // the lanes are in lockstep
	case v.Op.IsCollective():
		e.collective(v)
	case !s.Varying:
		e.strided(v, s)
	case v.Op == ir.Load, v.Op == ir.Store:
		e.define(v, allLanes, e.access(v))
	case v.Op == ir.AtomicRMW:
		e.define(v, allLanes, e.atomic(v))
	case v.Op == ir.Divisible:
		e.refuseDivisors(e.Not(e.vector(v.Args[0])))
	case v.Op.IsPure():
		e.define(v, allLanes, e.compute(v))
	default:
		e.define(v, allLanes, e.each(v, e.mask))
	}
}

// strided emits a uniform or affine instruction. It computes lane 0, and for
// a speculative stride, whether the other lanes follow from that.
func (e *emitter) strided(v *ir.Value, s affine.Shape) {
	var base, ok *ir.Value
	if v.Op == ir.Select && (e.shape(v.Args[0]) != affine.Uniform || e.shape(v.Args[1]).Meet(e.shape(v.Args[2])).Varying) {
		base, ok = e.speculateSelect(v, s)
	} else {
		clone := *v
		clone.Args = make([]*ir.Value, len(v.Args))
		ok = ir.Bits(ir.Bool, 1)
		for i, arg := range v.Args {
			clone.Args[i] = e.base(arg)
			ok = e.Do(ir.And, ok, e.holds(arg))
		}
		if rule := e.Rule(v); rule.Condition != affine.Always {
			ok = e.Do(ir.And, ok, rule.Check(&e.Builder, clone.Args, nil))
		}
		base = e.Append(&clone)
	}
	e.define(v, laneZero, base)
	if !s.Speculative {
		return
	}
	e.define(v, holds, ok)
	const maxDepth = 12
	depth := 1
	for _, arg := range v.Args {
		depth = max(depth, e.depth[arg]+1)
	}
	if depth <= maxDepth && v.Op.IsCheap() && !lacksVectorInstruction(v.Op) {
		e.depth[v] = depth
		return
	}
	e.define(v, allLanes, e.either(ok, func() *ir.Value { return e.fromBase(base, s) }, func() *ir.Value { return e.compute(v) }))
}

// speculateSelect returns lane 0 of a Select, and whether all its lanes choose one side that has the stride.
func (e *emitter) speculateSelect(v *ir.Value, s affine.Shape) (base, ok *ir.Value) {
	condition, yes, no := v.Args[0], v.Args[1], v.Args[2]
	allYes := e.all(condition, true)
	allNo := e.all(condition, false)
	switch {
	case e.shape(no).Stride != s.Stride:
		return e.base(yes), e.Do(ir.And, allYes, e.holds(yes))
	case e.shape(yes).Stride != s.Stride:
		return e.base(no), e.Do(ir.And, allNo, e.holds(no))
	}
	return e.Do(ir.Select, allYes, e.base(yes), e.base(no)), e.Do(ir.Or, e.Do(ir.And, allYes, e.holds(yes)), e.Do(ir.And, allNo, e.holds(no)))
}

// all emits the test that a condition equals want in every running lane.
func (e *emitter) all(condition *ir.Value, want bool) *ir.Value {
	dissent := e.vector(condition)
	if want {
		dissent = e.Not(dissent)
	}
	return e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, dissent)))
}

// allRunning emits the test that no lane is masked off.
func (e *emitter) allRunning() *ir.Value { return e.Not(e.Emit(ir.Any, ir.Bool, e.Not(e.mask))) }

// either is Choose, for arms that may compute forms of values.
func (e *emitter) either(condition *ir.Value, usual, rare func() *ir.Value) *ir.Value {
	arm := func(body func() *ir.Value) func() *ir.Value {
		return func() (v *ir.Value) {
			e.inArm(func() { v = body() })
			return v
		}
	}
	return e.Choose(condition, arm(usual), arm(rare))
}
