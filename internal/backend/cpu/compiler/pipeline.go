package compiler

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/barrier"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/instrument"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/stripmine"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/subgroup"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/vectorize"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/worksharing"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/lower"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/parallel"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// cpuDevice describes this back end to lowering.
var cpuDevice = lower.Target{
	Name:            "the CPU device",
	MaxSubgroupSize: abi.MaxSubgroupSize,
	MaxLocalSize:    abi.MaxLocalSize,
	MaxDataSize:     15 << 27, // leaves room for code in the 2 GiB that the C compiler's default code model can address
	ArgOffsets:      abi.ArgOffsets,
	SerialGroups:    true,
}

// stage is a pass over a whole module.
type stage struct {
	name, does string
	when       condition
	run        func(*translation) error
}

// pipeline is every stage from SPIR-V to the IR that is printed as C, in order.
// A test holds the table in docs/compiler.md to it.
var pipeline = []stage{
	{"lower", "translates SPIR-V to the IR", always, (*translation).lower},
	{"postpone-faults", opt.PostponeFaults.Does, always, eachFunc(postponeFaults)},
	{"optimize", "runs mem2reg, value numbering and the other clean-up passes", unlessForDebugger, eachFunc(opt.Func)},
	{"combine-loads", opt.CombineLoads.Does, forSpeed, eachFunc(combineLoads)},
	{"parallel-loops", "runs the iterations of OpenMP's loops in the lanes of vectors", always, (*translation).parallelLoops},
	{"vectorize", "runs neighbouring work-items in the lanes of vectors", withVectors, (*translation).vectorize},
	{"prune", "drops the functions that nothing can reach", always, (*translation).prune},
	{"sub-groups", "has the work-items of scalar kernels trade the operands of collectives through memory", always, (*translation).expandSubgroups},
	{"instrument", "adds run-time checks of memory, races, undefined values, divisions and barriers", withChecks, (*translation).instrument},
	{"split-barriers", "cuts kernels at their barriers, so that one thread can run a group", always, (*translation).splitBarriers},
	{"strip-mine", "gives the inner loops of scalar functions a copy that the C compiler can vectorize", forSpeed, eachFunc(stripMine)},
}

// condition says when a stage runs.
type condition struct {
	text  string
	holds func(*translation) bool
}

var (
	always            = condition{"always", func(*translation) bool { return true }}
	unlessForDebugger = condition{"unless building for a debugger", func(t *translation) bool { return !t.options.forDebugger() }}
	withChecks        = condition{"with checks", func(t *translation) bool { return t.link.Checked }}
	withVectors       = condition{"with vectors, and without checks or a debugger", func(t *translation) bool { return t.whyAllScalar() == nil }}
	forSpeed          = condition{"without checks or a debugger", func(t *translation) bool { return !t.options.forDebugger() && !t.link.Checked }}
)

// translation is the state of one run of the pipeline.
type translation struct {
	link    lower.Link
	options *options
	runner  *pass.Runner

	module    *ir.Module
	whyScalar map[*ir.Kernel]error // from the vectorizer
	loops     map[*ir.Kernel][]worksharing.Outcome
}

// translate runs the pipeline. Its notes say how each kernel will run. The dump may be nil.
func translate(link lower.Link, o *options, d *dump) (m *ir.Module, notes []string, err error) {
	t := &translation{link: link, options: o, runner: &pass.Runner{}, whyScalar: map[*ir.Kernel]error{}}
	for i, s := range pipeline {
		if !s.when.holds(t) {
			continue
		}
		if d != nil {
			err = d.runStage(i, s, t)
		} else {
			err = s.run(t)
		}
		if err != nil {
			return nil, nil, err
		}
		t.runner.VerifyModule(s.name, t.module)
	}
	return t.module, t.notes(), nil
}

func eachFunc(run func(*pass.Runner, *ir.Func)) func(*translation) error {
	return func(t *translation) error {
		for _, f := range t.module.Funcs {
			run(t.runner, f)
		}
		return nil
	}
}

func (t *translation) lower() (err error) {
	target := cpuDevice
	target.SubgroupSize = uint64(t.options.subgroupSize)
	t.module, err = lower.Module(t.link, target)
	if err == nil && t.options.shape != nil {
		t.options.shape.keepOnly(t.module)
	}
	return err
}

func postponeFaults(r *pass.Runner, f *ir.Func) { r.Run(opt.PostponeFaults, f) }

func combineLoads(r *pass.Runner, f *ir.Func) {
	if r.Run(opt.CombineLoads, f) {
		opt.Simplify(r, f)
	}
}

func (t *translation) instrument() error {
	instrument.Module(t.runner, t.module)
	return nil
}

func (t *translation) parallelLoops() error {
	if t.whyAllScalar() == nil {
		t.loops = worksharing.Module(t.runner, t.module, t.options.target)
	}
	for _, f := range t.module.Funcs {
		t.runner.Run(parallel.Unmark, f)
	}
	return nil
}

func (t *translation) vectorize() error {
	for _, k := range t.module.Kernels {
		if t.loops[k] == nil {
			t.whyScalar[k] = vectorize.Kernel(t.runner, t.module, k, t.options.target)
		}
	}
	return nil
}

func (t *translation) prune() error {
	t.module.Prune()
	return nil
}

func (t *translation) expandSubgroups() error {
	subgroup.Expand(t.runner, t.module)
	return nil
}

func (t *translation) splitBarriers() error {
	barrier.Split(t.runner, t.module)
	return nil
}

func stripMine(r *pass.Runner, f *ir.Func) {
	if f.Lanes == 0 {
		stripmine.Loops(r, f)
	}
}

// whyAllScalar returns the reason, if there is one, for which no kernel is vectorized.
func (t *translation) whyAllScalar() error {
	if t.link.Checked {
		return errors.New("it is built with checks")
	}
	return t.options.whyScalar
}

func (t *translation) notes() (notes []string) {
	for _, k := range t.module.EntryPoints() {
		reason := t.whyAllScalar()
		if reason == nil {
			reason = t.whyScalar[k]
		}
		switch {
		case k.Refusal != nil:
			notes = append(notes, fmt.Sprintf("kernel %q can't run: %v", k.Name, k.Refusal))
		case t.loops[k] != nil:
			for _, outcome := range t.loops[k] {
				notes = append(notes, fmt.Sprintf("kernel %q has %v", k.Name, outcome))
			}
		case reason == nil && k.Transposed:
			notes = append(notes, fmt.Sprintf("kernel %q runs %d work-items at a time, along y", k.Name, k.Func.Lanes))
		case reason == nil:
			notes = append(notes, fmt.Sprintf("kernel %q runs %d work-items at a time", k.Name, k.Func.Lanes))
		case !k.Once:
			notes = append(notes, fmt.Sprintf("kernel %q runs one work-item at a time: %v", k.Name, reason))
		}
	}
	return notes
}
