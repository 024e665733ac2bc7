package widen

import (
	"maps"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// aspect is one of the things that can stand for a value.
type aspect uint8

const (
	laneZero aspect = iota // of a value that doesn't vary
	holds                  // whether a guessed stride does
	allLanes
	lastSeen // in each lane, for uses after a loop that lanes leave one by one
)

type form struct {
	value  *ir.Value
	aspect aspect
}

// values finds what stands for the values of the scalar function.
type values struct {
	variables map[form]ir.Variable
	known     map[form]*ir.Value // in the block being widened
	used      map[*ir.Value]bool
	stale     map[*ir.Value]bool
	// depth is how many instructions deep the lanes of a guessed value are
	// computed. That is done where they are needed, mostly on rare paths.
	depth map[*ir.Value]int
}

func (e *emitter) survey() {
	e.values = values{map[form]ir.Variable{}, nil, map[*ir.Value]bool{}, map[*ir.Value]bool{}, map[*ir.Value]int{}}
	for _, b := range e.plan.Blocks {
		b.Operands(func(operand **ir.Value) {
			v := *operand
			e.used[v], e.stale[v] = true, e.stale[v] || e.plan.Stale(v, b)
		})
	}
}

func (e *emitter) variable(v *ir.Value, a aspect) ir.Variable {
	found, ok := e.variables[form{v, a}]
	if !ok {
		found = e.Func.NewVariable([]ir.Type{laneZero: v.Type, holds: ir.Bool, allLanes: v.Type | ir.Wide, lastSeen: v.Type | ir.Wide}[a])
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

// keep notes v in the running lanes, if they will need it after its loop.
func (e *emitter) keep(v *ir.Value) {
	if e.stale[v] {
		last := e.variable(v, lastSeen)
		e.Set(last, e.choose(e.mask, e.vector(v), e.Get(last)))
	}
}

// aside runs work for a path that not all of the block's later code is on.
func (e *emitter) aside(work func()) {
	known := e.known
	e.known = maps.Clone(known)
	work()
	e.known = known
}

func (e *emitter) shape(v *ir.Value) shape { return e.of(v, e.in) }

// base returns v in lane 0, or what it would be there if that lane were running.
func (e *emitter) base(v *ir.Value) *ir.Value {
	if v.Op.IsConstant() {
		return v
	}
	return e.find(v, laneZero)
}

func (e *emitter) holds(v *ir.Value) *ir.Value {
	if !e.shape(v).guessed {
		return ir.Bits(ir.Bool, 1)
	}
	return e.find(v, holds)
}

// vector returns v in every lane.
func (e *emitter) vector(v *ir.Value) *ir.Value {
	if e.plan.Stale(v, e.in) {
		return e.Get(e.variable(v, lastSeen))
	}
	found, s := e.known[form{v, allLanes}], e.shapes[v]
	switch {
	case found != nil:
	case !s.varies && !s.guessed:
		found = e.spread(e.base(v), s.stride)
	case e.depth[v] > 0:
		found = e.compute(v)
	default:
		found = e.Get(e.variable(v, allLanes))
	}
	e.known[form{v, allLanes}] = found
	return found
}

func (e *emitter) spread(base *ir.Value, stride int64) *ir.Value {
	t := base.Type | ir.Wide
	switch all := e.Emit(ir.Splat, t, base); {
	case stride == 0:
		return all
	case base.Type == ir.Ptr:
		return e.Do(ir.PtrAdd, all, e.With(ir.Iota, uint64(stride), ir.I64|ir.Wide))
	default:
		return e.Do(ir.Add, all, e.With(ir.Iota, uint64(stride)&t.Mask(), t))
	}
}

func (e *emitter) instruction(v *ir.Value) {
	switch s := e.shapes[v]; {
	case v.Op == ir.Iota:
		e.define(v, laneZero, ir.Bits(v.Type, 0))
	case !s.varies:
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

// strided computes lane 0, and whether the others follow from it.
func (e *emitter) strided(v *ir.Value, s shape) {
	var base, ok *ir.Value
	if v.Op == ir.Select && (e.shape(v.Args[0]) != uniform || e.shape(v.Args[1]).meet(e.shape(v.Args[2])).varies) {
		base, ok = e.guessSide(v, s)
	} else {
		twin := *v
		twin.Args, ok = make([]*ir.Value, len(v.Args)), ir.Bits(ir.Bool, 1)
		for i, arg := range v.Args {
			twin.Args[i], ok = e.base(arg), e.Do(ir.And, ok, e.holds(arg))
		}
		if _, guess := e.derive(v, e.in); guess != nil {
			ok = e.Do(ir.And, ok, guess(&e.Builder, twin.Args))
		}
		base = e.Append(&twin)
	}
	if e.define(v, laneZero, base); !s.guessed {
		return
	}
	e.define(v, holds, ok)
	const maxDepth = 12
	depth := 1
	for _, arg := range v.Args {
		depth = max(depth, e.depth[arg]+1)
	}
	if depth <= maxDepth && !v.Op.IsDivision() && (v.Op < ir.UMulHi || v.Op >= ir.Select && v.Op != ir.SpaceOf) {
		e.depth[v] = depth
		return
	}
	e.define(v, allLanes, e.either(ok, func() *ir.Value { return e.spread(base, s.stride) }, func() *ir.Value { return e.compute(v) }))
}

// guessSide takes all the lanes of a Select to choose one side.
func (e *emitter) guessSide(v *ir.Value, s shape) (base, ok *ir.Value) {
	condition, yes, no := v.Args[0], v.Args[1], v.Args[2]
	allYes, allNo := e.all(condition, true), e.all(condition, false)
	switch {
	case e.shape(no).stride != s.stride:
		return e.base(yes), e.Do(ir.And, allYes, e.holds(yes))
	case e.shape(yes).stride != s.stride:
		return e.base(no), e.Do(ir.And, allNo, e.holds(no))
	}
	return e.Do(ir.Select, allYes, e.base(yes), e.base(no)), e.Do(ir.Or, e.Do(ir.And, allYes, e.holds(yes)), e.Do(ir.And, allNo, e.holds(no)))
}

// all tells whether a condition is want in every running lane.
func (e *emitter) all(condition *ir.Value, want bool) *ir.Value {
	dissent := e.vector(condition)
	if want {
		dissent = e.Not(dissent)
	}
	return e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, dissent)))
}

// allRunning tells whether no lane is idle.
func (e *emitter) allRunning() *ir.Value { return e.Not(e.Emit(ir.Any, ir.Bool, e.Not(e.mask))) }

// either is Choose for arms that look values up.
func (e *emitter) either(condition *ir.Value, usual, rare func() *ir.Value) *ir.Value {
	arm := func(body func() *ir.Value) func() *ir.Value {
		return func() (v *ir.Value) {
			e.aside(func() { v = body() })
			return v
		}
	}
	return e.Choose(condition, arm(usual), arm(rare))
}
