package openmp

// This file finds out whether all the threads of a team reach each barrier of a region together. OpenMP
// requires that, but programs that were ported from CUDA often have a barrier under "if (i < n)":
//
//	for (s = 32; s > 0; s /= 2) { barrier; if (me < s) a[me] += a[me + s]; }     they do
//	if (me < n) { a[me] = 1; barrier; }                                          they may not
//
// It is a divergence analysis. A value is divergent if threads may disagree on it. A block is divergent if it lies between
// a branch on such a value and that branch's post-dominator. A load from a uniform address is uniform, as a race is undefined.

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

var uniformQueries = []string{
	"omp_get_num_threads", "omp_get_team_num", "omp_get_num_teams", "omp_get_thread_limit", "omp_get_level", "omp_is_initial_device",
	"__kmpc_global_thread_num", "__kmpc_get_hardware_num_threads_in_block", "__kmpc_get_hardware_thread_id_in_block",
	"llvm_omp_target_dynamic_shared_alloc", "llvm_omp_get_dynamic_shared",
}

func (x *expander) waitsTogether(region spirv.ID) bool {
	budget := 1000 // of functions, so that recursion and deep trees of calls end
	return x.converges(region, nil, &budget)
}

// converges reports whether a function's barriers are all in uniform blocks, given which of its arguments are divergent.
func (x *expander) converges(function spirv.ID, isArgDivergent []bool, budget *int) bool {
	f := x.sources[function]
	*budget--
	if f == nil || *budget < 0 {
		return false
	}
	d := &divergence{expander: x, f: f, values: map[spirv.ID]bool{}, blocks: map[spirv.ID]bool{}, joins: map[spirv.ID]bool{}}
	for i, param := range f.Params {
		if i < len(isArgDivergent) && isArgDivergent[i] || x.ByValue(param.Result) {
			d.values[param.Result] = true
		}
	}
	d.solve()
	mayWait := func(id spirv.ID) bool { return x.factsOf(id).has(waits | reduces) }
	for _, block := range f.Blocks {
		for i := range block.Insts {
			switch in := &block.Insts[i]; {
			case in.Op == spirv.OpFunctionPointerCallINTEL && slices.ContainsFunc(x.candidates(in), mayWait):
				return false
			case in.Op != spirv.OpFunctionCall || !mayWait(in.ID(0)) && x.callee(in) != reduceThreads:
			case d.blocks[block.Label]:
				return false
			case x.callee(in) == "" && !x.converges(in.ID(0), d.divergentArgs(in), budget):
				return false
			}
		}
	}
	return true
}

// divergence is the analysis of one function.
type divergence struct {
	*expander
	f *spirv.Function
	// values has the divergent ones. For a local variable, it is about the contents: the address is always a thread's own.
	values map[spirv.ID]bool
	blocks map[spirv.ID]bool
	joins  map[spirv.ID]bool // the blocks at which threads meet again after a divergent branch
}

func (d *divergence) isDivergent(value spirv.ID) bool {
	return d.values[value] || d.Def(value) != nil && isLocalVariable(d.base(value))
}

func (d *divergence) divergentArgs(call *spirv.Inst) (divergent []bool) {
	for _, arg := range arguments(call) {
		divergent = append(divergent, d.isDivergent(arg))
	}
	return divergent
}

func (d *divergence) solve() {
	graph := d.graphOf(d.f)
	postDominators := graph.postDominators()
	seen := map[int]bool{} // the divergent branches
	for before := -1; before < len(d.values)+len(seen); {
		before = len(d.values) + len(seen)
		for i, block := range d.f.Blocks {
			for j := range block.Insts {
				d.visit(block.Label, &block.Insts[j])
			}
			last := &block.Insts[len(block.Insts)-1]
			if !seen[i] && len(graph[i]) > 1 && d.values[last.ID(0)] {
				seen[i] = true
				d.markBetween(graph, i, postDominators[i])
			}
		}
	}
}

// markBetween marks the blocks that a divergent branch leads to before its threads meet again.
func (d *divergence) markBetween(graph graph, branch, join int) {
	if join >= 0 && join < len(graph) {
		d.joins[d.f.Blocks[join].Label] = true
	}
	seen := map[int]bool{join: true}
	for work := slices.Clone(graph[branch]); len(work) > 0; work = work[1:] {
		if block := work[0]; !seen[block] {
			seen[block] = true
			d.blocks[d.f.Blocks[block].Label] = true
			work = append(work, graph[block]...)
		}
	}
}

func (d *divergence) visit(block spirv.ID, in *spirv.Inst) {
	mark := func(id spirv.ID, isDivergent bool) {
		if isDivergent && id != 0 {
			d.values[id] = true
		}
	}
	if in.Op == spirv.OpExtInst && d.isDebugInfo(in) {
		return
	}
	anyOperand := false
	for operand := range d.Operands(in) {
		id := spirv.ID(*operand)
		switch def := d.Def(id); {
		case def == nil:
		case isLocalVariable(d.base(id)) && !staysLocal(in, operand): // its address escapes, so anything may be stored in it
			mark(d.base(id).Result, true)
			anyOperand = true
		case d.values[id] && !isLocalVariable(def):
			anyOperand = true
		}
	}
	switch in.Op {
	case spirv.OpVariable:
	case spirv.OpStore:
		variable := d.base(in.ID(0))
		mark(variable.Result, isLocalVariable(variable) && (anyOperand || d.blocks[block]))
	case spirv.OpLoad:
		object := d.base(in.ID(0))
		isOwn := d.Decoration(object.Result, spirv.DecorationBuiltIn) != nil || d.values[object.Result]
		mark(in.Result, anyOperand || isOwn || d.blocks[block])
	case spirv.OpFunctionCall:
		mark(in.Result, d.blocks[block] || !slices.Contains(uniformQueries, d.callee(in)))
	default:
		isOwn := isAtomic(in.Op) || in.Op == spirv.OpFunctionPointerCallINTEL || in.Op == spirv.OpVariableLengthArrayINTEL
		mark(in.Result, anyOperand || isOwn || d.blocks[block] || in.Op == spirv.OpPhi && d.joins[block])
	}
}

func (x *expander) isDebugInfo(in *spirv.Inst) bool {
	set, _ := x.Defined(in.ID(0)).Text(0)
	return set != "OpenCL.std"
}

// staysLocal reports whether an operand that points into a local variable is used only to reach that variable.
func staysLocal(in *spirv.Inst, operand *uint32) bool {
	isAccess := in.Op == spirv.OpLoad || in.Op == spirv.OpStore || in.Op == spirv.OpLifetimeStart || in.Op == spirv.OpLifetimeStop
	isDerivation := isCast(in.Op) || isAccessChain(in.Op)
	return (isAccess || isDerivation) && operand == &in.Args[0]
}
