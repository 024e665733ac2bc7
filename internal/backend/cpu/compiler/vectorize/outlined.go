package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// An outlined loop is vectorized as a kernel is. Its function asks for no id: it numbers its lanes with a scalar
// Iota. Its first parameter is the number of iterations. Scalar code calls the result directly,
// and all of its lanes start out running.

// Outlined adds the vectorized counterpart of f to m, and uses f up. It also
// returns how many times the target's lanes would be best for f's arithmetic.
func Outlined(r *pass.Runner, m *ir.Module, f *ir.Func, lanes uint64, target Target) (_ *ir.Func, interleave uint64, _ error) {
	job := &job{runner: r, module: m, target: target, batchDepth: 2} // a loop over runs, and one over their batches
	k := &ir.Kernel{Func: f, Args: make([]ir.Arg, len(f.Params()))}
	job.simplify(k, f)
	trial, err := job.analyseFirst(f, k, lanes, abi.MaxWideID)
	if err != nil {
		return nil, 0, err
	}
	interleave = trial.interleaving(f, target, len(job.outlined) > 0)
	job.finish(k, f, trial, lanes)
	runAllLanes(r, k.Func)
	return k.Func, interleave, nil
}

// runAllLanes makes a constant of the mask that f starts with, and takes that mask off its loads and stores.
// The C compiler would keep them masked, which is slow without AVX-512.
func runAllLanes(r *pass.Runner, f *ir.Func) {
	answer(f, func(_ *ir.Builder, fact ir.Fact, _ int) *ir.Value {
		switch fact {
		case ir.Row:
			return ir.Bits(ir.I64, f.Lanes)
		case ir.LocalID:
			return ir.Bits(ir.I64, 0)
		}
		return nil
	})
	opt.Func(r, f)
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.FirstLanes && v.Args[0].Is(f.Lanes) {
			return allLanesRun(b)
		}
		return nil
	})
	opt.Func(r, f)
	for v := range f.Values {
		last := len(v.Args) - 1
		if (v.Op == ir.Load && last == 1 || v.Op == ir.Store && last == 2) && v.Args[last].Is(1) {
			v.Args = v.Args[:last]
		}
	}
	r.Did("unmask", "has all the lanes run from the start", f)
}
