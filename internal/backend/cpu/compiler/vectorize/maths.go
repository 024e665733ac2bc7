package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/vectormath"
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
)

// A maths function expands to dozens of instructions. A kernel that uses one a hundred times would take
// seconds to build, and overflow the instruction cache. So it gets one copy to call instead. The vectors
// pass through memory: the copy finds its operands side by side, and leaves its result in place of the first.

const mostExpansions = 12 // of one function for one type, in a kernel

// mathsFunction identifies what a Math instruction calls.
type mathsFunction struct {
	name string
	t    ir.Type
}

func calledBy(v *ir.Value) mathsFunction { return mathsFunction{v.Name, v.Type} }

// expandMaths expands the functions that f uses seldom. It returns the others.
func (j *job) expandMaths(f *ir.Func) (outlined map[mathsFunction]bool) {
	if !j.target.FMA {
		return nil
	}
	uses := map[mathsFunction]int{}
	outlined = map[mathsFunction]bool{}
	for v := range f.Values {
		if v.Op != ir.Math || v.Args[len(v.Args)-1].Type != v.Type {
			continue
		}
		uses[calledBy(v)]++
		if uses[calledBy(v)] == mostExpansions+1 && vectormath.Expand.Run(mathsBody(v, 1)) {
			outlined[calledBy(v)] = true
		}
	}
	if j.runner.Run(vectormath.ExpandUnless(func(v *ir.Value) bool { return outlined[calledBy(v)] }), f) {
		opt.Func(j.runner, f)
	}
	return outlined
}

// mathsBody returns the scalar function that does what use does, for one of so many lanes.
func mathsBody(use *ir.Value, lanes uint64) *ir.Func {
	f := &ir.Func{Name: use.Name}
	b := &ir.Builder{Func: f, Block: f.NewBlock()}
	own := b.Do(ir.PtrAdd, b.Block.AddParam(ir.Ptr), b.With(ir.Iota, use.Type.Size(), ir.I64))
	operands := make([]*ir.Value, len(use.Args))
	for i := range operands {
		operands[i] = b.Emit(ir.Load, use.Type, b.Offset(own, uint64(i)*lanes*use.Type.Size()))
	}
	b.Store(own, b.Named(ir.Math, use.Name, use.Type, operands...))
	return f
}

// outline adds the vectorized copy of a maths function to the module.
func (j *job) outline(use *ir.Value, lanes uint64) *ir.Func {
	f := mathsBody(use, lanes)
	j.runner.Run(vectormath.Expand, f)
	opt.Func(j.runner, f)
	plan, _ := divergence.New(f) // it has no loop
	a := analyse(plan, lanes, facts{spaces: spaces{f.Params()[0]: private}})
	vectorized := j.module.AddFunc(emit(f, a, j.target, nil, allLanesRun))
	opt.Func(j.runner, vectorized)
	return vectorized
}

// callMaths calls an outlined function. The lanes that are not running get an operand that needs no rare path.
func (e *emitter) callMaths(callee *ir.Func, operands []*ir.Value) *ir.Value {
	t := operands[0].Type
	if e.operands == nil {
		const most = 2
		e.operands = e.Func.NewSlot(most*e.Func.SizeOf(vectorF64), 64)
	}
	for i, x := range operands {
		e.Store(e.Offset(e.operands, uint64(i)*e.Func.SizeOf(t)), e.choose(e.mask, x, e.splat(e.Float(t.Lane(), 1))))
	}
	e.Call(&ir.Value{Op: ir.Call, Func: callee, Args: []*ir.Value{e.operands}})
	return e.Emit(ir.Load, t, e.operands)
}
